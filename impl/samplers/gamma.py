"""The gamma law."""

import functools
import math
from typing import Any

from impl import arguments, backends, targets
from impl.formats import FORMATS
from impl.interop import Array, eager
from impl.maps import Program
from impl.maps.casts import rounding_program
from impl.samplers import laws, on_host
from impl.seeding import Operator


@eager
def gamma(
    shape: Any = None,
    *,
    alpha: float,
    beta: float = 1,
    dtype: Any = None,
    device: Any = None,
    out: Array = None,
    seed: int | None = None,
    generator: Any = None,
) -> Array:
    """Values with a density proportional to `x**(alpha - 1) * exp(-beta * x)`: `beta` is a rate.

    They are made in float64 and rounded once. What would round to zero or to infinity becomes the dtype's
    smallest positive or largest finite value.
    """
    target = targets.resolve(shape, dtype, device, out)
    law = gamma_law(target.dtype, arguments.real("alpha", alpha), arguments.real("beta", beta))
    return on_host.draw(target, law, Operator.GAMMA, seed, generator)


@functools.lru_cache(maxsize=256)
def gamma_law(dtype: str, alpha: float, beta: float) -> Program:
    for name, value in (("alpha", alpha), ("beta", beta)):
        if not 0 < value < math.inf:
            raise ValueError(f"{name} must be positive and finite; got {value!r}")
    rounding = rounding_program("float64", dtype, "nearest")
    return backends.load("cpu.gamma").gamma_program(laws.WORDS, rounding, FORMATS[dtype], alpha, beta)
