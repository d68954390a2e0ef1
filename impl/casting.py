"""Changing a dtype with one rounding."""

import functools
from typing import Any

import numpy as np

from impl import allocation, backends, dtypes, targets
from impl.formats import FORMATS
from impl.interop import Array, eager, import_torch, is_dtensor, is_sharded, is_tensor
from impl.layout import View
from impl.maps import Map, Program, casts, program
from impl.maps.rounding import MODES, NEAREST, STOCHASTIC
from impl.seeding import Operator, take_stream
from impl.targets import Target
from impl.views import as_array, to_torch


@eager
def cast(
    x: Any,
    dtype: Any = None,
    rounding: str = "nearest",
    *,
    out: Array = None,
    seed: int | None = None,
    generator: Any = None,
    offset: int = 0,
) -> Array:
    """`x` in a float dtype (bfloat16 by default), rounded once from any float or integer type.

    "nearest" breaks ties to even and overflows to infinity. "toward_zero" keeps finite values finite.
    "stochastic" is unbiased up to the largest finite value and rounds as "nearest" does past it; it is
    seeded as the samplers are. NaN stays NaN. The result has no autograd history.
    """
    if not isinstance(rounding, str) or rounding not in MODES:
        raise ValueError(f"rounding must be one of {', '.join(MODES)}; got {rounding!r}")
    if rounding != STOCHASTIC and (seed is not None or generator is not None):
        raise ValueError(f"seed and generator need rounding='stochastic'; got rounding={rounding!r}")
    x = as_array(x)
    if (source_dtype := dtypes.name_of(x.dtype)) not in dtypes.NUMPY_DTYPES:
        x = _in_a_standard_dtype(x, getattr(out, "dtype", dtype), rounding)
        source_dtype = dtypes.name_of(x.dtype)
    if out is not None:
        target = targets.resolve(None, dtype, None, out, offset)
        _check_alike(x, out)
        if target.view.strides and rounding != STOCHASTIC and (order := _memory_order(out)):
            cast(_permuted(x, order), None, rounding, out=_permuted(out, order))
            return out
    else:
        name = "bfloat16" if dtype is None else dtypes.checked(dtype, dtypes.FLOATS)
        if isinstance(x, np.ndarray) and dtypes.is_torch_dtype(dtype):
            x = to_torch(x)
        if x.ndim > 1 and rounding != STOCHASTIC and (order := _memory_order(x)):
            return _permuted(cast(_permuted(x, order), name, rounding), np.argsort(order).tolist())
        target = _new_target(x, name, offset)
    source, rounder = _source(x, target), rounding_program(source_dtype, target.dtype, rounding)
    if rounding != STOCHASTIC:
        return target.fill(rounder, source=source)
    stream = take_stream(Operator.STOCHASTIC_ROUNDING, seed, generator, target.result)
    return target.fill(rounder, stream, source)


@functools.cache
def rounding_program(source: str, dtype: str, rounding: str) -> Program:
    fmt, numpy_dtype = FORMATS[dtype], dtypes.NUMPY_DTYPES[source]
    kind = f"{'i' if numpy_dtype.kind == 'i' else 'u'}{8 * numpy_dtype.itemsize}"
    function, options = (
        (casts.from_float, (FORMATS[source], fmt, rounding))
        if source in FORMATS
        else (casts.from_integer, (fmt, rounding))
    )
    return program(Map(function, options, fmt.width // 8, rounding == STOCHASTIC, kind))


def _in_a_standard_dtype(x: Array, wanted: Any, rounding: str) -> Array:
    if is_tensor(x):
        if x.is_floating_point():
            return x.float()
    elif x.dtype == np.longdouble:
        if wanted is None or dtypes.checked(wanted, dtypes.FLOATS) != "float64":
            return _rounded_to_odd(x)
        if rounding != NEAREST:
            raise ValueError(f"rounding must be 'nearest' from {x.dtype} to float64; got {rounding!r}")
        with np.errstate(over="ignore", under="ignore"):
            return x.astype(np.float64)
    elif np.can_cast(x.dtype, np.float32):  # The 8-bit and smaller types of ml_dtypes.
        return x.astype(np.float32)
    raise TypeError(f"x must hold floats or integers; got dtype {x.dtype}")


def _rounded_to_odd(x: np.ndarray) -> np.ndarray:
    """float64 values that any narrower format rounds as it would round `x`."""
    with np.errstate(over="ignore", under="ignore"):
        near = x.astype(np.float64)
    truncated = near.view(np.uint64) - (abs(near) > abs(x))
    return np.asarray(truncated | (near != x)).view(np.float64)


def _memory_order(x: Array) -> list[int] | None:
    """The axes from the widest stride down, if they are not in that order. Reading so is much faster."""
    if is_dtensor(x) or (x.flags.c_contiguous if isinstance(x, np.ndarray) else x.is_contiguous()):
        return None
    strides = x.strides if isinstance(x, np.ndarray) else x.stride()
    order = sorted(range(x.ndim), key=lambda axis: -abs(strides[axis]))
    return None if order == sorted(order) or 0 in strides else order


def _permuted(x: Array, order: list[int]) -> Array:
    return x.transpose(order) if isinstance(x, np.ndarray) else x.permute(order)


def _new_target(x: Array, dtype: str, offset: Any) -> Target:
    if is_dtensor(x):
        torch = import_torch()
        return Target(torch.empty_like(x, dtype=getattr(torch, dtype)), dtype, offset)
    return Target(allocation.empty_like(x, x.shape, dtype), dtype, offset, is_new=True)


def _check_alike(x: Array, out: Array) -> None:
    if x.shape != out.shape:
        raise ValueError(f"out must have the shape of x, {tuple(x.shape)}; got {tuple(out.shape)}")
    if is_tensor(x) != is_tensor(out) or x.device != out.device:
        raise ValueError(f"out must be of x's library and device ({type(x).__name__} on {x.device})")
    if is_dtensor(x) != is_sharded(out) or (
        is_dtensor(x) and (x.device_mesh, x.placements) != (out.device_mesh, out.placements)
    ):
        raise ValueError("x and out must be DTensors with the same mesh and placements")


def _source(x: Array, target: Target) -> View:
    """Values that writing the target cannot disturb. The CUDA kernels need them contiguous."""
    x = x.to_local() if is_dtensor(x) else x
    if target.backend not in ("cpu", "cuda"):
        return View(x, addressable=False)
    if backends.name_for(x) != target.backend:
        raise TypeError(f"x must be a plain tensor; got {type(x).__name__}")
    source = View(x)
    targets.check_storage(source, "x")
    if (source.strides is None or target.backend == "cpu") and (
        target.is_new or not source.meets(target.view)
    ):
        return source
    return View(
        x.copy() if isinstance(x, np.ndarray) else x.clone(memory_format=import_torch().contiguous_format)
    )
