"""One number, rounded once."""

import math
from typing import Any

import numpy as np

from impl import arguments, dtypes
from impl.formats import FORMATS
from impl.maps import Program
from impl.reals import integer_rounded_to_odd
from impl.samplers import laws


def constant_law(dtype: str, val: Any) -> Program:
    return laws.constant(pattern_of(val, dtype), dtypes.NUMPY_DTYPES[dtype].itemsize)


def pattern_of(val: Any, dtype: str) -> int:
    number = arguments.number("val", val)
    exact = val.item() if hasattr(val, "item") else val
    if fmt := FORMATS.get(dtype):
        if math.isfinite(number):
            arguments.check_fits("val", number, fmt)
        if isinstance(exact, int) and number != exact and fmt.width < 64:
            number = integer_rounded_to_odd(exact)
        return fmt.encode(number)
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if not (low <= exact <= high and exact == int(exact)):
        raise ValueError(f"val must be an integer that {dtype} holds; got {val!r}")
    return int(exact) % 2 ** (8 * dtypes.NUMPY_DTYPES[dtype].itemsize)
