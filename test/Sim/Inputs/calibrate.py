"""Runs Triton's PTX on small integers, for which every result is exact.

calibrate.py compile FOLDER ARCHITECTURE   writes each case's PTX, ahead of time
calibrate.py run FOLDER LIBRARY [CASE...]  runs it in TileSimDriver.so, or in libcuda.so.1
"""

import json
import os
import sys
from ctypes import c_int64
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from driver import Driver

# The encodings of 0, 1 and 2 in the types that NumPy lacks, and their sign bits.
SMALL = {
    "fp8e4nv": ([0, 0x38, 0x40], 0x80),
    "fp8e5": ([0, 0x3C, 0x40], 0x80),
    "bf16": ([0, 0x3F80, 0x4000], 0x8000),
    "e2m1": ([0, 2, 4], 8),
}
NATIVE = {"fp16": "f2", "fp32": "f4", "fp64": "f8", "i8": "i1", "u8": "u1", "i32": "i4"}


@dataclass
class Array:
    """An argument: a pointer, or with a `box`, a tensor descriptor."""

    values: np.ndarray
    type: str
    box: list | None = None
    is_output: bool = False
    seen_as: str = ""  # The type that the kernel gives to bytes.

    def encoded(self):
        if self.type in NATIVE:
            return np.ascontiguousarray(self.values, NATIVE[self.type])
        codes, sign = SMALL[self.type]
        bits = np.array(codes)[abs(self.values)] | (self.values < 0) * sign
        if self.type == "e2m1":
            bits = bits[:, ::2] | bits[:, 1::2] << 4
        return np.ascontiguousarray(bits, "u2" if self.type == "bf16" else "u1")

    def signature(self):
        name = self.seen_as or self.type.replace("e2m1", "u8")
        return f"tensordesc<{name}{self.box}>" if self.box else f"*{name}"


@dataclass
class Case:
    kernel: str
    grid: tuple
    arguments: list
    constants: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)


def integers(seed, *shape, low=-2, high=2):
    return np.random.RandomState(seed).randint(low, high + 1, shape)


def matmul(type, majors="kk", rows=128, depth=64, result="fp32"):
    m, n, k = 144, 80, 4 * depth + 16
    a, b = integers(1, m, k), integers(2, n, k)
    left, right = (
        Array(x if major == "k" else x.T, type) for x, major in zip((a, b), majors, strict=True)
    )
    arguments = [left, right, Array(a @ b.T, result, is_output=True), m, n, k]
    return Case("matmul", (-(-m // rows), 2), arguments, dict(BM=rows, BK=depth, MAJORS=majors))


def matmul_by_tma(depth, specialize=False):
    m, n, k = 200, 72, 5 * depth + 8
    a, b = integers(1, m, k), integers(2, n, k)
    operands = [Array(a, "bf16", [128, depth]), Array(b, "bf16", [64, depth])]
    result = Array(a @ b.T, "fp32", [128, 64], is_output=True)
    return Case(
        "matmul_by_tma", (2, 2), [*operands, result, k], dict(BK=depth, SPECIALIZE=specialize)
    )


def weights(scores):
    return np.exp2(scores - scores.max(1, keepdims=True)).astype("f4")


def softmax():
    x = integers(1, 5, 777, low=-4, high=4)
    y = weights(x) / weights(x).sum(1, keepdims=True)
    return Case("softmax", (5, 1), [Array(x, "fp32"), Array(y, "fp32", is_output=True), 777])


def attention(rows):
    # Five entries a query keep the scores so close that every weight and sum is exact.
    q = integers(1, 128, 64, low=-1, high=1) * (np.add.outer(range(128), range(64)) % 13 == 0)
    k, v = integers(2, 256, 64, low=-1, high=1), integers(3, 256, 64)
    p = weights(q @ k.T)
    out = Array(p @ v.astype("f4") / p.sum(1, keepdims=True), "fp32", [rows, 64], is_output=True)
    inputs = [Array(q, "fp16", [rows, 64]), Array(k, "fp16", [64, 64]), Array(v, "fp16", [64, 64])]
    return Case("attention", (128 // rows, 1), [*inputs, out, 256], dict(BM=rows))


def scaled_matmul(type, block, shuffled=False):
    k = 512
    operands, scales, scaled = [], [], []
    for seed in (1, 2):
        x, powers = integers(seed, 128, k), integers(seed + 2, 128, k // block, low=0, high=3)
        operands.append(Array(x, type, [128, 64 if type == "e2m1" else 128]))
        scaled.append(x * np.repeat(2**powers, block, 1))
        bits = powers + 127 if block == 32 else (powers + 7) << 3
        if shuffled:
            bits = bits.reshape(4, 32, -1, 4).transpose(2, 1, 0, 3).reshape(1, 1, -1, 2, 256)
        box = [1, 1, 32 // block, 2, 256] if shuffled else None
        scales.append(Array(bits, "u8", box, seen_as="u8" if block == 32 else "fp8e4nv"))
    result = Array(scaled[0] @ scaled[1].T, "fp32", [128, 128], is_output=True)
    constants = dict(TYPE=type.replace("fp8e4nv", "e4m3"), BLOCK=block, SHUFFLED=shuffled)
    arguments = [*operands, *scales, result, k]
    return Case("scaled_matmul", (1, 1), arguments, constants, dict(num_stages=2))


def paired_matmul(m):
    a, b = integers(1, m, 64), integers(2, 64, 64)
    arguments = [Array(a, "fp16"), Array(b, "fp16"), Array(a @ b.T, "fp32", is_output=True)]
    return Case("paired_matmul", (1, 1), arguments, dict(M=m, N=64), dict(num_ctas=2))


def from_tensor_memory(type, store, load, result):
    a, b = integers(1, 128, 64), integers(2, 64, 64)
    arguments = [Array(a, type), Array(b, type), Array(a @ b.T, result, is_output=True)]
    return Case("matmul_from_tensor_memory", (1, 1), arguments, dict(STORE=store, LOAD=load))


# Each case, and the architectures that it is compiled for.
CASES = {
    "f16": ("80 90 100", partial(matmul, "fp16")),
    "bf16_transposed": ("80 90 100", partial(matmul, "bf16", "mn", rows=64, depth=32)),
    "f16_accumulator": ("90", partial(matmul, "fp16", "kn", rows=64, depth=16, result="fp16")),
    "tf32": ("80 90 100", partial(matmul, "fp32", rows=64, depth=32)),
    "e4m3": ("89 90", partial(matmul, "fp8e4nv", rows=64)),
    "e5m2_transposed": ("100", partial(matmul, "fp8e5", "mn")),
    "int8": ("80 90", partial(matmul, "i8", rows=64, depth=32, result="i32")),
    "f64": ("80", partial(matmul, "fp64", rows=32, depth=16, result="fp64")),
    "tma": ("90 100", partial(matmul_by_tma, 64)),
    "tma_specialized": ("100", partial(matmul_by_tma, 32, specialize=True)),
    "softmax": ("90", softmax),
    "attention": ("90 100", partial(attention, 64)),
    "mxfp8": ("100 120", partial(scaled_matmul, "fp8e4nv", 32)),
    "mxfp4": ("100 120", partial(scaled_matmul, "e2m1", 32, shuffled=True)),
    "nvfp4": ("100 120", partial(scaled_matmul, "e2m1", 16, shuffled=True)),
    "tensor_f16": ("100", partial(from_tensor_memory, "fp16", "16x64b", "32x32b", "fp16")),
    "tensor_fp8": ("100", partial(from_tensor_memory, "fp8e4nv", "16x128b", "16x256b", "fp32")),
    "tensor_copy": ("100", partial(from_tensor_memory, "fp32", "copy", "16x128b", "fp32")),
    "pair_256": ("100", partial(paired_matmul, 256)),
    "pair_128": ("100", partial(paired_matmul, 128)),
}


def compile_case(case, architecture):
    import triton
    import triton_kernels
    from triton.backends.compiler import GPUTarget
    from triton.backends.nvidia.compiler import CUDABackend
    from triton.experimental.gluon._runtime import GluonASTSource

    CUDABackend.make_cubin = lambda *_: b""  # Only the PTX is wanted, and ptxas is slow.
    kernel = getattr(triton_kernels, case.kernel)
    types = [a.signature() if isinstance(a, Array) else "i32" for a in case.arguments]
    signature = dict(zip(kernel.arg_names, types, strict=False)) | dict.fromkeys(
        case.constants, "constexpr"
    )
    aligned = {
        (i,): [["tt.divisibility", 16]]
        for i, a in enumerate(case.arguments)
        if (not a.box if isinstance(a, Array) else a % 16 == 0)
    }
    Source = GluonASTSource if kernel.is_gluon() else triton.compiler.ASTSource
    source = Source(kernel, signature, case.constants, aligned)
    return triton.compile(source, GPUTarget("cuda", architecture, 32), case.options)


def compile_all(folder, *architectures):
    os.environ["TRITON_CACHE_DIR"] = str(folder / "cache")
    for name, (wanted, make) in CASES.items():
        for architecture in set(architectures) & set(wanted.split()):
            compiled = compile_case(make(), int(architecture))
            stem = folder / f"{name}.sm_{architecture}"
            Path(f"{stem}.ptx").write_text(compiled.asm["ptx"])
            Path(f"{stem}.json").write_text(json.dumps(compiled.metadata._asdict(), default=vars))


def run_case(driver, case, ptx, about):
    kernel = driver.kernel(driver.load(ptx), about["name"])
    descriptors = iter(about["tensordesc_meta"] or [])
    values = []
    for argument in case.arguments:
        if not isinstance(argument, Array):
            values.append(argument)
            continue
        data = argument.encoded()
        address = driver.upload(np.full_like(data, 99) if argument.is_output else data)
        if argument.is_output:
            output, expected = address, data
        if not argument.box:
            values.append(address)
            continue
        descriptor = next(descriptors)
        values.append(
            driver.tensor_map(address, data, descriptor["block_size"], descriptor["swizzle"])
        )
        values += [*data.shape, *(c_int64(s // data.itemsize) for s in data.strides)]
    values += [c_int64(), c_int64()]  # Triton's scratch buffers, which these kernels do not use.
    grid = (case.grid[0] * about["num_ctas"], case.grid[1], 1)
    driver.launch(kernel, grid, 32 * about["num_warps"], values, about["shared"], about["num_ctas"])
    return np.count_nonzero(driver.download(output, expected) != expected), expected.size


def run_all(folder, library, *chosen):
    driver = Driver(library)
    stems = chosen or sorted(path.stem for path in folder.glob("*.ptx"))
    failed = not stems
    for stem in stems:
        print(f"{stem}: ", end="", flush=True)
        about = json.loads((folder / f"{stem}.json").read_text())
        case = CASES[stem.split(".")[0]][1]()
        wrong, size = run_case(driver, case, (folder / f"{stem}.ptx").read_text(), about)
        print(f"{wrong} of {size} wrong", flush=True)
        failed |= wrong > 0
    sys.exit(int(failed))


if __name__ == "__main__":
    action, folder, *rest = sys.argv[1:]
    Path(folder).mkdir(parents=True, exist_ok=True)
    {"compile": compile_all, "run": run_all}[action](Path(folder), *rest)
