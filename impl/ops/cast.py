"""Changing a dtype with one rounding."""

from __future__ import annotations

import functools

import numpy as np

from impl.arrays import allocation, sharding
from impl.arrays.convert import borrow
from impl.arrays.kinds import has_derivative, is_dtensor, is_sharded, is_tensor
from impl.arrays.view import View, describe
from impl.arrays.widening import as_numbers, in_a_standard_dtype
from impl.core import arguments, dtypes
from impl.core.first_use import import_module
from impl.core.formats import FORMATS
from impl.core.layout import START, memory_order, pieces
from impl.core.torch_compat import disable_dynamo, refuse_tracing
from impl.core.torch_import import import_torch
from impl.core.types import Array, ArrayLike, DTypeLike, Rounding
from impl.maps import Program
from impl.maps.casts import rounding_program
from impl.maps.rounding import MODES, STOCHASTIC
from impl.ops.convert import to_torch
from impl.ops.target import NO_STREAM, InPlaceError, resolve
from impl.rng.seeding import AnyGenerator, Operator, take_stream

_WITHOUT_NAN = frozenset(name for name, fmt in FORMATS.items() if not fmt.has_nan)
_PIECE = 1 << 16


@disable_dynamo
def cast(
    x: ArrayLike,
    dtype: DTypeLike | None = None,
    rounding: Rounding = "nearest",
    *,
    saturate: bool | None = None,
    out: Array | None = None,
    seed: int | None = None,
    generator: AnyGenerator | None = None,
    offset: int = 0,
) -> Array:
    """`x` in a float dtype, rounded once. NaN stays NaN, and gradients pass through, as in `Tensor.to`.

    Args:
        x: Floats, integers or booleans: an array, a tensor, a nested list or a number.
        dtype: Any float dtype, from float4 to float64; bfloat16 by default. A torch dtype gives a tensor.
        rounding: "nearest" breaks ties to even. "toward_zero" keeps finite values finite. "stochastic" is
            unbiased up to the largest finite value, and is "nearest" past it.
        saturate: True sends overflow and infinity to the largest value, and False to infinity, or else to
            NaN. The default is False where the dtype has an infinity. Elsewhere finite values saturate, and
            an infinity counts as a NaN, which is an error in a dtype that has none.
        out: An array or tensor of the shape, library and device of `x`, to write into.
        seed: For stochastic rounding, an integer below 2**64 that fixes the noise.
        generator: Or else an `impl.Generator` or a `torch.Generator`.
        offset: The flat index of the first element in a larger cast.

    >>> impl.cast(1 + 2**-8 + 2**-30).item()  # Rounding through float32 gives 1.
    1.0078125
    >>> impl.cast([1e30, math.inf], "float8_e4m3fn").tolist()
    [448.0, nan]
    """
    is_random = arguments.one_of("rounding", rounding, MODES) == STOCHASTIC
    if not is_random and (seed is not None or generator is not None):
        raise ValueError(f"seed and generator need rounding='stochastic'; got rounding={rounding!r}")
    if saturate is not None and not isinstance(saturate, bool | np.bool_):
        raise TypeError(f"saturate must be True, False or None; got {saturate!r}")
    if has_derivative(x):
        if out is not None:
            raise InPlaceError(
                "x has a derivative, which out cannot carry: leave out unset, or pass x.detach()"
            )
        refuse_tracing()
        rounded = functools.partial(
            cast,
            dtype=dtype,
            rounding=rounding,
            saturate=saturate,
            seed=seed,
            generator=generator,
            offset=offset,
        )
        return import_module("impl.ops.gradients").StraightThrough.apply(x, rounded)
    wanted = getattr(out, "dtype", dtype)
    values = in_a_standard_dtype(as_numbers(x, wanted, rounding), wanted, rounding)
    if out is None:
        values = _as_tensor(values) if dtypes.is_torch_dtype(dtype) else values
        out = _empty_like(values, dtype, keeps_order=not is_random)
    target = resolve(None, dtype, None, out, offset)
    _check_alike(values, out)
    source = target.input_from(values)
    if target.view.address and not source.address:
        raise TypeError(f"x must be a plain tensor; got {type(values).__name__}")
    program = checked_rounding(source, target.view.dtype, rounding, saturate)
    stream = take_stream(Operator.STOCHASTIC_ROUNDING, seed, generator, out) if is_random else NO_STREAM
    return target.fill(program, stream, (source,))


def checked_rounding(
    source: View, dtype: str, rounding: str, saturate: bool | None = None, argument: str = "x"
) -> Program:
    """The program that rounds `source`, once it is known that `dtype` has a result for every element."""
    if dtype in _WITHOUT_NAN:  # Only arrays have these dtypes, so the source is in host memory.
        if saturate is not None and not saturate:
            raise ValueError(f"saturate=False needs an infinity or a NaN to overflow to; {dtype} has neither")
        if source.dtype in FORMATS and source.size:
            _refuse_specials(source, dtype, bool(saturate), argument)
    return rounding_program(source.dtype, dtype, rounding, None if saturate is None else bool(saturate))


def _refuse_specials(source: View, dtype: str, allows_infinity: bool, argument: str) -> None:
    fmt, patterns = FORMATS[source.dtype], borrow(source).view(f"u{source.itemsize}")
    patterns = patterns.transpose(memory_order(patterns.strides))
    for box, _ in pieces(patterns.shape, START, _PIECE):
        piece = patterns[box]
        largest = int((piece & (fmt.sign_bit - 1)).max())
        if np.any(fmt.is_nan(largest) if fmt.has_negative_zero else fmt.is_nan(piece)):
            raise ValueError(f"{argument} holds a NaN, and {dtype} has none")
        if largest > fmt.top and not allows_infinity:
            raise ValueError(
                f"{argument} holds an infinity, and {dtype} has none: cast it with saturate=True to get "
                f"{FORMATS[dtype].largest}"
            )


def _as_tensor(x: Array) -> Array:
    """torch lacks the dtypes of under 8 bits, which bfloat16 holds exactly."""
    return to_torch(cast(x) if dtypes.name_of(x.dtype) in _WITHOUT_NAN else x)


def _empty_like(x: Array, dtype: DTypeLike | None, keeps_order: bool) -> Array:
    """Reading in the order of memory is much faster, but random words come in row-major order."""
    name = "bfloat16" if dtype is None else dtypes.checked(dtype, dtypes.FLOATS)
    if is_dtensor(x):
        return import_torch().empty_like(x, dtype=dtypes.torch_dtype(name))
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
