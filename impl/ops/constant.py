"""One number, rounded once."""

import functools
import math

import numpy as np

from impl.arrays.widening import integer_rounded_to_odd
from impl.core import arguments, dtypes
from impl.core.formats import FORMATS
from impl.maps import Program, program, samplers


@functools.lru_cache(maxsize=256)
def constant(pattern: int, itemsize: int) -> Program:
    return program(
        samplers.constant, outputs=(f"u{8 * itemsize}",), parameters=halves_of(pattern), random=False
    )


def halves_of(pattern: int) -> dict[str, int]:
    """The parameters of `samplers.constant`."""
    return {"low_bits": pattern % 2**32, "high_bits": pattern >> 32}


def pattern_of(val: float, dtype: str, name: str = "val") -> int:
    number = arguments.number(name, val)
    exact = val.item() if hasattr(val, "item") else val
    if fmt := FORMATS.get(dtype):
        if math.isfinite(number) or not fmt.has_infinity:
            arguments.check_fits(name, number, fmt)
        if isinstance(exact, int) and number != exact and fmt.width < 64:
            number = integer_rounded_to_odd(exact)
        return fmt.encode(number)
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if not (low <= exact <= high and exact == int(exact)):
        raise ValueError(f"{name} must be an integer that {dtype} holds; got {val!r}")
    return int(exact) % 2 ** (8 * dtypes.NUMPY_DTYPES[dtype].itemsize)
