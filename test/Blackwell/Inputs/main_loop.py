"""main_loop.py CUBIN KERNEL FOLDER: compares a GEMM's main loop for sm_100a with Triton's.

Both compute tiles of 128 x 256 in steps of 64, from f16. A step's length is that of the innermost
loops that issue its products and its loads, whether one warp runs them or two.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

DISASSEMBLER = Path(triton.__file__).parent / "backends/nvidia/bin/nvdisasm"
PRODUCT, LOAD = r"UTC\w*MMA", "UTMALDG"


@triton.jit
def matmul(a, b, c, k, SPECIALIZE: tl.constexpr):
    row, column = tl.program_id(0) * 128, tl.program_id(1) * 256
    total = tl.zeros((128, 256), tl.float32)
    for start in tl.range(0, k, 64, warp_specialize=SPECIALIZE):
        total = tl.dot(a.load([row, start]), b.load([column, start]).T, total)
    c.store([row, column], total.to(tl.float16))


def compile_with_triton(specialize, cubin):
    boxes = {"a": [128, 64], "b": [256, 64], "c": [128, 256]}
    signature = {name: f"tensordesc<fp16{box}>" for name, box in boxes.items()}
    signature |= {"k": "i32", "SPECIALIZE": "constexpr"}
    source = triton.compiler.ASTSource(matmul, signature, {"SPECIALIZE": specialize})
    compiled = triton.compile(source, GPUTarget("cuda", 100, 32), {"num_stages": 4})
    cubin.write_bytes(compiled.asm["cubin"])
    return cubin


def loops(cubin, kernel):
    """The instructions from each label to a branch back to it."""
    listing = subprocess.check_output([DISASSEMBLER, "--print-code", cubin], text=True)
    (section,) = (s for s in listing.split(".section\t.text.") if re.match(kernel + ",", s))
    instructions, labels = [], {}
    for label, text in re.findall(r"^(\.L\w+):|/\*[0-9a-f]+\*/\s+(.*?);", section, re.MULTILINE):
        if label:
            labels[label] = len(instructions)
            continue
        instructions.append(text)
        if (target := re.search(r"BRA.*\((\.L\w+)\)", text)) and target[1] in labels:
            yield instructions[labels[target[1]] :]


def step_length(cubin, kernel):
    every = list(loops(cubin, kernel))

    def count(loop, pattern):
        return sum(bool(re.search(pattern, text)) for text in loop)

    # A step has four products and two loads, so the counts tell how far a loop is unrolled.
    products = min((loop for loop in every if count(loop, PRODUCT) >= 4), key=len)
    loads = min((loop for loop in every if count(loop, LOAD) >= 2), key=len)
    issuing = len(products) * 4 / count(products, PRODUCT)
    return issuing, 0 if count(products, LOAD) else len(loads) * 2 / count(loads, LOAD)


if __name__ == "__main__":
    folder = Path(sys.argv[3])
    folder.mkdir(exist_ok=True)
    os.environ["TRITON_CACHE_DIR"] = str(folder)
    lengths = {"clang-tile": step_length(sys.argv[1], sys.argv[2])}
    for name, specialize in {"Triton": False, "Triton, specialised": True}.items():
        lengths[name] = step_length(compile_with_triton(specialize, folder / "t.cubin"), "matmul")
    for name, (issuing, loading) in lengths.items():
        print(f"{name}: {issuing:g} + {loading:g} instructions a step")
    sys.exit(sum(lengths["clang-tile"]) > min(map(sum, lengths.values())))
