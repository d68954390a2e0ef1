"""Changing a dtype with one rounding."""

from __future__ import annotations

import functools

from impl.arrays import allocation, sharding
from impl.arrays.kinds import has_derivative, is_dtensor, is_sharded, is_tensor
from impl.arrays.view import describe
from impl.arrays.widening import as_numbers, in_a_standard_dtype
from impl.core import arguments, dtypes
from impl.core.first_use import import_module
from impl.core.layout import memory_order
from impl.core.torch_compat import disable_dynamo, refuse_tracing
from impl.core.torch_import import import_torch
from impl.core.types import Array, ArrayLike, DTypeLike, Rounding
from impl.maps.casts import rounding_program
from impl.maps.rounding import MODES, STOCHASTIC
from impl.ops.convert import to_torch
from impl.ops.target import NO_STREAM, InPlaceError, resolve
from impl.rng.seeding import AnyGenerator, Operator, take_stream


@disable_dynamo
def cast(
    x: ArrayLike,
    dtype: DTypeLike | None = None,
    rounding: Rounding = "nearest",
    *,
    out: Array | None = None,
    seed: int | None = None,
    generator: AnyGenerator | None = None,
    offset: int = 0,
) -> Array:
    """`x` in a float dtype, rounded once. NaN stays NaN, and gradients pass through, as in `Tensor.to`.

    Args:
        x: Floats, integers or booleans: an array, a tensor, a nested list or a number.
        dtype: bfloat16 (the default), float16, float32 or float64. A torch dtype gives a tensor.
        rounding: "nearest" breaks ties to even and overflows to infinity. "toward_zero" keeps finite values
            finite. "stochastic" is unbiased up to the largest finite value, and is "nearest" past it.
        out: An array or tensor of the shape, library and device of `x`, to write into.
        seed: For stochastic rounding, an integer below 2**64 that fixes the noise.
        generator: Or else an `impl.Generator` or a `torch.Generator`.
        offset: The flat index of the first element in a larger cast.

    >>> impl.cast(1 + 2**-8 + 2**-30).item()  # Rounding through float32 gives 1.
    1.0078125
    """
    is_random = arguments.one_of("rounding", rounding, MODES) == STOCHASTIC
    if not is_random and (seed is not None or generator is not None):
        raise ValueError(f"seed and generator need rounding='stochastic'; got rounding={rounding!r}")
    if has_derivative(x):
        if out is not None:
            raise InPlaceError(
                "x has a derivative, which out cannot carry: leave out unset, or pass x.detach()"
            )
        refuse_tracing()
        rounded = functools.partial(
            cast, dtype=dtype, rounding=rounding, seed=seed, generator=generator, offset=offset
        )
        return import_module("impl.ops.gradients").StraightThrough.apply(x, rounded)
    wanted = getattr(out, "dtype", dtype)
    values = in_a_standard_dtype(as_numbers(x, wanted, rounding), wanted, rounding)
    if out is None:
        values = to_torch(values) if dtypes.is_torch_dtype(dtype) else values
        out = _empty_like(values, dtype, keeps_order=not is_random)
    target = resolve(None, dtype, None, out, offset)
    _check_alike(values, out)
    source = target.input_from(values)
    if target.view.address and not source.address:
        raise TypeError(f"x must be a plain tensor; got {type(values).__name__}")
    stream = take_stream(Operator.STOCHASTIC_ROUNDING, seed, generator, out) if is_random else NO_STREAM
    return target.fill(rounding_program(source.dtype, target.view.dtype, rounding), stream, (source,))


def _empty_like(x: Array, dtype: DTypeLike | None, keeps_order: bool) -> Array:
    """Reading in the order of memory is much faster, but random words come in row-major order."""
    name = "bfloat16" if dtype is None else dtypes.checked(dtype, dtypes.FLOATS)
    if is_dtensor(x):
        torch = import_torch()
        return torch.empty_like(x, dtype=getattr(torch, name))
    strides = describe(x).strides if keeps_order else None
    return allocation.empty_like(
        x, x.shape, name, memory_order(strides) if strides and 0 not in strides else None
    )


def _check_alike(x: Array, out: Array) -> None:
    if x.shape != out.shape:
        raise ValueError(f"out must have the shape of x, {tuple(x.shape)}; got {tuple(out.shape)}")
    if is_tensor(x) != is_tensor(out) or x.device != out.device:
        raise ValueError(f"out must be of x's library and device ({type(x).__name__} on {x.device})")
    if is_dtensor(x) != is_sharded(out) or (is_dtensor(x) and not sharding.is_sharded_alike(x, out)):
        raise ValueError("x and out must be DTensors with the same mesh and placements")
