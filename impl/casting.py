"""Changing a dtype with one rounding."""

from typing import Any

import numpy as np

from impl import allocation, backends, dtypes, ordinary, shortcuts, targets
from impl.interop import Array, eager, import_torch, is_dtensor, is_sharded, is_tensor
from impl.layout import KnownView, View
from impl.maps.casts import rounding_program
from impl.maps.rounding import MODES, NEAREST, STOCHASTIC
from impl.reals import as_numbers, in_a_standard_dtype
from impl.seeding import Operator, take_stream
from impl.targets import OrdinaryTarget, Target
from impl.views import as_array, to_torch

Seeding = tuple[Any, Any]
"""A call's seed and generator."""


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
    if rounding is not NEAREST and (not isinstance(rounding, str) or rounding not in MODES):
        raise ValueError(f"rounding must be one of {', '.join(MODES)}; got {rounding!r}")
    is_random = rounding == STOCHASTIC
    if not is_random and (seed is not None or generator is not None):
        raise ValueError(f"seed and generator need rounding='stochastic'; got rounding={rounding!r}")
    if not is_random and type(offset) is int and not offset:
        if out is None:
            if (result := shortcuts.rounded(x, dtype, rounding)) is not None:
                return result
        elif dtype is None and shortcuts.round_into(out, x, rounding, ordinary.WRITE):
            return out
    if memory := ordinary.memory_of(x, ordinary.READ):
        known = KnownView(memory)
    else:
        known, wanted = None, getattr(out, "dtype", dtype)
        x = in_a_standard_dtype(as_numbers(x, wanted, rounding), wanted, rounding)
    if out is None:
        return _to_new(x, known, dtype, rounding, offset, (seed, generator))
    return _into(targets.resolve(None, dtype, None, out, offset), x, known, rounding, (seed, generator))


def _to_new(x: Array, known: View | None, dtype: Any, rounding: str, offset: Any, seeding: Seeding) -> Array:
    """`known` is the view of `x`, if that is ordinary."""
    name = "bfloat16" if dtype is None else dtypes.checked(dtype, dtypes.FLOATS)
    if isinstance(x, np.ndarray) and dtypes.is_torch_dtype(dtype):
        x, known = to_torch(x), None
    if rounding != STOCHASTIC and (order := _memory_order(x)):
        return _permuted(cast(_permuted(x, order), name, rounding), np.argsort(order).tolist())
    if known and (new := ordinary.new_like(x, x.shape, name)):
        return _round(OrdinaryTarget(new, None, offset), known, rounding, seeding)
    target = _new_target(x, name).begin(offset)
    return _round(target, _source(x, target), rounding, seeding)


def _into(target: Target, x: Array, known: View | None, rounding: str, seeding: Seeding) -> Array:
    out = target.result
    if x.shape != out.shape:
        raise ValueError(f"out must have the shape of x, {tuple(x.shape)}; got {tuple(out.shape)}")
    if known and target.backend == "cpu" and type(x) is type(out) and not known.meets(target):
        return _round(target, known, rounding, seeding)
    _check_alike(x, out)
    if target.backend != "cpu" and rounding != STOCHASTIC and (order := _memory_order(out)):
        cast(_permuted(x, order), None, rounding, out=_permuted(out, order))
        return out
    return _round(target, _source(x, target), rounding, seeding)


def _round(target: Target, source: View, rounding: str, seeding: Seeding) -> Array:
    rounder = rounding_program(source.dtype, target.dtype, rounding)
    if rounding != STOCHASTIC:
        return target.fill(rounder, (0, 0), source)
    return target.fill(rounder, take_stream(Operator.STOCHASTIC_ROUNDING, *seeding, target.result), source)


def _memory_order(x: Array) -> list[int] | None:
    """The axes from the widest stride down, if they are not in that order. Reading so is much faster."""
    if is_dtensor(x) or (x.flags.c_contiguous if isinstance(x, np.ndarray) else x.is_contiguous()):
        return None
    strides = x.strides if isinstance(x, np.ndarray) else x.stride()
    order = sorted(range(x.ndim), key=lambda axis: -abs(strides[axis]))
    return None if order == sorted(order) or 0 in strides else order


def _permuted(x: Array, order: list[int]) -> Array:
    return x.transpose(order) if isinstance(x, np.ndarray) else x.permute(order)


def _new_target(x: Array, dtype: str) -> Target:
    if is_dtensor(x):
        torch = import_torch()
        return Target(torch.empty_like(x, dtype=getattr(torch, dtype)), dtype)
    return Target(allocation.empty_like(x, x.shape, dtype), dtype, is_new=True)


def _check_alike(x: Array, out: Array) -> None:
    if is_tensor(x) != is_tensor(out) or x.device != out.device:
        raise ValueError(f"out must be of x's library and device ({type(x).__name__} on {x.device})")
    if is_dtensor(x) != is_sharded(out) or (
        is_dtensor(x) and (x.device_mesh, x.placements) != (out.device_mesh, out.placements)
    ):
        raise ValueError("x and out must be DTensors with the same mesh and placements")


def _source(x: Array, target: Target) -> View:
    """Values that writing the target cannot disturb. The CUDA kernels need them contiguous."""
    x = as_array(x.to_local() if is_dtensor(x) else x)
    if target.backend not in ("cpu", "cuda"):
        source = View(x, addressable=False)
    elif backends.name_for(x) != target.backend:
        raise TypeError(f"x must be a plain tensor; got {type(x).__name__}")
    else:
        targets.check_storage(source := View(x), "x")
        if (source.strides and target.backend == "cuda") or source.meets(target):
            is_array = isinstance(x, np.ndarray)
            source = View(x.copy() if is_array else x.clone(memory_format=import_torch().contiguous_format))
    source.dtype = dtypes.name_of(x.dtype)
    return source
