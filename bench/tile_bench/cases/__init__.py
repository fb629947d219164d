"""The cases, a module for each family."""

from ..case import Case
from . import attention, cliffs, fft, gemm, memory, moe


def all_cases() -> list[Case]:
    return [
        case for family in (gemm, attention, memory, moe, fft, cliffs) for case in family.cases()
    ]
