"""Fans and gains."""

import math
from typing import Any

from impl import arguments

LAYOUTS = ("torch", "paddle", "jax", "keras")

_UNIT_GAINS = ("linear", "sigmoid", *(f"conv{kind}{n}d" for kind in ("", "_transpose") for n in (1, 2, 3)))
_GAINS = {**dict.fromkeys(_UNIT_GAINS, 1), "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4}
_NONLINEARITIES = (*_GAINS, "leaky_relu")


def fans(shape: Any, layout: str = "torch") -> tuple[int, int]:
    """The fan in and the fan out of a weight.

    "torch" stores (out, in, *kernel). "jax" and "keras" store (*kernel, in, out). "paddle" stores matrices
    as (in, out) and convolutions as torch does, and alone gives fans to vectors and scalars.
    """
    return fans_of(arguments.shape_of(shape), one_of("layout", layout, LAYOUTS))


def fans_of(shape: tuple[int, ...], layout: str) -> tuple[int, int]:
    if layout == "paddle" and len(shape) <= 2:
        return (shape[0], shape[-1]) if shape else (1, 1)
    if len(shape) < 2:
        raise ValueError(f"fans in layout={layout!r} need at least 2 dimensions; got shape {tuple(shape)}")
    if layout in ("torch", "paddle"):
        outputs, inputs, *kernel = shape
    else:
        *kernel, inputs, outputs = shape
    field = math.prod(kernel)
    return inputs * field, outputs * field


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """torch's recommended gain. `param` is the negative slope of "leaky_relu", 0.01 by default."""
    return gain_of(nonlinearity, "param", param)


def gain_of(nonlinearity: str, slope_name: str, slope: Any) -> float:
    if one_of("nonlinearity", nonlinearity, _NONLINEARITIES) in _GAINS:
        return _GAINS[nonlinearity]
    try:
        number = 0.01 if slope is None else arguments.number(slope_name, slope)
    except TypeError:
        number = math.nan
    if isinstance(slope, bool) or not math.isfinite(number * number):
        raise ValueError(f"{slope_name}, the negative slope, must be a finite number; got {slope!r}")
    return math.sqrt(2.0 / (1 + number**2))


def one_of(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; got {value!r}")
    return value
