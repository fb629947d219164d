"""Kernels for another compiler, whose PTX the simulator must run as a GPU does."""

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell


@triton.jit
def matmul(a, b, c, m, n, k, BM: tl.constexpr, BK: tl.constexpr, MAJORS: tl.constexpr):
    """C = A * transpose(B), by pointers. MAJORS names the axis of A and of B that is dense."""
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros((BM, 64), c.dtype.element_ty)
    for start in range(0, k, BK):
        across, down = start + tl.arange(0, BK)[None, :], start + tl.arange(0, BK)[:, None]
        left = a + (rows * k + across if MAJORS[0] == "k" else rows + across * m)
        right = b + (columns * k + down if MAJORS[1] == "k" else columns + down * n)
        x = tl.load(left, (rows < m) & (across < k), 0.0)
        y = tl.load(right, (columns < n) & (down < k), 0.0)
        total = tl.dot(x, y, total, out_dtype=total.dtype)
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


@triton.jit
def matmul_by_tma(a, b, c, k, BK: tl.constexpr, SPECIALIZE: tl.constexpr):
    row, column = tl.program_id(0) * 128, tl.program_id(1) * 64
    total = tl.zeros((128, 64), tl.float32)
    for start in tl.range(0, k, BK, warp_specialize=SPECIALIZE):
        total = tl.dot(a.load([row, start]), b.load([column, start]).T, total)
    c.store([row, column], total)


@triton.jit
def softmax(x, y, n):
    """In base 2, which is exact on small integers."""
    columns = tl.arange(0, 1024)
    at = tl.program_id(0) * n + columns
    row = tl.load(x + at, columns < n, -float("inf"))
    weights = tl.exp2(row - tl.max(row))
    tl.store(y + at, tl.div_rn(weights, tl.sum(weights)), columns < n)


@triton.jit
def attention(q, k, v, out, n, BM: tl.constexpr):
    first = tl.program_id(0) * BM
    queries = q.load([first, 0])
    peak, mass = tl.full((BM,), -float("inf"), tl.float32), tl.zeros((BM,), tl.float32)
    total = tl.zeros((BM, 64), tl.float32)
    for start in range(0, n, 64):
        scores = tl.dot(queries, k.load([start, 0]).T)
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp2(scores - higher[:, None]), tl.exp2(peak - higher)
        total = tl.dot(weights.to(tl.float16), v.load([start, 0]), total * decay[:, None])
        peak, mass = higher, mass * decay + tl.sum(weights, 1)
    out.store([first, 0], tl.div_rn(total, mass[:, None]))


@triton.jit
def load_scales(scales, first, start, k, BLOCK: tl.constexpr, SHUFFLED: tl.constexpr):
    count: tl.constexpr = 128 // BLOCK
    if SHUFFLED:
        tile = scales.load([0, first // 128, start // BLOCK // 4, 0, 0])
        return tile.reshape(1, count // 4, 32, 4, 4).trans(0, 3, 2, 1, 4).reshape(128, count)
    else:
        lines = first + tl.arange(0, 128)[:, None]
        return tl.load(scales + lines * (k // BLOCK) + start // BLOCK + tl.arange(0, count))


@triton.jit
def scaled_matmul(
    a, b, a_scales, b_scales, c, k, TYPE: tl.constexpr, BLOCK: tl.constexpr, SHUFFLED: tl.constexpr
):
    row, column = tl.program_id(0) * 128, tl.program_id(1) * 128
    total = tl.zeros((128, 128), tl.float32)
    for start in range(0, k, 128):
        byte = start // 2 if TYPE == "e2m1" else start
        left = load_scales(a_scales, row, start, k, BLOCK, SHUFFLED)
        right = load_scales(b_scales, column, start, k, BLOCK, SHUFFLED)
        x, y = a.load([row, byte]), b.load([column, byte]).T
        total = tl.dot_scaled(x, left, TYPE, y, right, TYPE, total)
    c.store([row, column], total)


@gluon.jit
def stage(source, rows: gl.constexpr, TRANSPOSED: gl.constexpr):
    """A matrix of `rows` by 64 in shared memory, of which each block of the pair holds half."""
    spread: gl.constexpr = gl.BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0], [[1, 0]])
    shared: gl.constexpr = gl.NVMMASharedLayout(128, 16, cga_layout=[[1, 0]])
    tile = gl.allocate_shared_memory(
        gl.float16, [rows, 64], shared, gl.load(source + offsets(rows, 64, spread))
    )
    return tile.permute((1, 0)) if TRANSPOSED else tile


@gluon.jit
def paired_matmul(a, b, c, M: gl.constexpr, N: gl.constexpr):
    """One product by two blocks (cta_group::2)."""
    layout: gl.constexpr = blackwell.TensorMemoryLayout((M // 2, N), 1, (2, 1), two_ctas=True)
    total = blackwell.allocate_tensor_memory(gl.float32, [M, N], layout)
    done = gl.allocate_shared_memory(gl.int64, [1], gl.SwizzledSharedLayout(1, 1, 1, [0], [[0]]))
    blackwell.mbarrier.init(done, count=1)
    left, right = stage(a, M, False), stage(b, N, True)
    blackwell.fence_async_shared(cluster=True)
    blackwell.tcgen05_mma(left, right, total, use_acc=False, mbarriers=[done])
    blackwell.mbarrier.wait(done, 0)
    spread: gl.constexpr = blackwell.get_tmem_reg_layout(
        gl.float32, (M, N), layout, 4, cga_layout=((1, 0),)
    )
    gl.store(c + offsets(M, N, spread), total.load(spread))
    gl.inline_asm_elementwise(
        "barrier.cluster.arrive; barrier.cluster.wait;", "=r", [], gl.int32, False, 1
    )


@gluon.jit
def offsets(ROWS: gl.constexpr, COLUMNS: gl.constexpr, layout: gl.constexpr):
    rows = gl.arange(0, ROWS, gl.SliceLayout(1, layout))[:, None]
    return rows * COLUMNS + gl.arange(0, COLUMNS, gl.SliceLayout(0, layout))[None, :]


@gluon.jit
def matmul_from_tensor_memory(a, b, c, STORE: gl.constexpr, LOAD: gl.constexpr):
    """A reaches tensor memory by tcgen05.st of the shape STORE, or by tcgen05.cp."""
    type: gl.constexpr = a.dtype.element_ty
    result: gl.constexpr = c.dtype.element_ty
    plain: gl.constexpr = gl.BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0])
    shared: gl.constexpr = gl.NVMMASharedLayout(64, type.primitive_bitwidth)
    layout: gl.constexpr = blackwell.TensorMemoryLayout((128, 64), 1)
    left = blackwell.allocate_tensor_memory(type, [128, 64], layout)
    if STORE == "copy":
        values = gl.load(a + offsets(128, 64, plain))
        staged = gl.allocate_shared_memory(type, [128, 64], shared, values)
        blackwell.fence_async_shared()
        blackwell.tcgen05_copy(staged, left)
    else:
        spread: gl.constexpr = blackwell.get_tmem_reg_layout(type, (128, 64), layout, 4, STORE)
        left.store(gl.load(a + offsets(128, 64, spread)))
    right = gl.allocate_shared_memory(type, [64, 64], shared, gl.load(b + offsets(64, 64, plain)))
    wide: gl.constexpr = blackwell.TensorMemoryLayout((128, 64), 32 // result.primitive_bitwidth)
    total = blackwell.allocate_tensor_memory(result, [128, 64], wide)
    done = gl.allocate_shared_memory(gl.int64, [1], blackwell.mbarrier.MBarrierLayout())
    blackwell.mbarrier.init(done, count=1)
    blackwell.fence_async_shared()
    blackwell.tcgen05_mma(left, right.permute((1, 0)), total, use_acc=False, mbarriers=[done])
    blackwell.mbarrier.wait(done, 0)
    if STORE == "copy":
        staged._keep_alive()
    held: gl.constexpr = blackwell.get_tmem_reg_layout(result, (128, 64), wide, 4, LOAD)
    gl.store(c + offsets(128, 64, held), total.load(held))
