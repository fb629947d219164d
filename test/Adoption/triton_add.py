import triton
import triton.language as tl


@triton.jit
def add(a, b, c, count):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(c + i, tl.load(a + i, i < count) + tl.load(b + i, i < count), i < count)
