"""Initializers whose spread follows from the fans.

Each keeps its source's order of operations: one bit of a bound decides whether a value on it is drawn.
`fan_in=` and `fan_out=` replace the fans that the shape has in `layout`.
"""

import math
from collections.abc import Callable
from typing import Any

from impl import arguments
from impl.init.scales import LAYOUTS, fans_of, gain_of, one_of
from impl.init.writing import target_of
from impl.interop import Array, eager
from impl.samplers import laws
from impl.samplers.normal import normal_law, truncated_normal_law
from impl.samplers.uniform import uniform_law
from impl.seeding import Operator

_ROOT_3 = math.sqrt(3.0)
_STD_WITHIN_TWO_SIGMAS = 0.87962566103423978
_MODES = ("fan_in", "fan_out", "fan_avg", "fan_geo_avg")
_DISTRIBUTIONS: dict[str, tuple[Operator, Callable[[str, float], laws.Law]]] = {
    "uniform": (Operator.UNIFORM, lambda dtype, bound: uniform_law(dtype, 0.0 - bound, bound)),
    "normal": (Operator.NORMAL, lambda dtype, std: normal_law(dtype, 0.0, std)),
    "truncated_normal": (
        Operator.TRUNCATED_NORMAL,
        lambda dtype, std: truncated_normal_law(dtype, 0.0, std / _STD_WITHIN_TWO_SIGMAS, None, None),
    ),
}


def variance_scaling_(
    tensor: Array,
    scale: float = 1.0,
    mode: str = "fan_in",
    distribution: str = "truncated_normal",
    generator: Any = None,
    *,
    seed: int | None = None,
    fan_in: float | None = None,
    fan_out: float | None = None,
    layout: str = "torch",
) -> Array:
    """Values of variance `scale / fan`, as in JAX. A truncated normal ends at two of its own sigmas."""
    scale = _not_negative("scale", scale)
    one_of("mode", mode, _MODES)
    factor = 3 if one_of("distribution", distribution, tuple(_DISTRIBUTIONS)) == "uniform" else 1
    return _fill(
        tensor,
        distribution,
        mode,
        lambda fan: math.sqrt(factor * scale / fan),
        ("scale", scale),
        (fan_in, fan_out, layout),
        seed,
        generator,
    )


def lecun_uniform_(
    tensor: Array,
    generator: Any = None,
    *,
    seed: int | None = None,
    fan_in: float | None = None,
    fan_out: float | None = None,
    layout: str = "torch",
) -> Array:
    """Uniform on `+-sqrt(3 / fan_in)`."""
    return _fill(
        tensor,
        "uniform",
        "fan_in",
        lambda fan: math.sqrt(3 / fan),
        ("scale", 1),
        (fan_in, fan_out, layout),
        seed,
        generator,
    )


def lecun_normal_(
    tensor: Array,
    generator: Any = None,
    *,
    seed: int | None = None,
    fan_in: float | None = None,
    fan_out: float | None = None,
    layout: str = "torch",
) -> Array:
    """Variance `1 / fan_in`, from a normal cut at two sigmas, as in JAX and Keras."""
    return _fill(
        tensor,
        "truncated_normal",
        "fan_in",
        lambda fan: math.sqrt(1 / fan),
        ("scale", 1),
        (fan_in, fan_out, layout),
        seed,
        generator,
    )


def xavier_uniform_(
    tensor: Array,
    gain: float = 1.0,
    generator: Any = None,
    *,
    seed: int | None = None,
    fan_in: float | None = None,
    fan_out: float | None = None,
    layout: str = "torch",
) -> Array:
    """Uniform on `+-gain * sqrt(6 / (fan_in + fan_out))`."""
    gain = _not_negative("gain", gain)
    return _fill(
        tensor,
        "uniform",
        "fan_avg",
        lambda fan: _ROOT_3 * (gain * math.sqrt(1 / fan)),
        ("gain", gain),
        (fan_in, fan_out, layout),
        seed,
        generator,
    )


def xavier_normal_(
    tensor: Array,
    gain: float = 1.0,
    generator: Any = None,
    *,
    seed: int | None = None,
    fan_in: float | None = None,
    fan_out: float | None = None,
    layout: str = "torch",
) -> Array:
    """Normal with `std = gain * sqrt(2 / (fan_in + fan_out))`."""
    gain = _not_negative("gain", gain)
    return _fill(
        tensor,
        "normal",
        "fan_avg",
        lambda fan: gain * math.sqrt(1 / fan),
        ("gain", gain),
        (fan_in, fan_out, layout),
        seed,
        generator,
    )


def kaiming_uniform_(
    tensor: Array,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Any = None,
    *,
    seed: int | None = None,
    fan_in: float | None = None,
    fan_out: float | None = None,
    layout: str = "torch",
) -> Array:
    """Uniform on `+-calculate_gain(nonlinearity, a) * sqrt(3 / fan)`. Also known as He or MSRA."""
    gain, mode = gain_of(nonlinearity, "a", a), _one_sided(mode)
    return _fill(
        tensor,
        "uniform",
        mode,
        lambda fan: _ROOT_3 * (gain / math.sqrt(fan)),
        ("a", a),
        (fan_in, fan_out, layout),
        seed,
        generator,
    )


def kaiming_normal_(
    tensor: Array,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Any = None,
    *,
    seed: int | None = None,
    fan_in: float | None = None,
    fan_out: float | None = None,
    layout: str = "torch",
) -> Array:
    """Normal with `std = calculate_gain(nonlinearity, a) / sqrt(fan)`."""
    gain, mode = gain_of(nonlinearity, "a", a), _one_sided(mode)
    return _fill(
        tensor,
        "normal",
        mode,
        lambda fan: gain / math.sqrt(fan),
        ("a", a),
        (fan_in, fan_out, layout),
        seed,
        generator,
    )


@eager
def _fill(
    tensor: Array,
    distribution: str,
    mode: str,
    spread_for: Callable[[float], float],
    culprit: tuple[str, float],
    fan_arguments: tuple[Any, Any, Any],
    seed: int | None,
    generator: Any,
) -> Array:
    """`spread_for(fan)` is a uniform's bound or a normal's std; `culprit` is blamed if that is unusable."""
    target = target_of(tensor)
    fan = _fan(tensor.shape, mode, *fan_arguments)
    operator, law_for = _DISTRIBUTIONS[distribution]
    try:
        law = law_for(target.dtype, spread_for(fan) if fan else 0.0)  # Only an empty tensor has no fan.
    except ValueError as error:
        raise ValueError(f"{culprit[0]}={culprit[1]!r} does not suit a fan of {fan}: {error}") from None
    return laws.draw(target, law, operator, seed, generator)


def _fan(shape: tuple[int, ...], mode: str, fan_in: Any, fan_out: Any, layout: Any) -> float:
    one_of("layout", layout, LAYOUTS)
    if fan_in is not None:
        fan_in = _positive("fan_in", fan_in)
    if fan_out is not None:
        fan_out = _positive("fan_out", fan_out)
    if (fan_in is None and mode != "fan_out") or (fan_out is None and mode != "fan_in"):
        # As in torch, an empty placeholder is left alone, though a vector has no fans.
        own_in, own_out = (0, 0) if shape == (0,) else fans_of(shape, layout)
        fan_in, fan_out = fan_in or own_in, fan_out or own_out
    if mode == "fan_in":
        return fan_in
    if mode == "fan_out":
        return fan_out
    return (fan_in + fan_out) / 2 if mode == "fan_avg" else math.sqrt(fan_in * fan_out)


def _one_sided(mode: Any) -> str:
    lowered = mode.lower() if isinstance(mode, str) else None
    return lowered if lowered in ("fan_in", "fan_out") else one_of("mode", mode, _MODES[:2])


def _not_negative(name: str, value: Any) -> float:
    number = arguments.real(name, value)
    if not 0 <= number < math.inf:
        raise ValueError(f"{name} must be finite and not negative; got {value!r}")
    return number


def _positive(name: str, value: Any) -> float:
    number = arguments.real(name, value)
    if not 0 < number < math.inf:
        raise ValueError(f"{name} must be finite and positive; got {value!r}")
    return number
