"""Uniform on a half-open range."""

from __future__ import annotations

import functools
import math

import numpy as np

from impl.core import arguments
from impl.core.formats import FLOAT64, FORMATS
from impl.core.torch_compat import disable_dynamo
from impl.core.types import Array, DeviceLike, DTypeLike, ShapeLike
from impl.maps import samplers
from impl.ops.constant import constant
from impl.ops.parameters import bounds
from impl.ops.random import laws
from impl.ops.random.diagonal import checked_diagonal
from impl.ops.target import resolve
from impl.rng.seeding import AnyGenerator, Operator


@disable_dynamo
def uniform(
    shape: ShapeLike | None = None,
    *,
    low: float = 0.0,
    high: float = 1.0,
    diag_num: int = 0,
    diag_step: int = 0,
    diag_val: float = 1,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: Array | None = None,
    seed: int | None = None,
    generator: AnyGenerator | None = None,
    offset: int = 0,
) -> Array:
    """Values with `low <= x < high` as real numbers, each as likely as the reals that round to it.

    Args:
        shape: An integer or a sequence of them. Optional if `out` is given.
        low: The least value. `low == high` gives that value, rounded.
        high: The excluded bound. A range that holds no value of the dtype is an error.
        diag_num: How many flat positions `k * (diag_step + 1)` hold `diag_val`. They count as `offset` does.
        diag_step: The number of elements between two of those.
        diag_val: Their value.
        dtype: Any float dtype, from float4 to float64; bfloat16 by default.
        device: A torch device. With it, or with a torch dtype, the result is a tensor, and else an array.
        out: An array or tensor to fill, of any strides.
        seed: An integer below 2**64, which fixes the values.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.
        offset: The flat index of the first element in a larger draw.

    >>> impl.unique(impl.uniform(1000, low=100, high=101, seed=0)).tolist()
    [100.0, 100.5]
    """
    target = resolve(shape, dtype, device, out, offset)
    law = uniform_law(target.view.dtype, *bounds(low, high))
    if type(diag_num) is type(diag_step) is type(diag_val) is int and not diag_num and not diag_step:
        return laws.draw(target, law, Operator.UNIFORM, seed, generator)
    diagonal = checked_diagonal(target, offset, diag_num, diag_step, diag_val)
    laws.draw(target, law, Operator.UNIFORM, seed, generator)
    diagonal.write(target)
    return target.result


@functools.lru_cache(maxsize=1024)
def uniform_law(dtype: str, low: float, high: float) -> laws.Law:
    fmt = FORMATS[dtype]
    arguments.check_ordered(low, high)
    arguments.check_fits("low", low, fmt)
    arguments.check_fits("high", high, fmt)
    if low == high:
        return constant(fmt.encode(low), fmt.itemsize)
    lowest, highest = fmt.ordinal(low, math.ceil), fmt.ordinal(high, math.ceil) - 1
    if lowest > highest:
        raise ValueError(f"no {dtype} value lies in the range from low={low!r} up to high={high!r}")
    if fmt == FLOAT64:
        return laws.HostLaw(functools.partial(_quantile, low, high), fmt, lowest, highest)

    # Measuring from the point nearest zero gives the small values their full resolution.
    anchor = min(max(low, 0.0), high)
    own = laws.origin((anchor - low) / (high - low))
    return laws.continuous(
        samplers.uniform,
        fmt,
        spread=high - low,
        unit=32,
        shift=anchor,
        bounds=(lowest, highest),
        reach=(low, high),
        own=own,
    )


def _quantile(low: float, high: float, below: np.ndarray, above: np.ndarray) -> np.ndarray:
    factor = 2 if math.isinf(high - low) else 1
    span = high / factor - low / factor
    return np.where(below < above, low + below * factor * span, high - above * factor * span)
