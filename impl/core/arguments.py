"""Checks of plain arguments. Each error names the argument and its value."""

import contextlib
import math
import operator
from typing import Any

import numpy as np

from impl.core.formats import Format
from impl.core.types import Sizes

_NOT_REAL = (str, bytes, bytearray, np.complexfloating)


def integer(name: str, value: object, low: int | None = None, high: int | None = None) -> int:
    """An integer with `low <= value <= high`."""
    number = value if type(value) is int else _index(name, value)
    if low is not None and number < low:
        raise ValueError(f"{name} must be at least {low}; got {number}")
    if high is not None and number > high:
        raise ValueError(f"{name} must be at most {high}; got {number}")
    return number


def _index(name: str, value: Any) -> int:
    if type(value) is not bool:
        with contextlib.suppress(TypeError):
            return operator.index(value)
    raise TypeError(f"{name} must be an integer; got {value!r}")


def number(name: str, value: Any) -> float:
    """Any one real number as a float, NaN and infinities included."""
    if type(value) is float:
        return value
    try:
        if not isinstance(value, _NOT_REAL):
            return float(_scalar(value))
    except OverflowError:
        raise ValueError(f"{name} is too large for float64; got {value!r}") from None
    except (TypeError, ValueError, RuntimeError):
        pass
    raise TypeError(f"{name} must be one real number; got {value!r}")


def real(name: str, value: object, inward: int = 0) -> float:
    """A number that is not NaN. Both zeros give +0, so that equal arguments give equal bits.

    For a bound, `inward` is 1 or -1: the way in which to round an integer that float64 cannot hold.
    """
    result = value if type(value) is float else number(name, value)
    if result != result:
        raise ValueError(f"{name} must be a number; got {value!r}")
    if inward and result is not value and abs(result) >= 2**53:
        exact = _scalar(value)
        if isinstance(exact, int) and (exact - int(result)) * inward > 0:
            return math.nextafter(result, inward * math.inf)
    return result + 0.0


def half_open(low_name: str, low: object, high_name: str, high: object) -> tuple[float, float]:
    """The bounds of `low <= x < high`. Equal bounds stay equal, though float64 cannot hold them."""
    start, stop = real(low_name, low, inward=1), real(high_name, high)
    return stop if start > stop and _scalar(low) == _scalar(high) else start, stop


def _scalar(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value


def one_of(name: str, value: object, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; got {value!r}")
    return value


def check_fits(name: str, value: float, fmt: Format) -> None:
    if abs(value) > fmt.largest:
        raise ValueError(f"{name}={value!r} is past the largest {fmt.name} value, {fmt.largest!r}")


def check_ordered(low: float, high: float) -> None:
    if low > high:
        raise ValueError(f"low={low!r} must not exceed high={high!r}")


def shape_of(shape: Any, name: str = "shape") -> Sizes:
    """An int, or a sequence or array of integers or integer tensors."""
    sizes = shape.tolist() if hasattr(shape, "tolist") else shape
    result, elements = [], 1
    for size in sizes if isinstance(sizes, (tuple, list, range)) else (sizes,):
        if type(size) is not int:
            try:
                size = _index(name, size)
            except TypeError:
                raise TypeError(
                    f"{name} must be an integer or a sequence of integers; got {shape!r}"
                ) from None
        if size < 0:
            raise ValueError(f"{name} must not be negative; got {shape!r}")
        result.append(size)
        elements *= size or 1
    if elements >> 63:
        raise ValueError(f"{name} has 2**63 elements or more; got {shape!r}")
    return tuple(result)
