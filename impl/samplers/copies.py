"""The input of a sampler that copies elements without reading them."""

from typing import Any

import numpy as np

from impl import backends, dtypes, targets, views
from impl.interop import Array, import_torch, is_tensor
from impl.layout import View
from impl.samplers import on_host
from impl.targets import Target


class Source:
    """`values` is `x` in the form that is easiest to index, and `deliver` turns a result back.

    A tensor that needs no gradient becomes integers, which every kernel takes; on the CPU, a NumPy array.
    """

    def __init__(self, x: Any) -> None:
        on_host.refuse_dtensor("x", x)
        self.x = self.values = views.as_array(x)
        self.shape = tuple(self.x.shape)
        backend = backends.name_for(self.x)
        self.is_hollow = backend is None or 0 in self.shape
        if not is_tensor(x):
            return
        if backend in ("cpu", "cuda"):
            targets.check_storage(View(self.x), "x")
        if x.requires_grad and import_torch().is_grad_enabled():
            self.values = x
        elif x.itemsize <= 8 and not self.is_hollow and not x.is_quantized:
            integers = views.reinterpret(self.x.resolve_conj(), f"int{8 * x.itemsize}")
            self.values = integers.numpy() if backend == "cpu" else integers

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

    def blank(self, shape: tuple[int, ...]) -> Array:
        """The result where there is nothing to choose. It too keeps the autograd history."""
        corner = self.values[(*map(slice, shape), ...)]
        return corner.copy() if isinstance(corner, np.ndarray) else corner.clone()

    def deliver(self, result: Array, target: Target | None) -> Array:
        if is_tensor(self.x):
            result = import_torch().from_numpy(result) if isinstance(result, np.ndarray) else result
            result = result if result.dtype == self.x.dtype else result.view(self.x.dtype)
        if target is None:
            return result
        target.result[...] = result
        return target.result
