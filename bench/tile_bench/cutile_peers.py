"""Launches the cubins that bench/export_cutile.py has left in the bundle, if there are any."""

import ctypes
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor

from .case import BUNDLE, Candidate, writing


def _call_driver(name: str, *arguments: object) -> None:
    if code := getattr(ctypes.CDLL("libcuda.so.1"), name)(*arguments):
        raise RuntimeError(f"{name} gave error {code}")


@functools.cache
def _load(path: Path) -> ctypes.c_void_p:
    module, function = ctypes.c_void_p(), ctypes.c_void_p()
    _call_driver("cuModuleLoadData", ctypes.byref(module), path.read_bytes())
    _call_driver("cuModuleGetFunction", ctypes.byref(function), module, b"peer")
    return function


def _launch(path: Path, grid: Sequence[int], arrays: Sequence[Tensor]) -> None:
    """An array goes as its pointer, extents and strides. The driver chooses the threads."""
    values: list[ctypes.c_void_p | ctypes.c_int32] = []
    for x in arrays:
        values += [ctypes.c_void_p(x.data_ptr()), *map(ctypes.c_int32, [*x.shape, *x.stride()])]
    addresses = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
    stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
    _call_driver(
        "cuLaunchKernel", _load(path), *[*grid, 1, 1][:3], 1, 1, 1, 0, stream, addresses, None
    )


def candidates(
    prefix: str, grid: Callable[..., Sequence[int]], *arrays: Tensor
) -> Iterator[Candidate]:
    """The last array is the output. `grid` takes the tile shape, and gives () if that is unfit."""
    if all(x.shape[-1] % 8 == 0 for x in arrays):
        for path in sorted(BUNDLE.glob(f"cutile/{prefix}_*.cubin")):
            variant = path.stem.removeprefix(f"{prefix}_")
            if sizes := grid(*map(int, re.findall(r"\d+", variant))):
                yield Candidate(
                    "cuTile", variant, writing(arrays[-1], _launch, path, sizes, arrays)
                )
