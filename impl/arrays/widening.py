"""Any real numbers in a dtype that the kernels read, such that rounding them later still rounds once."""

import math

import numpy as np

from impl.arrays.convert import as_rounded_array, rounded_integers
from impl.arrays.kinds import is_tensor
from impl.core import dtypes
from impl.core.types import Array, ArrayLike, DTypeLike, Rounding


def as_numbers(x: ArrayLike, wanted: DTypeLike | None, rounding: Rounding, argument: str = "x") -> Array:
    """As `as_array`, which would refuse a list of floats and large integers."""
    array = as_rounded_array(x, argument)
    lost = rounded_integers(x, array)
    if lost and _rounds_again(wanted, rounding, "a list of floats and integers past 2**53"):
        for position, integer in lost.items():
            np.asarray(array).flat[position] = integer_rounded_to_odd(integer)
    return array


def in_a_standard_dtype(x: Array, wanted: DTypeLike | None, rounding: Rounding) -> Array:
    if dtypes.name_of(x.dtype) in dtypes.NUMPY_DTYPES:
        return x
    if is_tensor(x):
        if x.is_floating_point():
            return x.float()
    elif x.dtype == np.longdouble:
        if _rounds_again(wanted, rounding, x.dtype):
            return _rounded_to_odd(x)
        with np.errstate(over="ignore", under="ignore"):
            return x.astype(np.float64)
    elif np.can_cast(x.dtype, np.float32):  # The other small types of ml_dtypes, such as int4.
        return x.astype(np.float32)
    raise TypeError(f"x must hold floats or integers; got dtype {x.dtype}")


def _rounds_again(wanted: DTypeLike | None, rounding: Rounding, source: object) -> bool:
    """Whether a narrower format follows float64. If not, NumPy's own rounding to nearest is the only one."""
    if wanted is None or dtypes.checked(wanted, dtypes.FLOATS) != "float64":
        return True
    if rounding != "nearest":
        raise ValueError(f"rounding must be 'nearest' from {source} to float64; got {rounding!r}")
    return False


def _rounded_to_odd(x: np.ndarray) -> np.ndarray:
    """float64 values that any narrower format rounds as it would round `x`."""
    with np.errstate(over="ignore", under="ignore"):
        near = x.astype(np.float64)
    truncated = near.view(np.uint64) - (abs(near) > abs(x))
    return np.asarray(truncated | (near != x)).view(np.float64)


def integer_rounded_to_odd(integer: int) -> float:
    """A float64 that any narrower format rounds as it would round `integer`, which float64 cannot hold."""
    lost = integer.bit_length() - 53
    return math.copysign(math.ldexp(abs(integer) >> lost | 1, lost), integer)
