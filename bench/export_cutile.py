"""Compiles the cuTile peers into cubins, ahead of time: `export_cutile.py FOLDER sm_90`.

It needs the packages `cuda-tile` and `nvidia-cuda-tileiras`, and no GPU. As with our own exports, a
file's name ends in its tile shape. Cubins that are there already are kept.
"""

import itertools
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cuda.tile as ct
from cuda.tile import Constant, compilation

Array = Any
ZERO = ct.PaddingMode.ZERO


def _operand(x: Array, i: int, j: int, rows: int, columns: int, transposed: bool) -> Any:
    return ct.load(x, (i, j), (rows, columns), order="F" if transposed else "C", padding_mode=ZERO)


def matmul(
    a: Array,
    b: Array,
    c: Array,
    TA: Constant[bool],
    TB: Constant[bool],
    BM: Constant[int],
    BN: Constant[int],
) -> None:
    rows, columns = ct.cdiv(c.shape[0], BM), ct.cdiv(c.shape[1], BN)
    first = ct.bid(0) // (8 * columns) * 8
    height = min(rows - first, 8)
    i, j = first + ct.bid(0) % height, ct.bid(0) % (8 * columns) // height
    acc = ct.zeros((BM, BN), ct.float32)
    for k in range(ct.cdiv(a.shape[0 if TA else 1], 64)):
        acc = ct.mma(_operand(a, i, k, BM, 64, TA), _operand(b, k, j, 64, BN, TB), acc)
    ct.store(c, (i, j), acc.astype(c.dtype))


def attention(
    q: Array,
    k: Array,
    v: Array,
    o: Array,
    CAUSAL: Constant[bool],
    D: Constant[int],
    BM: Constant[int],
    BN: Constant[int],
    SCALE: Constant[float],
) -> None:
    i, head = ct.num_blocks(0) - 1 - ct.bid(0), ct.bid(1)
    query = ct.load(q, (head, i, 0), (1, BM, D)).reshape((BM, D))
    row = i * BM + ct.arange(BM, dtype=ct.int32)[:, None]
    peak = ct.full((BM, 1), -math.inf, ct.float32)
    total, acc = ct.zeros((BM, 1), ct.float32), ct.zeros((BM, D), ct.float32)
    for j in range(ct.cdiv((i + 1) * BM if CAUSAL else k.shape[1], BN)):
        keys = ct.load(k, (head, 0, j), (1, D, BN), order=(0, 2, 1), latency=2).reshape((D, BN))
        score = ct.mma(query, keys, ct.zeros((BM, BN), ct.float32))
        if CAUSAL and (j + 1) * BN > i * BM:
            score = ct.where(j * BN + ct.arange(BN, dtype=ct.int32) <= row, score, -math.inf)
        highest = ct.maximum(peak, ct.max(score, 1, keepdims=True) * SCALE)
        weight = ct.exp2(score * SCALE - highest, flush_to_zero=True)
        decay = ct.exp2(peak - highest, flush_to_zero=True)
        total = total * decay + ct.sum(weight, 1, keepdims=True)
        values = ct.load(v, (head, j, 0), (1, BN, D), latency=4).reshape((BN, D))
        acc = ct.mma(weight.astype(q.dtype), values, acc * decay)
        peak = highest
    ct.store(o, (head, i, 0), (acc * (1 / total)).astype(o.dtype).reshape((1, BM, D)))


def add(a: Array, b: Array, c: Array, N: Constant[int]) -> None:
    i = (ct.bid(0),)
    ct.store(c, i, ct.load(a, i, (N,)) + ct.load(b, i, (N,)))


def transpose(x: Array, y: Array, N: Constant[int]) -> None:
    ct.store(y, (ct.bid(1), ct.bid(0)), ct.transpose(ct.load(x, (ct.bid(0), ct.bid(1)), (N, N))))


def rows(
    x: Array, weight: Array, bias: Array, y: Array, KIND: Constant[int], N: Constant[int]
) -> None:
    """Softmax, layernorm or rmsnorm, for `KIND` of 0, 1 or 2."""
    i, n = (ct.bid(0), 0), x.shape[1]
    padding = ct.PaddingMode.NEG_INF if KIND == 0 else ZERO
    row = ct.load(x, i, (1, N), padding_mode=padding, allow_tma=False).astype(ct.float32)
    if KIND == 0:
        row = ct.exp2((row - ct.max(row)) * 1.44269504, flush_to_zero=True)
        row = row * (1 / ct.sum(row))
    else:
        if KIND == 1:
            row = ct.where(ct.arange(N, dtype=ct.int32) < n, row - ct.sum(row) / n, 0.0)
        row = row * ct.rsqrt(ct.sum(row * row) / n + 1e-5)
        row = row * ct.load(weight, (0,), (N,), allow_tma=False)
        if KIND == 1:
            row = row + ct.load(bias, (0,), (N,), allow_tma=False)
    ct.store(y, i, row.astype(y.dtype), allow_tma=False)


def arrays(dtype: Any, *ranks: int) -> list[Any]:
    """Row-major arrays, whose rows are whole runs of eight elements."""
    return [
        compilation.ArrayConstraint(
            dtype,
            rank,
            index_dtype=ct.int32,
            stride_lower_bound_incl=0,
            alias_groups=(),
            may_alias_internally=False,
            stride_constant=[None] * (rank - 1) + [1],
            stride_divisible_by=[8] * (rank - 1) + [1],
            shape_divisible_by=[1] * (rank - 1) + [8],
            base_addr_divisible_by=16,
        )
        for rank in ranks
    ]


def peers() -> Iterator[tuple[str, Any, list[Any]]]:
    """Each cubin's name, kernel and parameters."""
    bf16 = ct.bfloat16
    warps: int | None
    yield "add_f32_1024", ct.kernel(add), [*arrays(ct.float32, 1, 1, 1), 1024]
    for kind, dtype in [("f32", ct.float32), ("bf16", bf16)]:
        yield f"transpose_{kind}_64", ct.kernel(transpose), [*arrays(dtype, 2, 2), 64]
    for number, name in enumerate(["softmax", "layernorm", "rmsnorm"]):
        for n, warps in [(1024, 4), (4096, 4), (32768, 16)]:
            kernel = ct.kernel(rows, num_worker_warps=warps)
            yield f"{name}_bf16_{n}", kernel, [*arrays(bf16, 2, 1, 1, 2), number, n]
    for bm, bn, occupancy, warps in [(128, 256, 1, 8), (128, 128, 2, None)]:
        for (kind, dtype), order in itertools.product(
            [("bf16", bf16), ("f16", ct.float16)], ["NT", "NN", "TN", "TT"]
        ):
            parameters = [*arrays(dtype, 2, 2, 2), order[0] == "T", order[1] == "T", bm, bn]
            yield (
                f"matmul_{kind}_{order}_{bm}x{bn}",
                ct.kernel(matmul, occupancy=occupancy, num_worker_warps=warps),
                parameters,
            )
    for bm, bn, occupancy, warps in [(128, 128, 1, 8), (64, 64, 2, None)]:
        for d, causal in itertools.product([64, 128], [False, True]):
            name = f"attention_bf16_{'causal' if causal else 'full'}{d}_{bm}x{bn}"
            parameters = [*arrays(bf16, 3, 3, 3, 3), causal, d, bm, bn, math.log2(math.e) * d**-0.5]
            yield (
                name,
                ct.kernel(attention, occupancy=occupancy, num_worker_warps=warps),
                parameters,
            )


def main(folder: Path, architecture: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    convention = compilation.CallingConvention.cutile_python_v1()
    for name, kernel, parameters in peers():
        if not (path := folder / f"{name}.cubin").exists():
            print(path.name, flush=True)
            signature = compilation.KernelSignature(parameters, convention, symbol="peer")
            compilation.export_kernel(
                kernel,
                [signature],
                path,
                gpu_code=architecture,
                output_format="cubin",
                debug_info="none",
            )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2])
