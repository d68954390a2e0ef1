"""Giving meta tensors memory, in place."""

import weakref
from collections.abc import Iterable

import torch
from torch import Tensor

from impl.arrays.allocation import empty_tensor
from impl.arrays.kinds import is_dtensor, is_plain_tensor
from impl.arrays.sharding import local_tensor
from impl.init.models.block import Undo
from impl.init.models.layouts import Layout
from impl.init.models.torch_private import become
from impl.init.models.tree import Slot

# Tensors that share a meta storage go on sharing, even if they are allocated at different times.
_allocated: weakref.WeakKeyDictionary[torch.UntypedStorage, weakref.ref[torch.UntypedStorage]]
_allocated = weakref.WeakKeyDictionary()


def held_by(tensor: Tensor) -> Tensor:
    """The elements that this process holds."""
    return local_tensor(tensor) if is_dtensor(tensor) else tensor


def allocate(slots: Iterable[Slot], device: torch.device | None, undo: Undo) -> None:
    if device is None:
        return
    for slot, tensor in [(slot, slot.tensor) for slot in slots]:
        if tensor.is_meta:
            undo.add(_return_to_meta, slot, tensor, tensor.detach())
            become(tensor, blank_like(tensor, device))
        _hold(slot, tensor)


def _hold(slot: Slot, tensor: Tensor) -> None:
    """A scripted module holds its tensors in C++, which does not follow the Python object."""
    if slot.tensor is not tensor:
        slot.table[slot.key] = tensor


def blank_like(tensor: Tensor, device: torch.device) -> Tensor:
    if not (is_plain_tensor(tensor) or is_dtensor(tensor)):
        raise TypeError(f"device= cannot allocate a {type(tensor).__name__}: call model.to_empty(device=...)")
    local = held_by(tensor)
    storage = memory_for(local)
    if storage is None or storage.device != torch.empty(0, device=device).device:
        storage = empty_tensor((local.untyped_storage().nbytes(),), "uint8", device).untyped_storage()
        _allocated[local.untyped_storage()] = weakref.ref(storage)
    blank = Layout.of(local).over(storage)
    if not is_dtensor(tensor):
        return blank
    mesh, placements = tensor.device_mesh, tensor.placements
    if mesh.device_type != device.type:
        raise ValueError(
            f"device={str(device)!r} conflicts with the model's mesh, which is on {mesh.device_type}"
        )
    return tensor.from_local(blank, mesh, placements, shape=tensor.shape, stride=tensor.stride())


def memory_for(meta_tensor: Tensor) -> torch.UntypedStorage | None:
    """The memory that an alias of it has been given."""
    found = _allocated.get(meta_tensor.untyped_storage())
    return None if found is None else found()


def _return_to_meta(slot: Slot, tensor: Tensor, original: Tensor) -> None:
    become(tensor, original)
    if not slot.tensor.is_meta:
        _hold(slot, tensor)
