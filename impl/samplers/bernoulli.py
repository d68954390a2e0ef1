"""Ones with a given probability."""

import functools
from typing import Any

from impl import arguments, dtypes, targets
from impl.formats import FORMATS
from impl.interop import Array, eager
from impl.maps import Map, Program, program, samplers
from impl.samplers import laws
from impl.seeding import Operator


@eager
def bernoulli(
    shape: Any = None,
    *,
    p: float = 0.5,
    dtype: Any = None,
    device: Any = None,
    out: Array = None,
    seed: int | None = None,
    generator: Any = None,
    offset: int = 0,
) -> Array:
    """One with a probability within 2**-33 of `p`, else zero. Boolean by default.

    Every dtype, float64 too, takes one word an element, so a seed gives the same mask in each.
    """
    target = targets.resolve(shape, dtype, device, out, offset, dtypes.REALS, default="bool")
    law = bernoulli_law(target.dtype, arguments.real("p", p))
    return laws.draw(target, law, Operator.BERNOULLI, seed, generator)


@functools.lru_cache(maxsize=256)
def bernoulli_law(dtype: str, p: float) -> Program:
    if not 0 <= p <= 1:
        raise ValueError(f"p must be between 0 and 1; got {p!r}")
    one = FORMATS[dtype].encode(1.0) if dtype in FORMATS else 1
    itemsize, threshold = dtypes.NUMPY_DTYPES[dtype].itemsize, round(p * 2**32)
    if threshold == 2**32:
        return laws.constant(one, itemsize)
    return program(Map(samplers.bernoulli, (itemsize,), itemsize), [one % 2**32, one >> 32, threshold])
