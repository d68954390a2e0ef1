"""Fans and gains."""

from __future__ import annotations

import math
from typing import Literal, TypeAlias, get_args

from impl.core import arguments
from impl.core.arguments import one_of
from impl.core.types import ShapeLike, Sizes

Layout: TypeAlias = Literal["torch", "paddle", "jax", "keras"]
LAYOUTS = get_args(Layout)

_UNIT_GAINS = ("linear", "sigmoid", *(f"conv{kind}{n}d" for kind in ("", "_transpose") for n in (1, 2, 3)))
_GAINS = {**dict.fromkeys(_UNIT_GAINS, 1), "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4}
_NONLINEARITIES = (*_GAINS, "leaky_relu")


def fans(shape: ShapeLike, layout: Layout = "torch") -> tuple[int, int]:
    """The fan in and the fan out of a weight.

    "torch" stores (out, in, *kernel). "jax" and "keras" store (*kernel, in, out). "paddle" stores matrices
    as (in, out) and convolutions as torch does, and alone gives fans to vectors and scalars.

    Args:
        shape: The weight's shape.
        layout: Whose order of axes it has.

    >>> impl.init.fans((64, 32, 3, 3))
    (288, 576)
    """
    return fans_of(arguments.shape_of(shape), one_of("layout", layout, LAYOUTS))


def fans_of(shape: Sizes, layout: str) -> tuple[int, int]:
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
    """torch's recommended gain for a nonlinearity.

    Args:
        nonlinearity: Its name in torch, such as "relu", "tanh" or "linear".
        param: The negative slope of "leaky_relu"; 0.01 by default.

    >>> impl.init.calculate_gain("selu")
    0.75
    """
    return gain_of(nonlinearity, "param", param)


def gain_of(nonlinearity: str, slope_name: str, slope: float | None) -> float:
    if one_of("nonlinearity", nonlinearity, _NONLINEARITIES) in _GAINS:
        return _GAINS[nonlinearity]
    try:
        number = 0.01 if slope is None else arguments.number(slope_name, slope)
    except TypeError:
        number = math.nan
    if isinstance(slope, bool) or not math.isfinite(number * number):
        raise ValueError(f"{slope_name}, the negative slope, must be a finite number; got {slope!r}")
    return math.sqrt(2.0 / (1 + number**2))
