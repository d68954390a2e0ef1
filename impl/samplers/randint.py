"""Integers, each equally likely."""

import functools
from typing import Any

from impl import arguments, backends, dtypes, targets
from impl.interop import Array, eager
from impl.maps import Program
from impl.samplers import laws, on_host
from impl.seeding import Operator


@eager
def randint(
    shape: Any = None,
    *,
    low: int = 0,
    high: int,
    dtype: Any = None,
    device: Any = None,
    out: Array = None,
    seed: int | None = None,
    generator: Any = None,
) -> Array:
    """Integers with `low <= x < high`, each with its share to within 2**-128. int64 by default.

    Any integer dtype that holds the range gives the same values.
    """
    target = targets.resolve(shape, dtype, device, out, allowed=dtypes.INTEGERS, default="int64")
    law = randint_law(target.dtype, arguments.integer("low", low), arguments.integer("high", high))
    return on_host.draw(target, law, Operator.RANDINT, seed, generator)


@functools.lru_cache(maxsize=256)
def randint_law(dtype: str, low: int, high: int) -> Program:
    if low >= high:
        raise ValueError(f"low={low} must be below high={high}, which is excluded")
    on_host.check_holds(dtype, "low", low, low)
    on_host.check_holds(dtype, "high", high, high - 1)
    itemsize = dtypes.NUMPY_DTYPES[dtype].itemsize
    return backends.load("cpu.integers").integer_program(laws.WORDS, low, high - low, itemsize)
