"""Shapes and variants that nothing was tuned for. They show where speed falls off."""

from collections.abc import Iterator

from ..case import Case, case
from . import attention, gemm, memory


def cases() -> Iterator[Case]:
    for kind, order, m, n, k in [
        ("bf16", "NT", 3072, 3072, 3072),
        ("bf16", "NT", 1536, 6144, 1536),
        ("bf16", "NT", 16384, 16384, 256),
        ("bf16", "NT", 512, 512, 32768),
        ("bf16", "NT", 65536, 128, 1024),
        ("bf16", "NT", 64, 28672, 8192),
        ("bf16", "NT", 4095, 4097, 4099),
        ("bf16", "NT", 4092, 4092, 4092),
        ("bf16", "NT", 4096, 50257, 768),
        ("f16", "NN", 7000, 7000, 7000),
        ("bf16", "TN", 4096, 4096, 20000),
    ]:
        name, any_tiles = f"cliffs gemm {kind} {order} {m}x{n}x{k}", order == "NT"
        yield case(name, gemm.product, kind, order, m, n, k, any_tiles)
    yield case("cliffs bmm bf16 NT 256x512x512x128", gemm.batched_product, 256, 512, 512, 128)
    yield case("cliffs bias+GELU 8192x3072x768", gemm.bias_gelu, 8192, 3072, 768)
    yield case("cliffs SwiGLU 2000x11008x4096", gemm.swiglu, 2000, 11008, 4096)
    for batch, heads, n, d, causal in [
        (16, 16, 1024, 128, True),
        (2, 24, 5000, 64, False),
        (4, 16, 4096, 96, True),
    ]:
        name = f"cliffs attention bf16 {batch}x{heads}x{n}x{d}" + " causal" * causal
        yield case(name, attention.attention, batch, heads, n, d, causal)
    yield case("cliffs add bf16 200000001", memory.add, "bf16", 200_000_001)
    yield case("cliffs transpose f32 10001x20003", memory.transpose, "f32", 10001, 20003)
    for name, kind, n in [
        ("softmax", "f32", 3000),
        ("softmax", "bf16", 4092),
        ("layernorm", "bf16", 768),
        ("rmsnorm", "bf16", 5120),
    ]:
        yield case(f"cliffs {name} {kind} {memory.ELEMENTS // n}x{n}", memory.rows, name, kind, n)
