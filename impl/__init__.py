"""Exact, fast and reproducible random numbers, rounding, `unique` and printing for 16-bit floats.

The examples in the docstrings assume `import math, numpy as np, torch, impl`.
"""

from impl import backends, init
from impl.ops.cast import cast
from impl.ops.convert import from_bits, to_bits, to_numpy, to_torch
from impl.ops.printing import to_string
from impl.ops.quantize import BlockScaled, quantize
from impl.ops.quantize import dequantize as _dequantize
from impl.ops.random.bernoulli import bernoulli
from impl.ops.random.crop import random_crop
from impl.ops.random.gamma import gamma
from impl.ops.random.multinomial import multinomial
from impl.ops.random.normal import normal, truncated_normal
from impl.ops.random.permutation import permutation, shuffle
from impl.ops.random.randint import randint
from impl.ops.random.rows import SelectedRows, uniform_rows
from impl.ops.random.uniform import uniform
from impl.ops.unique.array_api import unique_all, unique_counts, unique_inverse, unique_values
from impl.ops.unique.operators import unique, unique_consecutive
from impl.rng import scope as _scope
from impl.rng.generator import Generator
from impl.rng.seeding import manual_seed

__version__ = "0.2.0.dev0"

__all__ = [
    "BlockScaled",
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
    "quantize",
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

_scope.list_functions([*map(globals().get, __all__), *vars(init).values(), _dequantize])
