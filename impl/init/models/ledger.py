"""Which named tensor a write reaches, and how much of each has been written.

Tensors are found by storage and byte range: `.data` has no base, and flat buffers share one storage.
"""

import weakref
from dataclasses import dataclass, field
from typing import Any

import torch

from impl.arrays.kinds import is_dtensor
from impl.arrays.sharding import local_tensor
from impl.init.models.extents import Extent
from impl.init.models.shard_views import ShardView
from impl.init.models.tree import Slot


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


class _ByIdentity:
    """A mapping that does not keep its keys alive. torch's makes a weak reference at each look-up."""

    def __init__(self) -> None:
        self._items: dict[int, tuple[weakref.ref[Any], Any]] = {}

    def get(self, key: Any, default: Any = None) -> Any:
        item = self._items.get(id(key))
        return item[1] if item is not None and item[0]() is key else default

    def set(self, key: Any, value: Any) -> Any:
        self._items[id(key)] = weakref.ref(key), value
        return value


class Ledger:
    def __init__(self) -> None:
        # Weak, so that a tensor that is replaced, or a temporary, is freed as usual.
        self._entries, self._blank, self._shards = _ByIdentity(), _ByIdentity(), _ByIdentity()

    def enter(self, slot: Slot, is_new: bool = False) -> Entry:
        """The slot's entry, which it shares with any slot that holds the same elements."""
        tensor = slot.tensor
        storage, extent = _locate(tensor)
        entries = self._entries.get(storage) or self._entries.set(storage, [])
        for entry in entries:
            if entry.extent == extent:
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
        return self._reached(*_locate(tensor))

    def _reached(self, storage: Any, extent: Extent) -> list[Entry]:
        entries = [entry for entry in self._entries.get(storage, ()) if entry.extent.meets(extent)]
        if len(entries) > 1:
            entries.sort(key=lambda entry: (not entry.extent.spans(extent), entry.extent.nbytes))
        return entries

    def note_dtensor(self, dtensor: Any) -> None:
        self._shards.set(dtensor.untyped_storage(), weakref.ref(_locate(dtensor)[0]))

    def lost_an_assignment(self, tensor: Any) -> bool:
        """`dtensor.data = other` takes over the other's empty wrapper, and not its shard."""
        shard = self._shards.get(tensor.untyped_storage()) if is_dtensor(tensor) else None
        return shard is not None and shard() is not _locate(tensor)[0]

    def note_allocated(self, tensor: Any) -> None:
        self._blank.set(_locate(tensor)[0], [])

    def note_overwritten(self, tensor: Any) -> None:
        storage, extent = _locate(tensor)
        global_extent = (
            _global_extent(tensor) if is_dtensor(tensor) or isinstance(tensor, ShardView) else None
        )
        if (parts := self._blank.get(storage)) is not None:
            parts.append((extent, global_extent))
        for entry in self._reached(storage, extent):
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
    return Extent.of(tensor.twin) if isinstance(tensor, ShardView) else Extent.of(tensor, offset=0)


def _locate(tensor: Any) -> tuple[Any, Extent]:
    if isinstance(tensor, ShardView):
        tensor = tensor.whole
    if is_dtensor(tensor):
        tensor = local_tensor(tensor)
    return tensor.untyped_storage() if tensor.layout is torch.strided else tensor, Extent.of(tensor)
