"""The input of a sampler that copies elements without reading them."""

from __future__ import annotations

import math

from impl.arrays import allocation
from impl.arrays.convert import as_array, copy_of, cut, reinterpret, signed_bits
from impl.arrays.kinds import has_derivative, is_tensor, refuse_dtensor
from impl.arrays.view import describe
from impl.core import dtypes
from impl.core.types import Array, ArrayLike, DeviceLike, DTypeLike, Sizes
from impl.ops.convert import to_torch
from impl.ops.target import InPlaceError, Target, resolve

# torch has no gather for the wide unsigned types or the 8-bit floats.
_INDEXABLE = {*dtypes.SEARCHABLE} - {"uint16", "uint32", "uint64"} | {"complex64", "complex128"}
_SUSPECT_BYTES = 1 << 32


class Source:
    """`values` is `x` in a form that its library can index, and `deliver` turns a result back."""

    def __init__(
        self, x: ArrayLike, dtype: DTypeLike | None, device: DeviceLike | None, out: Array | None
    ) -> None:
        refuse_dtensor("x", x)
        if dtype is not None or device is not None:
            x = _as_named(x, dtype, device, out)
        self.values = as_array(x)
        if is_tensor(x) and x.is_quantized:
            raise TypeError(f"x must not be a quantized tensor; got dtype {x.dtype}")
        self.view = describe(self.values)
        self.is_blank = self.view.location == "nowhere" or not self.view.size
        if has_derivative(x):
            self.values = x
        elif is_tensor(self.values) and self.view.dtype not in _INDEXABLE:
            self.values = signed_bits(self.values.resolve_conj())

    def target(self, out: Array | None, shape: Sizes) -> Target | None:
        if out is None:
            return None
        refuse_dtensor("out", out)
        x, target = self.view.array, resolve(shape, None, None, out, allowed=dtypes.REALS)
        if is_tensor(out) != is_tensor(x) or (out.dtype, out.device) != (x.dtype, x.device):
            raise ValueError(
                f"out must match x, a {type(x).__name__} of {x.dtype} on {x.device}; "
                f"got a {type(out).__name__} of {out.dtype} on {out.device}"
            )
        if getattr(self.values, "requires_grad", False) and has_derivative(self.values):
            raise InPlaceError("x requires grad, which out cannot carry: leave out unset")
        return target

    def check_room(self, shape: Sizes) -> None:
        """A broadcast view can be too large to copy. Find that out before a generator has advanced."""
        if not self.is_blank and math.prod(shape) * self.view.itemsize >= _SUSPECT_BYTES:
            allocation.empty_like(self.view.array, (*shape, self.view.itemsize), "uint8")

    def blank(self, shape: Sizes) -> Array:
        """The result where there is nothing to choose. It too keeps the autograd history."""
        return copy_of(cut(self.values, map(slice, shape)))

    def deliver(self, result: Array, target: Target | None) -> Array:
        if result.dtype != self.view.array.dtype:
            result = reinterpret(result, self.view.dtype)
        if target is None:
            return result
        target.result[...] = result  # type: ignore[assignment]
        return target.result


def _as_named(
    x: ArrayLike, dtype: DTypeLike | None, device: DeviceLike | None, out: Array | None
) -> ArrayLike:
    """`x` in the library and on the device that the shared keywords name. Its values never change."""
    values = as_array(x)
    if dtype is not None and dtypes.checked(dtype, dtypes.REALS) != dtypes.name_of(values.dtype):
        raise ValueError(f"dtype={dtype!r} conflicts with x, whose dtype is {values.dtype}: cast x first")
    if out is not None:
        resolve(None, dtype, device, out, allowed=dtypes.REALS)
        return x
    if device is not None:
        return to_torch(x).to(allocation.checked_device(device))
    return to_torch(x) if dtypes.is_torch_dtype(dtype) else x
