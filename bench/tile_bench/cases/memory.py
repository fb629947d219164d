"""Kernels that memory bounds. Their work is the bytes of their large inputs and outputs."""

from collections.abc import Callable, Iterator

from torch import Tensor
from torch.nn import functional

from .. import cutile_peers, triton_peers
from ..case import (
    Candidate,
    Case,
    Problem,
    case,
    cdiv,
    compiled,
    eager,
    empty,
    exports,
    ours,
    random,
)

ELEMENTS = 1 << 28
_EPSILON = 1e-5


def _add(a: Tensor, b: Tensor) -> Tensor:
    return a + b


def add(kind: str, n: int) -> Problem:
    a, b, c = random(kind, n), random(kind, n), empty(kind, n)
    return Problem(
        3 * c.nbytes,
        "TB/s",
        lambda: (a.float() + b.float()).to(c.dtype),
        0,
        (
            ours(variant, c, kernel, a, b, c, grid=cdiv(n, size))
            for variant, kernel, (size,) in exports("copies", f"add_{kind}")
        ),
        [eager(_add, a, b)],
        [
            compiled(_add, a, b),
            *triton_peers.add(a, b, c),
            *cutile_peers.candidates(f"add_{kind}", lambda size: [cdiv(n, size)], a, b, c),
        ],
    )


def _transpose(x: Tensor) -> Tensor:
    return x.T.contiguous()


def transpose(kind: str, m: int, n: int) -> Problem:
    x, y = random(kind, m, n), empty(kind, n, m)
    return Problem(
        2 * x.nbytes,
        "TB/s",
        lambda: _transpose(x),
        0,
        (
            ours(variant, y, kernel, x, y, grid=(cdiv(m, bm), cdiv(n, bn)))
            for variant, kernel, (bm, bn) in exports("copies", f"transpose_{kind}")
        ),
        [eager(_transpose, x)],
        [
            compiled(_transpose, x),
            *triton_peers.transpose(x, y),
            *cutile_peers.candidates(
                f"transpose_{kind}", lambda size: [cdiv(m, size), cdiv(n, size)], x, y
            ),
        ],
    )


def _softmax(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return x.softmax(-1)


def _layer_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return functional.layer_norm(x, weight.shape, weight, bias, _EPSILON)


def _rms_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return functional.rms_norm(x, weight.shape, weight, _EPSILON)


_ROW_FUNCTIONS: dict[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = {
    "softmax": _softmax,
    "layernorm": _layer_norm,
    "rmsnorm": _rms_norm,
}


def rows(name: str, kind: str, n: int) -> Problem:
    m, function = ELEMENTS // n, _ROW_FUNCTIONS[name]
    x, weight, bias, y = random(kind, m, n), random(kind, n), random(kind, n), empty(kind, m, n)
    arguments = {
        "softmax": (x, y),
        "layernorm": (x, weight, bias, y, empty("f32", m, 2), _EPSILON),
        "rmsnorm": (x, weight, y, _EPSILON),
    }[name]

    def candidates() -> Iterator[Candidate]:
        """The kernels with the narrowest tiles that hold a row."""
        fitting = [each for each in exports(name, kind) if each[2][1] >= n]
        narrowest = min(width for _, _, (_, width, *_) in fitting)
        for variant, kernel, (height, width, *_) in fitting:
            if width == narrowest:
                yield ours(
                    variant,
                    y,
                    kernel,
                    *arguments,
                    grid=cdiv(m, height),
                )

    return Problem(
        2 * x.nbytes,
        "TB/s",
        lambda: function(x.float(), weight.float(), bias.float()),
        1e-4 if kind == "f32" else 0.01,
        candidates(),
        [eager(function, x, weight, bias)],
        [
            compiled(function, x, weight, bias),
            *triton_peers.rows(name, x, weight, bias, y, _EPSILON),
            *cutile_peers.candidates(
                f"{name}_{kind}",
                lambda width: [m] if n <= width < 2 * n else (),
                x,
                weight,
                bias,
                y,
            ),
        ],
    )


def cases() -> Iterator[Case]:
    yield case("add f32 2^28", add, "f32", ELEMENTS)
    for kind in ["f32", "bf16"]:
        yield case(f"transpose {kind} 16384x16384", transpose, kind, 16384, 16384)
    for name in _ROW_FUNCTIONS:
        for n in [1000, 4096, 32768]:
            yield case(f"{name} bf16 {ELEMENTS // n}x{n}", rows, name, "bf16", n)
