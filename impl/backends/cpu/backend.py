"""The CPU backend's primitives. `protocol.CpuBackend` says what each does."""

from impl.backends.cpu.fill.dispatch import fill
from impl.backends.cpu.fill.gather import take
from impl.backends.cpu.random.categorical import draw_classes, first_faulty_row
from impl.backends.cpu.random.crop import copy_windows
from impl.backends.cpu.random.gamma import gamma_program
from impl.backends.cpu.random.integers import integer_program
from impl.backends.cpu.random.permutation import sort_keys
from impl.backends.cpu.unique.dispatch import unique, unique_consecutive, unique_rows

__all__ = [
    "copy_windows",
    "draw_classes",
    "fill",
    "first_faulty_row",
    "gamma_program",
    "integer_program",
    "sort_keys",
    "take",
    "unique",
    "unique_consecutive",
    "unique_rows",
]
