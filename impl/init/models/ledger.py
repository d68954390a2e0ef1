"""Which named tensor a write reaches, and how much of each has been written.

Tensors are found by storage and byte range: `.data` has no base, and flat buffers share one storage.
"""

import weakref
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from impl.init.models.extents import Extent
from impl.init.models.shard_views import ShardView
from impl.init.models.tree import Slot
from impl.interop import is_dtensor
from impl.sharding import local_tensor


@dataclass(eq=False)
class Entry:
    name: str
    extent: Extent
    global_extent: Extent | None
    """For a DTensor, its elements over all ranks. Its `parts` are parts of that."""
    kept: bool = False
    whole: bool = False
    parts: set[Extent] = field(default_factory=set)

    def is_written(self) -> bool:
        return self.whole or (self.global_extent or self.extent).is_covered_by(self.parts)


class Ledger:
    def __init__(self) -> None:
        # Weak, so that a tensor that is replaced, or a temporary, is freed as usual.
        self._entries = WeakIdKeyDictionary()
        self._blank = WeakIdKeyDictionary()
        self._shards = WeakIdKeyDictionary()

    def enter(self, slot: Slot, is_new: bool = False) -> Entry:
        """The slot's entry, which it shares with any slot that holds the same elements."""
        tensor = slot.tensor
        storage, extent = _locate(tensor)
        entries = self._entries.setdefault(storage, [])
        if entry := next((entry for entry in entries if entry.extent == extent), None):
            return entry
        entry = Entry(slot.name, extent, _global_extent(tensor) if is_dtensor(tensor) else None)
        if is_new:
            # It is as written as the memory that it was made from.
            parts = self._blank.get(storage)
            entry.whole = parts is None and all(e.is_written() for e in entries if e.extent.meets(extent))
            for part in parts or ():
                _mark(entry, *part)
        entries.append(entry)
        return entry

    def reached_by(self, tensor: Any) -> list[Entry]:
        """The entries that a write to `tensor` changes, the one that it best belongs to first."""
        storage, extent = _locate(tensor)
        entries = [entry for entry in self._entries.get(storage, ()) if entry.extent.meets(extent)]
        return sorted(entries, key=lambda entry: (not entry.extent.spans(extent), entry.extent.nbytes))

    def note_dtensor(self, dtensor: Any) -> None:
        self._shards[dtensor.untyped_storage()] = weakref.ref(_locate(dtensor)[0])

    def lost_an_assignment(self, tensor: Any) -> bool:
        """`dtensor.data = other` takes over the other's empty wrapper, and not its shard."""
        shard = self._shards.get(tensor.untyped_storage()) if is_dtensor(tensor) else None
        return shard is not None and shard() is not _locate(tensor)[0]

    def note_allocated(self, tensor: Any) -> None:
        self._blank[_locate(tensor)[0]] = []

    def note_overwritten(self, tensor: Any) -> None:
        storage, extent = _locate(tensor)
        global_extent = (
            _global_extent(tensor) if is_dtensor(tensor) or isinstance(tensor, ShardView) else None
        )
        if storage in self._blank:
            self._blank[storage].append((extent, global_extent))
        for entry in self.reached_by(tensor):
            _mark(entry, extent, global_extent)


def _mark(entry: Entry, extent: Extent, global_extent: Extent | None) -> None:
    if entry.global_extent is None or global_extent is None:
        entry.whole |= extent.covers(entry.extent)
        part = extent if entry.global_extent is None else None
    else:
        entry.whole |= global_extent.covers(entry.global_extent)
        part = global_extent
    if part is not None and not entry.whole:
        entry.parts.add(part)


def _global_extent(tensor: Any) -> Extent:
    return Extent.of(tensor.twin) if isinstance(tensor, ShardView) else Extent.of(tensor)._replace(offset=0)


def _locate(tensor: Any) -> tuple[Any, Extent]:
    if isinstance(tensor, ShardView):
        tensor = tensor.whole
    if is_dtensor(tensor):
        tensor = local_tensor(tensor)
    return tensor.untyped_storage() if tensor.layout is torch.strided else tensor, Extent.of(tensor)
