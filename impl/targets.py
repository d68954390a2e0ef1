"""What a call writes: a checked `out`, or a new array or tensor."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from impl import allocation, arguments, backends, dtypes, ordinary
from impl.interop import Array, import_torch, in_fake_mode, is_sharded, is_tensor
from impl.layout import DTYPE, START, Memory, Place, View, overlaps_itself
from impl.maps import Program
from impl.scope import current

_INDICES = 2**64


class InPlaceError(ValueError, RuntimeError):
    """A tensor that torch's own in-place functions would refuse too, with a `RuntimeError`."""


class Target(View):
    """`result` is what the caller gets, and the view is the memory that this process holds of it."""

    __slots__ = ("backend", "note_writes", "place", "result")

    def __init__(self, result: Array, dtype: str, is_new: bool = False) -> None:
        self.result, self.dtype = result, dtype
        local, self.place = result, START
        if not is_new and is_sharded(result):
            from impl.sharding import local_part

            local, self.place = local_part(result)
        self.backend = backends.name_for(local)
        super().__init__(local, self.backend in ("cpu", "cuda"))
        is_known_to_autograd = not is_new and not isinstance(result, np.ndarray)
        self.note_writes = import_torch().autograd.graph.increment_version if is_known_to_autograd else None

    def begin(self, offset: Any = 0) -> "Target":
        """Move it along the stream, and show it to the running scope."""
        if type(offset) is not int or offset:
            first = arguments.integer("offset", offset, 0, _INDICES - math.prod(self.result.shape))
            self.place = Place(self.place.first + first, self.place.strides)
        if current.scope is not None:
            current.scope.admit(self)
        return self

    def fill(self, program: Program, stream: tuple[int, int] = (0, 0), source: View | None = None) -> Array:
        if self.backend and self.size:
            backends.load(self.backend).fill(self, program, stream, self.place, source)
        return self.result if self.note_writes is None else self.written()

    def written(self) -> Array:
        """Tell autograd of the write, as torch's in-place functions do, and give the result."""
        if self.note_writes is not None:
            self.note_writes((self.result,))
        return self.result


class OrdinaryTarget(Target):
    """One that `ordinary` has accepted or allocated. It has begun."""

    __slots__ = ()

    def __init__(self, memory: Memory, note_writes: Any, offset: Any = 0) -> None:
        self.array, self.dtype, self.itemsize, self.address, self.size, self.strides = memory
        self.result, self.place = self.array, START
        self.backend, self.note_writes = "cpu", note_writes
        if type(offset) is not int or offset or current.scope is not None:
            self.begin(offset)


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
        device = allocation.checked_device(device)
    elif dtype is None or not dtypes.is_torch_dtype(dtype):
        return OrdinaryTarget(ordinary.new_array(sizes, name), None, offset)
    if memory := ordinary.new_tensor(sizes, name, device):
        return OrdinaryTarget(memory, None, offset)
    return Target(allocation.empty_tensor(sizes, name, device), name, is_new=True).begin(offset)


def existing(
    out: Any, allowed: Collection[str], offset: Any = 0, argument: str = "out", access: int = ordinary.WRITE
) -> Target:
    """An array or tensor of the caller's, once it is known to be safe to write."""
    target: Target
    if (memory := ordinary.memory_of(out, access)) and memory[DTYPE] in allowed:
        target = OrdinaryTarget(memory, None if type(out) is np.ndarray else ordinary.note_writes, offset)
    else:
        target = _examined(out, allowed, argument, access == ordinary.WRITE_WITHOUT_GRAD).begin(offset)
    if target.strides is not None and overlaps_itself(target):
        layout = f"shape {tuple(target.shape)}, byte strides {target.strides}"
        raise InPlaceError(f"{argument} must not overlap itself; got {layout}")
    return target


def _examined(out: Any, allowed: Collection[str], argument: str, no_grad: bool) -> Target:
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
    target = Target(out, name)
    if target.backend in ("cpu", "cuda"):
        check_storage(target, argument)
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
