"""What a call writes: a checked `out`, or a new array or tensor."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from impl import allocation, arguments, backends, dtypes
from impl.interop import Array, import_torch, in_fake_mode, is_sharded, is_tensor
from impl.layout import START, Place, View, overlaps_itself
from impl.maps import Program
from impl.scope import current

_INDICES = 2**64


class InPlaceError(ValueError, RuntimeError):
    """A tensor that torch's own in-place functions would refuse too, with a `RuntimeError`."""


class Target:
    """`result` is what the caller gets; `view` is the memory that this process holds of it."""

    __slots__ = ("backend", "dtype", "is_new", "place", "result", "view")

    def __init__(self, result: Array, dtype: str, offset: Any = 0, is_new: bool = False) -> None:
        self.result, self.dtype, self.is_new = result, dtype, is_new
        local, self.place = result, START
        if not is_new and is_sharded(result):
            from impl.sharding import local_part

            local, self.place = local_part(result)
        if type(offset) is not int or offset:
            first = arguments.integer("offset", offset, 0, _INDICES - math.prod(result.shape))
            self.place = Place(self.place.first + first, self.place.strides)
        self.backend = backends.name_for(local)
        self.view = View(local, self.backend in ("cpu", "cuda"))
        if current.scope is not None:
            current.scope.admit(self)

    def fill(self, program: Program, stream: tuple[int, int] = (0, 0), source: View | None = None) -> Array:
        if self.backend and self.view.size:
            backends.load(self.backend).fill(self.view, program, stream, self.place, source)
        return self.written()

    def written(self) -> Array:
        """Tell autograd of the write, as torch's in-place functions do, and give the result."""
        if not self.is_new and not isinstance(self.result, np.ndarray):
            import_torch().autograd.graph.increment_version(self.result)
        return self.result


def resolve(
    shape: Any,
    dtype: Any,
    device: Any,
    out: Any,
    offset: Any = 0,
    allowed: Collection[str] = dtypes.FLOATS,
    default: str = "bfloat16",
) -> Target:
    """The target that a sampler's shared keywords describe."""
    name = None if dtype is None else dtypes.checked(dtype, allowed)
    if out is not None:
        target = existing(out, allowed, offset)
        if shape is not None and arguments.shape_of(shape) != out.shape:
            raise ValueError(f"shape={shape!r} conflicts with out, whose shape is {tuple(out.shape)}")
        if name is not None and name != target.dtype:
            raise ValueError(f"dtype={dtype!r} conflicts with out, whose dtype is {target.dtype}")
        if device is not None and not _lies_on(out, allocation.checked_device(device)):
            raise ValueError(f"device={device!r} conflicts with out, whose device is {out.device}")
        return target
    if shape is None:
        raise TypeError("shape is required unless out is given; got shape=None")
    name, sizes = name or default, arguments.shape_of(shape)
    if device is not None:
        result = allocation.empty_tensor(sizes, name, allocation.checked_device(device))
    elif dtype is not None and dtypes.is_torch_dtype(dtype):
        result = allocation.empty_tensor(sizes, name, None)
    else:
        result = np.empty(sizes, dtypes.NUMPY_DTYPES[name])
    return Target(result, name, offset, is_new=True)


def existing(
    out: Any, allowed: Collection[str], offset: Any = 0, argument: str = "out", no_grad: bool = False
) -> Target:
    """An array or tensor of the caller's, once it is known to be safe to write."""
    if isinstance(out, np.ndarray):
        if not out.flags.writeable:
            raise ValueError(f"{argument} must be writable; got a read-only array of shape {out.shape}")
        if not out.dtype.isnative:
            raise TypeError(f"{argument} must have this machine's byte order; got dtype {out.dtype.str}")
    elif is_tensor(out):
        _check_tensor(out, argument, no_grad)
    else:
        raise TypeError(f"{argument} must be a NumPy array or a torch tensor; got {type(out).__name__}")
    if (name := dtypes.name_of(out.dtype)) not in allowed:
        dtypes.checked(out.dtype, allowed, f"the dtype of {argument}")
    target = Target(out, name, offset)
    view = target.view
    if view.strides is not None and overlaps_itself(view):
        raise InPlaceError(
            f"{argument} must not overlap itself; got shape {tuple(view.shape)}, byte strides {view.strides}"
        )
    if target.backend in ("cpu", "cuda"):
        check_storage(view, argument)
    return target


def check_storage(view: View, argument: str) -> None:
    """FSDP and offloading free a tensor's storage and keep its shape."""
    if view.size and not isinstance(view.array, np.ndarray):
        storage = view.array.untyped_storage()
        if view.extent()[1] > storage.data_ptr() + storage.nbytes():
            raise ValueError(
                f"{argument} has shape {tuple(view.shape)} but its storage holds {storage.nbytes()} bytes"
            )


def _check_tensor(tensor: Any, argument: str, no_grad: bool) -> None:
    torch = import_torch()
    if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_neg():
        raise TypeError(f"{argument} must be a plain dense tensor; got a sparse, nested or negated view")
    if not no_grad and tensor.requires_grad and torch.is_grad_enabled():
        raise InPlaceError(f"{argument} requires grad: write it under torch.no_grad(), or with impl.init")
    if tensor.is_inference() and not torch.is_inference_mode_enabled():
        raise InPlaceError(f"{argument} is an inference tensor: write it under torch.inference_mode()")
    if in_fake_mode() and not backends.is_hollow(tensor):
        # The mode would drop any part of the write that torch's operators make, and keep the rest.
        raise ValueError(f"{argument} is a real tensor inside FakeTensorMode: fill it outside the mode")


def _lies_on(out: Array, device: Any) -> bool:
    if isinstance(out, np.ndarray):
        return device.type == "cpu"
    return device.type == out.device.type and device.index in (None, out.device.index or 0)
