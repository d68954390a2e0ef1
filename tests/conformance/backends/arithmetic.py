"""Conversions and neighbours, by NumPy and ml_dtypes."""

import ml_dtypes
import numpy as np


def to(x, dtype):
    with np.errstate(all="ignore"):
        return np.asarray(x).astype(dtype)


def wide(x):
    return to(x, float)


def step(x, direction):
    with np.errstate(all="ignore"):
        return np.nextafter(x, to(direction * np.inf, x.dtype))


def inner_bounds(low, high, closed, dtype):
    largest = float(ml_dtypes.finfo(dtype).max)
    first, last = to(max(low, -largest), dtype), to(min(high, largest), dtype)
    first = step(first, 1) if float(first) < low else first
    last = step(last, -1) if float(last) > high or (float(last) == high and not closed) else last
    if not float(first) <= float(last):
        raise ValueError(f"no {dtype} value lies from {low} to {high}")
    return float(first), float(last)


def flushed(x):
    return np.where(np.abs(wide(x)) < 2.0**-126, to(np.copysign(0, wide(x)), x.dtype), x)
