"""Exact, fast and reproducible random numbers, rounding, `unique` and printing for 16-bit floats."""

from impl import backends
from impl.casting import cast
from impl.generator import Generator
from impl.samplers.bernoulli import bernoulli
from impl.samplers.normal import normal, truncated_normal
from impl.samplers.rows import SelectedRows, uniform_rows
from impl.samplers.uniform import uniform
from impl.seeding import manual_seed
from impl.views import from_bits, to_bits, to_numpy, to_torch

__all__ = [
    "Generator",
    "SelectedRows",
    "backends",
    "bernoulli",
    "cast",
    "from_bits",
    "manual_seed",
    "normal",
    "to_bits",
    "to_numpy",
    "to_torch",
    "truncated_normal",
    "uniform",
    "uniform_rows",
]
