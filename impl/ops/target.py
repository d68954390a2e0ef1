"""What a call writes, and the one place that decides whether it is safe to."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from impl.arrays import allocation, sharding
from impl.arrays.convert import as_array, copy_of
from impl.arrays.kinds import is_dtensor, is_meta_or_fake, is_sharded, is_tensor
from impl.arrays.view import View, describe
from impl.backends.protocol import Backend, CpuProgram
from impl.backends.selection import backend_for
from impl.core import arguments, dtypes
from impl.core.layout import START, StreamIndexing, overlaps_itself
from impl.core.torch_compat import in_fake_mode, is_gathered_by_fsdp, note_write
from impl.core.torch_import import import_torch
from impl.core.types import Array, DeviceLike, DTypeLike, ShapeLike, Stream, Tensor, TorchDevice
from impl.maps import Program
from impl.rng.scope import current

STREAM_LENGTH = 2**64
NO_STREAM = (0, 0)


class InPlaceError(ValueError, RuntimeError):
    """A tensor that torch's own in-place functions would refuse too, with a `RuntimeError`."""


class Target(NamedTuple):
    result: Array
    """What the caller gets."""
    view: View
    """The memory that this process holds of it."""
    box: tuple[slice, ...] | None
    """For a shard, the indices of `result` that `view` holds."""
    indexing: StreamIndexing
    backend: Backend | None
    """None where there is nothing to write: no elements, a meta tensor, or one that `initialize` keeps."""
    is_tracked: bool
    """Whether autograd may have saved it: a tensor that the caller already had."""

    def fill(
        self, program: Program | CpuProgram, stream: Stream = NO_STREAM, inputs: Sequence[View] = ()
    ) -> Array:
        if self.backend:
            self.backend.fill(program, stream, self.indexing, (self.view,), inputs)
        return self.written()

    def written(self) -> Array:
        if self.is_tracked:
            note_write(self.result)  # type: ignore[arg-type]
        return self.result

    def input_from(self, x: Array, argument: str = "x") -> View:
        """The part of `x` that this process holds, copied if writing the target could disturb it."""
        view = describe(local := as_array(x.to_local() if is_dtensor(x) else x, argument), argument)
        if view.address and view.may_overlap(self.view):
            return describe(copy_of(local))
        return view


def resolve(
    shape: ShapeLike | None,
    dtype: DTypeLike | None,
    device: DeviceLike | None,
    out: Array | None,
    offset: int = 0,
    allowed: Collection[str] = dtypes.FLOATS,
    default: str = "bfloat16",
) -> Target:
    """The target that a sampler's shared keywords describe."""
    name = None if dtype is None else dtypes.checked(dtype, allowed)
    place = None if device is None else allocation.checked_device(device)
    if out is None:
        if shape is None:
            raise TypeError("shape is required unless out is given; got shape=None")
        sizes = arguments.shape_of(shape)
        if place is None and not dtypes.is_torch_dtype(dtype):
            return _target(allocation.empty_array(sizes, name or default), offset)
        return _target(allocation.empty_tensor(sizes, name or default, place), offset)
    target = target_of(out, allowed, offset)
    if shape is not None and arguments.shape_of(shape) != out.shape:
        raise ValueError(f"shape={shape!r} conflicts with out, whose shape is {tuple(out.shape)}")
    if name is not None and name != target.view.dtype:
        raise ValueError(f"dtype={dtype!r} conflicts with out, whose dtype is {target.view.dtype}")
    if place is not None and not _lies_on(out, place):
        raise ValueError(f"device={device!r} conflicts with out, whose device is {out.device}")
    return target


def target_of(
    result: Array, allowed: Collection[str], offset: int = 0, argument: str = "out", no_grad: bool = False
) -> Target:
    """The target for an array or a tensor, once it is known to be safe to write."""
    if isinstance(result, np.ndarray):
        _check_array(result, argument)
        target = _target(result, offset, argument)
    elif is_tensor(result):
        _check_tensor(result, argument, no_grad)
        target = _target(result, offset, argument, True)
    else:
        raise TypeError(f"{argument} must be a NumPy array or a torch tensor; got {type(result).__name__}")
    if target.view.dtype not in allowed:
        dtypes.checked(result.dtype, allowed, f"the dtype of {argument}")
    return target


def _target(result: Array, offset: int, argument: str = "out", is_tracked: bool = False) -> Target:
    local, box, indexing = result, None, START
    if is_tracked and is_sharded(result):
        local, held = sharding.local_part(result)  # type: ignore[arg-type]
        box = sharding.slices_of(held)
        indexing = getattr(result, "stream_indexing", None) or sharding.indexing_of(held, result.shape)
    view = describe(local, argument)
    if view.strides is not None and view.size and overlaps_itself(view.shape, view.strides, view.itemsize):
        layout = f"shape {tuple(view.shape)}, byte strides {view.strides}"
        raise InPlaceError(f"{argument} must not overlap itself; got {layout}")
    if type(offset) is not int or offset:
        first = arguments.integer("offset", offset, 0, STREAM_LENGTH - math.prod(result.shape))
        indexing = indexing._replace(first=indexing.first + first)
    is_admitted = (scope := current.scope) is None or scope.admits(result)
    backend = backend_for(view) if is_admitted and view.size and view.location != "nowhere" else None
    return tuple.__new__(Target, (result, view, box, indexing, backend, is_tracked))


def _check_array(array: np.ndarray, argument: str) -> None:
    if not array.flags.writeable:
        raise ValueError(f"{argument} must be writable; got a read-only array of shape {array.shape}")
    if not array.dtype.isnative:
        raise TypeError(f"{argument} must have this machine's byte order; got dtype {array.dtype.str}")


def _check_tensor(tensor: Tensor, argument: str, no_grad: bool) -> None:
    torch = import_torch()
    if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_neg():
        raise TypeError(f"{argument} must be a plain dense tensor; got a sparse, nested or negated view")
    if not no_grad and tensor.requires_grad and torch.is_grad_enabled():
        raise InPlaceError(f"{argument} requires grad: write it under torch.no_grad(), or with impl.init")
    if tensor.is_inference() and not torch.is_inference_mode_enabled():
        raise InPlaceError(f"{argument} is an inference tensor: write it under torch.inference_mode()")
    refuse_gathered_copy(tensor, argument)
    if in_fake_mode() and not is_meta_or_fake(tensor):
        # The mode would drop any part of the write that torch's operators make, and keep the rest.
        raise ValueError(f"{argument} is a real tensor inside FakeTensorMode: fill it outside the mode")


def refuse_gathered_copy(tensor: Tensor, argument: str) -> None:
    if is_gathered_by_fsdp(tensor):
        raise ValueError(
            f"{argument} is FSDP's gathered copy of a parameter, so a write would be lost: "
            "call model.reshard(), and fill the parameter that the model then shows"
        )


def _lies_on(out: Array, device: TorchDevice) -> bool:
    if isinstance(out, np.ndarray):
        return device.type == "cpu"
    return device.type == out.device.type and device.index in (None, out.device.index or 0)
