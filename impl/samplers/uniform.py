"""Uniform on a half-open range."""

import functools
import math
from typing import Any

import numpy as np

from impl import arguments, targets
from impl.formats import FLOAT64, FORMATS
from impl.interop import Array, eager
from impl.maps import samplers
from impl.samplers import laws
from impl.samplers.diagonal import checked_diagonal
from impl.seeding import Operator


@eager
def uniform(
    shape: Any = None,
    *,
    low: float = 0,
    high: float = 1,
    diag_num: int = 0,
    diag_step: int = 0,
    diag_val: float = 1,
    dtype: Any = None,
    device: Any = None,
    out: Array = None,
    seed: int | None = None,
    generator: Any = None,
    offset: int = 0,
) -> Array:
    """Values with `low <= x < high` as real numbers, each as likely as the reals that round to it.

    `low == high` gives that value, rounded. A range that holds no value of the dtype is an error.
    The flat positions `k * (diag_step + 1)`, `k < diag_num`, hold `diag_val`; they count from the start
    of the whole array, as `offset` does.
    """
    target = targets.resolve(shape, dtype, device, out, offset)
    law = uniform_law(target.dtype, arguments.real("low", low), arguments.real("high", high))
    if type(diag_num) is type(diag_step) is type(diag_val) is int and not diag_num and not diag_step:
        return laws.draw(target, law, Operator.UNIFORM, seed, generator)
    diagonal = checked_diagonal(target, offset, diag_num, diag_step, diag_val)
    laws.draw(target, law, Operator.UNIFORM, seed, generator)
    return diagonal.write(target)


@functools.lru_cache(maxsize=1024)
def uniform_law(dtype: str, low: float, high: float) -> laws.Law:
    fmt = FORMATS[dtype]
    arguments.check_ordered(low, high)
    arguments.check_fits("low", low, fmt)
    arguments.check_fits("high", high, fmt)
    if low == high:
        return laws.constant(fmt.encode(low), fmt.width // 8)
    lowest, highest = fmt.ordinal(low, math.ceil), fmt.ordinal(high, math.ceil) - 1
    if lowest > highest:
        raise ValueError(f"no {dtype} value lies in the range from low={low!r} up to high={high!r}")
    if fmt == FLOAT64:
        return laws.HostLaw(functools.partial(_quantile, low, high), fmt, lowest, highest)

    # Measuring from the point nearest zero gives the small values their full resolution.
    anchor = min(max(low, 0.0), high)
    own = laws.origin((anchor - low) / (high - low))
    return laws.continuous(
        samplers.uniform,
        fmt,
        spread=high - low,
        unit=32,
        shift=anchor,
        bounds=(lowest, highest),
        reach=(low, high),
        own=own,
    )


def _quantile(low: float, high: float, below: np.ndarray, above: np.ndarray) -> np.ndarray:
    factor = 2 if math.isinf(high - low) else 1
    span = high / factor - low / factor
    return np.where(below < above, low + below * factor * span, high - above * factor * span)
