"""Checks of plain arguments. Each error names the argument and its value."""

import contextlib
import math
import operator
from typing import Any

import numpy as np

from impl.formats import Format

_NOT_REAL = (str, bytes, bytearray, np.complexfloating)


def integer(name: str, value: Any, low: int | None = None, high: int | None = None) -> int:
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
            return float(value.item() if hasattr(value, "item") else value)
    except OverflowError:
        raise ValueError(f"{name} is too large for float64; got {value!r}") from None
    except (TypeError, ValueError, RuntimeError):
        pass
    raise TypeError(f"{name} must be one real number; got {value!r}")


def real(name: str, value: Any) -> float:
    """A number that is not NaN. Both zeros give +0, so that equal arguments give equal bits."""
    if type(value) is int and value.bit_length() < 64:
        return value + 0.0
    result = value if type(value) is float else number(name, value)
    if result != result:
        raise ValueError(f"{name} must be a number; got {value!r}")
    return result + 0.0


def check_fits(name: str, value: float, fmt: Format) -> None:
    if abs(value) > fmt.largest:
        raise ValueError(f"{name}={value!r} is past the largest {fmt.name} value, {fmt.largest!r}")


def check_ordered(low: float, high: float) -> None:
    if low > high:
        raise ValueError(f"low={low!r} must not exceed high={high!r}")


def shape_of(shape: Any, name: str = "shape") -> tuple[int, ...]:
    """An int, or a sequence or array of integers or integer tensors."""
    if type(shape) is int and 0 <= shape < 2**63:
        return (shape,)
    if type(shape) is tuple:
        elements = 1
        for size in shape:
            if type(size) is not int or size < 1:
                break
            elements *= size
        else:
            if elements < 2**63:
                return shape
    if isinstance(shape, (tuple, list, range)):
        sizes = shape
    else:
        sizes = shape.tolist() if hasattr(shape, "tolist") else shape
        sizes = sizes if isinstance(sizes, list) else [sizes]
    try:
        result = tuple([size if type(size) is int else integer(name, size) for size in sizes])
    except TypeError:
        raise TypeError(f"{name} must be an integer or a sequence of integers; got {shape!r}") from None
    if result and min(result) < 0:
        raise ValueError(f"{name} must not be negative; got {shape!r}")
    if math.prod(filter(None, result)) >= 2**63:
        raise ValueError(f"{name} has 2**63 elements or more; got {shape!r}")
    return result
