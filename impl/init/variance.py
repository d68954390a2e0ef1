"""Initializers whose spread follows from the fans.

Each keeps its source's order of operations: one bit of a bound decides whether a value on it is drawn.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Literal, TypeAlias, get_args

from impl.core import arguments
from impl.core.arguments import one_of
from impl.core.torch_compat import disable_dynamo
from impl.core.types import ArrayT, Sizes
from impl.init.scales import LAYOUTS, Layout, fans_of, gain_of
from impl.init.target import init_target
from impl.ops.random import laws
from impl.ops.random.normal import normal_law, truncated_normal_law
from impl.ops.random.uniform import uniform_law
from impl.rng.seeding import AnyGenerator, Operator

Mode: TypeAlias = Literal["fan_in", "fan_out", "fan_avg", "fan_geo_avg"]
Distribution: TypeAlias = Literal["uniform", "normal", "truncated_normal"]

_ROOT_3 = math.sqrt(3.0)
_STD_WITHIN_TWO_SIGMAS = 0.87962566103423978
_MODES = get_args(Mode)
_DISTRIBUTIONS: dict[str, tuple[Operator, Callable[[str, float], laws.Law]]] = {
    "uniform": (Operator.UNIFORM, lambda dtype, bound: uniform_law(dtype, 0.0 - bound, bound)),
    "normal": (Operator.NORMAL, lambda dtype, std: normal_law(dtype, 0.0, std)),
    "truncated_normal": (
        Operator.TRUNCATED_NORMAL,
        lambda dtype, std: truncated_normal_law(dtype, 0.0, std / _STD_WITHIN_TWO_SIGMAS, None, None),
    ),
}


def variance_scaling_(
    tensor: ArrayT,
    scale: float = 1.0,
    mode: Mode = "fan_in",
    distribution: Distribution = "truncated_normal",
    generator: AnyGenerator | None = None,
    *,
    seed: int | None = None,
    fan_in: float | None = None,
    fan_out: float | None = None,
    layout: Layout = "torch",
) -> ArrayT:
    """Values of variance `scale / fan`, as in JAX. A truncated normal ends at two of its own sigmas.

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.
        scale: The variance times the fan.
        mode: Which fan, or which mean of the two.
        distribution: The law.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.
        seed: An integer below 2**64, which fixes the values.
        fan_in: In place of the shape's own.
        fan_out: Likewise.
        layout: Whose order of axes the shape has: see `fans`.

    >>> round(impl.init.variance_scaling_(torch.empty(400, 400), scale=4, seed=0).std().item(), 2)
    0.1
    """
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
    tensor: ArrayT,
    generator: AnyGenerator | None = None,
    *,
    seed: int | None = None,
    fan_in: float | None = None,
    fan_out: float | None = None,
    layout: Layout = "torch",
) -> ArrayT:
    """Uniform on `+-sqrt(3 / fan_in)`.

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.
        seed: An integer below 2**64, which fixes the values.
        fan_in: In place of the shape's own.
        fan_out: Likewise.
        layout: Whose order of axes the shape has: see `fans`.

    >>> round(impl.init.lecun_uniform_(torch.empty(400, 400), seed=0).std().item(), 2)
    0.05
    """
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
    tensor: ArrayT,
    generator: AnyGenerator | None = None,
    *,
    seed: int | None = None,
    fan_in: float | None = None,
    fan_out: float | None = None,
    layout: Layout = "torch",
) -> ArrayT:
    """Variance `1 / fan_in`, from a normal cut at two sigmas, as in JAX and Keras.

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.
        seed: An integer below 2**64, which fixes the values.
        fan_in: In place of the shape's own.
        fan_out: Likewise.
        layout: Whose order of axes the shape has: see `fans`.

    >>> round(impl.init.lecun_normal_(torch.empty(400, 400), seed=0).std().item(), 2)
    0.05
    """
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
    tensor: ArrayT,
    gain: float = 1.0,
    generator: AnyGenerator | None = None,
    *,
    seed: int | None = None,
    fan_in: float | None = None,
    fan_out: float | None = None,
    layout: Layout = "torch",
) -> ArrayT:
    """Uniform on `+-gain * sqrt(6 / (fan_in + fan_out))`.

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.
        gain: The factor on the spread.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.
        seed: An integer below 2**64, which fixes the values.
        fan_in: In place of the shape's own.
        fan_out: Likewise.
        layout: Whose order of axes the shape has: see `fans`.

    >>> round(impl.init.xavier_uniform_(torch.empty(400, 400), seed=0).std().item(), 2)
    0.05
    """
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
    tensor: ArrayT,
    gain: float = 1.0,
    generator: AnyGenerator | None = None,
    *,
    seed: int | None = None,
    fan_in: float | None = None,
    fan_out: float | None = None,
    layout: Layout = "torch",
) -> ArrayT:
    """Normal with `std = gain * sqrt(2 / (fan_in + fan_out))`.

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.
        gain: The factor on the spread.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.
        seed: An integer below 2**64, which fixes the values.
        fan_in: In place of the shape's own.
        fan_out: Likewise.
        layout: Whose order of axes the shape has: see `fans`.

    >>> round(impl.init.xavier_normal_(torch.empty(400, 400), seed=0).std().item(), 2)
    0.05
    """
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
    tensor: ArrayT,
    a: float = 0,
    mode: Literal["fan_in", "fan_out"] = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: AnyGenerator | None = None,
    *,
    seed: int | None = None,
    fan_in: float | None = None,
    fan_out: float | None = None,
    layout: Layout = "torch",
) -> ArrayT:
    """Uniform on `+-calculate_gain(nonlinearity, a) * sqrt(3 / fan)`. Also known as He or MSRA.

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.
        a: The negative slope of "leaky_relu".
        mode: Which fan.
        nonlinearity: The one that follows the layer: see `calculate_gain`.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.
        seed: An integer below 2**64, which fixes the values.
        fan_in: In place of the shape's own.
        fan_out: Likewise.
        layout: Whose order of axes the shape has: see `fans`.

    >>> round(impl.init.kaiming_uniform_(torch.empty(400, 400), seed=0).std().item(), 2)
    0.07
    """
    gain, side = gain_of(nonlinearity, "a", a), _one_sided(mode)
    _warn_if_empty(tensor)
    return _fill(
        tensor,
        "uniform",
        side,
        lambda fan: _ROOT_3 * (gain / math.sqrt(fan)),
        ("a", a),
        (fan_in, fan_out, layout),
        seed,
        generator,
    )


def kaiming_normal_(
    tensor: ArrayT,
    a: float = 0,
    mode: Literal["fan_in", "fan_out"] = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: AnyGenerator | None = None,
    *,
    seed: int | None = None,
    fan_in: float | None = None,
    fan_out: float | None = None,
    layout: Layout = "torch",
) -> ArrayT:
    """Normal with `std = calculate_gain(nonlinearity, a) / sqrt(fan)`.

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.
        a: The negative slope of "leaky_relu".
        mode: Which fan.
        nonlinearity: The one that follows the layer: see `calculate_gain`.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.
        seed: An integer below 2**64, which fixes the values.
        fan_in: In place of the shape's own.
        fan_out: Likewise.
        layout: Whose order of axes the shape has: see `fans`.

    >>> round(impl.init.kaiming_normal_(torch.empty(400, 400), seed=0).std().item(), 2)
    0.07
    """
    gain, side = gain_of(nonlinearity, "a", a), _one_sided(mode)
    _warn_if_empty(tensor)
    return _fill(
        tensor,
        "normal",
        side,
        lambda fan: gain / math.sqrt(fan),
        ("a", a),
        (fan_in, fan_out, layout),
        seed,
        generator,
    )


@disable_dynamo
def _fill(
    tensor: ArrayT,
    distribution: str,
    mode: str,
    spread_for: Callable[[float], float],
    culprit: tuple[str, float],
    fan_arguments: tuple[float | None, float | None, Layout],
    seed: int | None,
    generator: AnyGenerator | None,
) -> ArrayT:
    """`spread_for(fan)` is a uniform's bound or a normal's std; `culprit` is blamed if that is unusable."""
    target = init_target(tensor)
    fan = _fan(tensor.shape, mode, *fan_arguments)
    operator, law_for = _DISTRIBUTIONS[distribution]
    try:
        law = law_for(target.view.dtype, spread_for(fan) if fan else 0.0)  # Only an empty tensor has no fan.
    except ValueError as error:
        raise ValueError(f"{culprit[0]}={culprit[1]!r} does not suit a fan of {fan}: {error}") from None
    laws.draw(target, law, operator, seed, generator)
    return tensor


def _fan(shape: Sizes, mode: str, fan_in: float | None, fan_out: float | None, layout: Layout) -> float:
    one_of("layout", layout, LAYOUTS)
    if fan_in is not None:
        fan_in = _positive("fan_in", fan_in)
    if fan_out is not None:
        fan_out = _positive("fan_out", fan_out)
    own_in = own_out = 0  # As in torch, an empty placeholder is left alone, though a vector has no fans.
    if shape != (0,) and ((fan_in is None and mode != "fan_out") or (fan_out is None and mode != "fan_in")):
        own_in, own_out = fans_of(shape, layout)
    inputs, outputs = fan_in or own_in, fan_out or own_out
    if mode == "fan_in":
        return inputs
    if mode == "fan_out":
        return outputs
    return (inputs + outputs) / 2 if mode == "fan_avg" else math.sqrt(inputs * outputs)


def _warn_if_empty(tensor: object) -> None:
    """In torch's words, so that a filter for its warning takes this one too."""
    if 0 in getattr(tensor, "shape", ()):
        warnings.warn("Initializing zero-element tensors is a no-op", stacklevel=3)


def _one_sided(mode: str) -> str:
    lowered = mode.lower() if isinstance(mode, str) else None
    return lowered if lowered in ("fan_in", "fan_out") else one_of("mode", mode, _MODES[:2])


def _not_negative(name: str, value: float) -> float:
    number = arguments.real(name, value)
    if not 0 <= number < math.inf:
        raise ValueError(f"{name} must be finite and not negative; got {value!r}")
    return number


def _positive(name: str, value: float) -> float:
    number = arguments.real(name, value)
    if not 0 < number < math.inf:
        raise ValueError(f"{name} must be finite and positive; got {value!r}")
    return number
