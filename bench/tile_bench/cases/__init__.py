"""The cases, a module for each family."""

from ..case import Case
from . import attention, cliffs, fft, gemm, language, memory, moe


def all_cases() -> list[Case]:
    families = gemm, attention, memory, moe, fft, cliffs, language
    return [case for family in families for case in family.cases()]
