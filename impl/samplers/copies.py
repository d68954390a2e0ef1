"""The input of a sampler that copies elements without reading them."""

import math
from typing import Any

import numpy as np

from impl import allocation, backends, dtypes, targets, views
from impl.interop import Array, import_torch, is_tensor
from impl.layout import View
from impl.samplers import on_host
from impl.targets import Target
from impl.views import signed_bits

# torch has no gather for the wide unsigned types or the 8-bit floats.
_INDEXABLE = {*dtypes.FLOATS, "int8", "int16", "int32", "int64", "uint8", "bool", "complex64", "complex128"}
_SUSPECT_BYTES = 1 << 32


class Source:
    """`values` is `x` in a form that its library can index, and `deliver` turns a result back."""

    def __init__(self, x: Any, dtype: Any, device: Any, out: Any) -> None:
        on_host.refuse_dtensor("x", x)
        if dtype is not None or device is not None:
            x = _as_named(x, dtype, device, out)
        self.x = self.values = views.as_array(x)
        self.shape = tuple(self.x.shape)
        backend = backends.name_for(self.x)
        self.is_hollow = backend is None or 0 in self.shape
        if not is_tensor(x):
            return
        if x.is_quantized:
            raise TypeError(f"x must not be a quantized tensor; got dtype {x.dtype}")
        if backend in ("cpu", "cuda"):
            targets.check_storage(View(self.x), "x")
        if x.requires_grad and import_torch().is_grad_enabled():
            self.values = x
        elif dtypes.name_of(x.dtype) not in _INDEXABLE:
            self.values = signed_bits(self.x.resolve_conj())

    def target(self, out: Any, shape: tuple[int, ...]) -> Target | None:
        if out is None:
            return None
        on_host.refuse_dtensor("out", out)
        target = targets.resolve(shape, None, None, out, allowed=dtypes.REALS)
        if is_tensor(out) != is_tensor(self.x) or (out.dtype, out.device) != (self.x.dtype, self.x.device):
            raise ValueError(
                f"out must match x, a {type(self.x).__name__} of {self.x.dtype} on {self.x.device}; "
                f"got a {type(out).__name__} of {out.dtype} on {out.device}"
            )
        if getattr(self.values, "requires_grad", False):
            raise targets.InPlaceError("x requires grad, which out cannot carry: leave out unset")
        return target

    def check_room(self, shape: tuple[int, ...]) -> None:
        """A broadcast view can be too large to copy. Find that out before a generator has advanced."""
        if not self.is_hollow and math.prod(shape) * self.x.itemsize >= _SUSPECT_BYTES:
            allocation.empty_like(self.x, (*shape, self.x.itemsize), "uint8")

    def blank(self, shape: tuple[int, ...]) -> Array:
        """The result where there is nothing to choose. It too keeps the autograd history."""
        corner = self.values[(*map(slice, shape), ...)]
        return corner.copy() if isinstance(corner, np.ndarray) else corner.clone()

    def deliver(self, result: Array, target: Target | None) -> Array:
        if result.dtype != self.x.dtype:
            result = result.view(self.x.dtype)
        if target is None:
            return result
        target.result[...] = result
        return target.result


def _as_named(x: Any, dtype: Any, device: Any, out: Any) -> Array:
    """`x` in the library and on the device that the shared keywords name. Its values never change."""
    values = views.as_array(x)
    if dtype is not None and dtypes.checked(dtype, dtypes.REALS) != dtypes.name_of(values.dtype):
        raise ValueError(f"dtype={dtype!r} conflicts with x, whose dtype is {values.dtype}: cast x first")
    if out is not None:
        targets.resolve(None, dtype, device, out, allowed=dtypes.REALS)
        return x
    if device is not None:
        return views.to_torch(x).to(allocation.checked_device(device))
    return views.to_torch(x) if dtypes.is_torch_dtype(dtype) else x
