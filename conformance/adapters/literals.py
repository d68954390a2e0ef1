"""Arrays as source text."""

import math

import ml_dtypes
import numpy as np

MOST_ELEMENTS = 256


class TooLarge(ValueError):
    """The array cannot be written in a few lines."""


def is_floating(array: np.ndarray) -> bool:
    return array.dtype.kind == "f" or array.dtype == ml_dtypes.bfloat16


def widened(array: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return array.astype(np.float64) if is_floating(array) else array


def has_negative_nan(array: np.ndarray) -> bool:
    values = widened(array)
    return bool(np.any(np.isnan(values) & np.signbit(values)))


def values_literal(array: np.ndarray) -> str:
    """An expression with the array's values and shape, in a dtype that is at least as wide."""
    values = widened(array)
    shape = values.shape if values.ndim != 1 else len(values)
    if values.size == 0:
        return f"np.zeros({shape})"
    if values.size > 8 and np.all(values == values.flat[0]):
        return f"np.full({shape}, {_literal(values.flat[0].item())})"
    if values.size > 8 and np.array_equal(values.ravel(), np.arange(values.size)):
        return f"np.arange({values.size})" + (f".reshape{shape}" if values.ndim > 1 else "")
    if values.size > MOST_ELEMENTS:
        raise TooLarge(f"an array of shape {values.shape}")
    return _literal(values.tolist())


def _literal(values: object) -> str:
    if isinstance(values, list):
        return f"[{', '.join(map(_literal, values))}]"
    if isinstance(values, float) and not math.isfinite(values):
        return f"{'-' * (math.copysign(1, values) < 0)}np.{abs(values)}"
    return repr(values)
