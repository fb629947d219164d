"""Tile kernels, called on PyTorch, CuPy, JAX and NumPy arrays."""

from ._compiler import CompileError, build, compile
from ._core import LaunchError
from ._kernel import Kernel, Library, load

__all__ = ["CompileError", "Kernel", "LaunchError", "Library", "build", "compile", "load"]
