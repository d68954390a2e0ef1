"""Exact, fast and reproducible random numbers, rounding, `unique` and printing for 16-bit floats."""

from impl import backends, init
from impl.casting import cast
from impl.distinct.array_api import unique_all, unique_counts, unique_inverse, unique_values
from impl.distinct.operators import unique, unique_consecutive
from impl.generator import Generator
from impl.printing import to_string
from impl.samplers.bernoulli import bernoulli
from impl.samplers.crop import random_crop
from impl.samplers.gamma import gamma
from impl.samplers.multinomial import multinomial
from impl.samplers.normal import normal, truncated_normal
from impl.samplers.permutation import permutation, shuffle
from impl.samplers.randint import randint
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
    "gamma",
    "init",
    "manual_seed",
    "multinomial",
    "normal",
    "permutation",
    "randint",
    "random_crop",
    "shuffle",
    "to_bits",
    "to_numpy",
    "to_string",
    "to_torch",
    "truncated_normal",
    "uniform",
    "uniform_rows",
    "unique",
    "unique_all",
    "unique_consecutive",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]
