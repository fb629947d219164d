"""Batches of complex transforms, whose work is counted in bytes."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ..case import Case, Problem, case, cdiv, eager, exports, ours

_POINTS = 1 << 26


def fft(n: int) -> Problem:
    x = torch.randn(_POINTS // n, n, device="cuda", dtype=torch.complex64)
    y = torch.empty_like(x)

    def transform(signals: Tensor) -> Tensor:
        return torch.view_as_real(torch.fft.fft(signals)).flatten(1)

    return Problem(
        2 * x.nbytes,
        "TB/s",
        lambda: transform(x.to(torch.complex128)),
        1e-4,
        (
            ours(variant, torch.view_as_real(y), kernel, x, y, grid=cdiv(len(x), batch))
            for variant, kernel, (batch, points) in exports("fft", "fft")
            if points == n
        ),
        [eager(transform, x, name="cuFFT")],
        [],
    )


def cases() -> Iterator[Case]:
    for n in [256, 1024, 4096]:
        yield case(f"fft {_POINTS // n}x{n}", fft, n)
