"""Tile kernels as PyTorch operators."""

from collections.abc import Callable
from typing import Any

import torch

from ._kernel import BFLOAT, BOOL, FLOAT, Argument, Grid, Kernel

__all__ = ["operator"]


def _declare(argument: Argument, index: int) -> str:
    if argument.rank:
        kind = f"Tensor(a{index}!)" if argument.writable else "Tensor"
    else:
        kind = {FLOAT: "float", BFLOAT: "float", BOOL: "bool"}.get(argument.code, "SymInt")
    return f"{kind} {argument.name}"


def operator(name: str, kernel: Kernel, *, grid: Callable[..., Grid] | None = None) -> Any:
    """Registers a kernel with `torch.library` as `name`, such as "mine::add".

    The operator takes the kernel's parameters, mutates its writable views and returns nothing.
    `grid` gets the same arguments. For gradients, call it from a `torch.autograd.Function`.
    """
    arguments = kernel._describe()
    if kernel._has_structs or not all(argument.name.isidentifier() for argument in arguments):
        raise TypeError(f"{kernel.name}: an operator's parameters must be named views and scalars")

    def launch(*values: Any) -> None:
        kernel(*values, grid=grid(*values) if grid else None)

    parameters = ", ".join(_declare(argument, i) for i, argument in enumerate(arguments))
    return torch.library.custom_op(
        name,
        launch,
        mutates_args=[argument.name for argument in arguments if argument.writable],
        schema=f"({parameters}) -> ()",
    )
