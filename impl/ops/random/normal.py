"""Normal, whole or truncated."""

from __future__ import annotations

import functools
import math

from impl.core import arguments
from impl.core.formats import FLOAT32, FLOAT64, FORMATS, Format
from impl.core.torch_compat import disable_dynamo
from impl.core.types import Array, DeviceLike, DTypeLike, ShapeLike
from impl.maps import probit, samplers
from impl.ops.constant import constant
from impl.ops.parameters import parameter
from impl.ops.random import gaussian_mass, laws
from impl.ops.random.window import Window
from impl.ops.target import resolve
from impl.rng.seeding import AnyGenerator, Operator

# Past this many sigmas from zero, float32 no longer places the edges between 16-bit values well.
_FARTHEST_MEAN = 256
_THICK_TAIL = 0.02
_LARGEST_Z = 6.5


@disable_dynamo
def normal(
    shape: ShapeLike | None = None,
    *,
    mean: float = 0.0,
    std: float = 1.0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: Array | None = None,
    seed: int | None = None,
    generator: AnyGenerator | None = None,
    offset: int = 0,
) -> Array:
    """Normal values with tails to 6.3 sigma, clamped to the dtype's largest finite value.

    Args:
        shape: An integer or a sequence of them. Optional if `out` is given.
        mean: The mean.
        std: The standard deviation. 0 gives the mean, rounded.
        dtype: Any float dtype, from float4 to float64; bfloat16 by default.
        device: A torch device. With it, or with a torch dtype, the result is a tensor, and else an array.
        out: An array or tensor to fill, of any strides.
        seed: An integer below 2**64, which fixes the values.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.
        offset: The flat index of the first element in a larger draw.

    >>> whole = impl.normal((4, 3), seed=0)
    >>> impl.normal(3, seed=0, offset=6).tolist() == whole[2].tolist()
    True
    """
    target = resolve(shape, dtype, device, out, offset)
    law = normal_law(target.view.dtype, parameter("mean", mean), parameter("std", std))
    return laws.draw(target, law, Operator.NORMAL, seed, generator)


@disable_dynamo
def truncated_normal(
    shape: ShapeLike | None = None,
    *,
    mean: float = 0.0,
    std: float = 1.0,
    low: float | None = None,
    high: float | None = None,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: Array | None = None,
    seed: int | None = None,
    generator: AnyGenerator | None = None,
    offset: int = 0,
) -> Array:
    """Normal values given that `low <= x <= high`. The window may be narrow, or lie far in a tail.

    Args:
        shape: An integer or a sequence of them. Optional if `out` is given.
        mean: The mean before truncation.
        std: The standard deviation before truncation.
        low: A value, not a number of sigmas; by default `mean - 2 * std`. It may be infinite.
        high: Likewise, and by default `mean + 2 * std`.
        dtype: Any float dtype, from float4 to float64; bfloat16 by default.
        device: A torch device. With it, or with a torch dtype, the result is a tensor, and else an array.
        out: An array or tensor to fill, of any strides.
        seed: An integer below 2**64, which fixes the values.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.
        offset: The flat index of the first element in a larger draw.

    >>> float(impl.truncated_normal(1000, low=8, high=math.inf, seed=0).min())
    8.0
    """
    target = resolve(shape, dtype, device, out, offset)
    law = truncated_normal_law(
        target.view.dtype,
        parameter("mean", mean),
        parameter("std", std),
        None if low is None else parameter("low", low, inward=1),
        None if high is None else parameter("high", high, inward=-1),
    )
    return laws.draw(target, law, Operator.TRUNCATED_NORMAL, seed, generator)


@functools.lru_cache(maxsize=1024)
def normal_law(dtype: str, mean: float, std: float) -> laws.Law:
    fmt = FORMATS[dtype]
    arguments.check_fits("mean", mean, fmt)
    _check_std(std)
    if std == 0:
        return constant(fmt.encode(mean), fmt.itemsize)
    bounds = (-fmt.top, fmt.top)
    window = Window(mean, std, -math.inf, math.inf)
    if not _suits_float32(window, fmt):
        return _exact_law(window, fmt, bounds)
    return laws.continuous(
        samplers.normal,
        fmt,
        spread=std,
        unit=probit.UNIT,
        shift=mean,
        bounds=bounds,
        reach=_reach(window),
        own={},
        table=probit.cubics(),
    )


@functools.lru_cache(maxsize=256)
def truncated_normal_law(
    dtype: str, mean: float, std: float, low: float | None, high: float | None
) -> laws.Law:
    fmt = FORMATS[dtype]
    _check_std(std)
    if math.isinf(mean):
        raise ValueError(f"mean must be finite; got {mean!r}")
    for name, bound in (("low", low), ("high", high)):
        if bound is not None and math.isfinite(bound):
            arguments.check_fits(name, bound, fmt)
    if std == 0 and low is None and high is None:
        return normal_law(dtype, mean, std)
    window = Window(
        mean, std, mean - 2 * std if low is None else low, mean + 2 * std if high is None else high
    )
    try:
        bounds = _ordinals_inside(window, fmt)
    except ValueError as error:
        if low is None or high is None:
            raise ValueError(f"{error} (a bound left out is 2 * std={std!r} from mean={mean!r})") from None
        raise
    if std == 0 and window.anchor != mean:
        raise ValueError(f"with std=0, mean={mean!r} must lie between low={low!r} and high={high!r}")
    if std == 0 or bounds[0] == bounds[1]:
        ordinal = min(max(fmt.ordinal(window.anchor), bounds[0]), bounds[1])
        return constant(fmt.pattern(ordinal), fmt.itemsize)
    if not _suits_float32(window, fmt):
        return _exact_law(window, fmt, bounds)

    below, lower_tail = gaussian_mass.split_half((mean - window.low) / std)
    above, upper_tail = gaussian_mass.split_half((window.high - mean) / std)
    mass = below + above
    lower, upper = 0.5 + 2**32 * lower_tail / mass, 0.5 + 2**32 * upper_tail / mass
    own = {"mass": mass, "lower_tail": lower, "upper_tail": upper}
    return laws.continuous(
        samplers.truncated_normal,
        fmt,
        spread=std * mass,
        unit=probit.UNIT,
        shift=mean,
        bounds=bounds,
        reach=_reach(window),
        own=laws.origin(below / mass) | {name: FLOAT32.encode(number) for name, number in own.items()},
        table=probit.cubics(),
        tails="unequal" if lower_tail != upper_tail else "thick" if lower_tail > _THICK_TAIL else "equal",
        rescaled=any(0 < abs(fmt.value(bound)) < 2.0**-126 for bound in bounds),
    )


def _check_std(std: float) -> None:
    if not 0 <= std < math.inf:
        raise ValueError(f"std must be finite and not negative; got {std!r}")


def _ordinals_inside(window: Window, fmt: Format) -> tuple[int, int]:
    low, high = window.low, window.high
    arguments.check_ordered(low, high)
    if low <= fmt.largest and high >= -fmt.largest:
        lowest = fmt.ordinal(max(low, -fmt.largest), math.ceil)
        highest = fmt.ordinal(min(high, fmt.largest), math.floor)
        if lowest <= highest:
            return lowest, highest
    raise ValueError(f"no finite {fmt.name} value lies between low={low!r} and high={high!r}")


def _reach(window: Window) -> tuple[float, float]:
    farthest = _LARGEST_Z * window.std
    return max(window.low, window.mean - farthest), min(window.high, window.mean + farthest)


def _suits_float32(window: Window, fmt: Format) -> bool:
    holds_mean = window.anchor == window.mean and window.high - window.low >= window.std
    near_zero = abs(window.mean) <= _FARTHEST_MEAN * window.std
    return holds_mean and (fmt == FLOAT32 or (fmt != FLOAT64 and near_zero))


def _exact_law(window: Window, fmt: Format, bounds: tuple[int, int]) -> laws.Law:
    if fmt.width <= 16:
        return gaussian_mass.table_law(window, fmt, bounds)
    return laws.HostLaw(window.quantile, fmt, *bounds)
