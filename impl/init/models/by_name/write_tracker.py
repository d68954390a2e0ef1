"""Which named tensor a write reaches, and how much of each has been written.

Tensors are found by storage and byte range: `.data` has no base, and flat buffers share one storage.
"""

import weakref
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

from torch import Tensor, UntypedStorage, nn

from impl.arrays.kinds import is_dtensor
from impl.init.models.layouts import Layout
from impl.init.models.memory import held_by
from impl.init.models.regions import EMPTY, Region
from impl.init.models.shard_views import ShardView
from impl.init.models.torch_private import storage_behind
from impl.init.models.tree import Slot

_PLAIN = (nn.Parameter, Tensor)


class Place(NamedTuple):
    storage: UntypedStorage
    layout: Layout
    region: Region
    global_region: Region | None
    """For a DTensor or a view of one, its elements over all ranks."""

    @staticmethod
    def of(tensor: Tensor) -> "Place":
        global_region = None
        if type(tensor) in _PLAIN:
            pass
        elif isinstance(tensor, ShardView):
            global_region, tensor = Region.of(Layout.of(tensor.twin)), held_by(tensor.whole)
        elif is_dtensor(tensor):
            global_region, tensor = Region.of(Layout.of(tensor)._replace(offset=0)), held_by(tensor)
        layout = Layout.of(tensor)
        return tuple.__new__(Place, (storage_behind(tensor), layout, Region.of(layout), global_region))


@dataclass(eq=False, slots=True)
class Entry:
    name: str
    layout: Layout
    region: Region
    is_sharded: bool
    unwritten: Region
    """For a DTensor, among its elements over all ranks."""
    is_kept: bool = False
    is_computed: bool = False
    """Whether it holds more than fills that `impl` made, and constants."""

    def note_overwritten(self, region: Region, global_region: Region | None) -> None:
        if not self.is_sharded:
            self.unwritten -= region
        elif global_region is not None:
            self.unwritten -= global_region
        elif region.covers(self.region):
            self.unwritten = EMPTY


class WriteTracker:
    def __init__(self) -> None:
        # By storage, and weak, so that a tensor that is replaced, or a temporary, is freed as usual.
        self._entries: WeakKeyDictionary[UntypedStorage, list[Entry]] = WeakKeyDictionary()
        self._writes_since_allocation: WeakKeyDictionary[UntypedStorage, list[tuple[Region, Region | None]]]
        self._writes_since_allocation = WeakKeyDictionary()
        self._shards: WeakKeyDictionary[UntypedStorage, weakref.ref[UntypedStorage]] = WeakKeyDictionary()

    def enter(self, slot: Slot, is_new: bool = False) -> Entry:
        """The slot's entry, which it shares with any slot that holds the same elements."""
        storage, layout, region, global_region = Place.of(slot.tensor)
        entries = self._entries.setdefault(storage, [])
        for entry in entries:
            if entry.layout == layout:
                return entry
        is_sharded = global_region is not None
        entry = Entry(slot.name, layout, region, is_sharded, global_region or region, is_computed=is_new)
        if is_new:
            # It is as written as the memory that it was made from.
            writes = self._writes_since_allocation.get(storage)
            if writes is None and not any(old.unwritten for old in entries if old.region.meets(region)):
                entry.unwritten = EMPTY
            for write in writes or ():
                entry.note_overwritten(*write)
        entries.append(entry)
        return entry

    def reached_by(self, place: Place) -> list[Entry]:
        """The entries that a write changes, the one that it best belongs to first."""
        region = place.region
        entries = [
            e for e in self._entries.get(place.storage, ()) if e.region is region or e.region.meets(region)
        ]
        if len(entries) > 1:
            entries.sort(
                key=lambda e: (not e.region.covers(region), e.layout.numel() * e.layout.dtype.itemsize)
            )
        return entries

    def note_allocated(self, tensor: Tensor) -> None:
        self._writes_since_allocation[Place.of(tensor).storage] = []

    def note_overwritten(self, place: Place, entries: list[Entry]) -> None:
        for entry in entries:
            entry.note_overwritten(place.region, place.global_region)
        if (writes := self._writes_since_allocation.get(place.storage)) is not None:
            writes.append((place.region, place.global_region))

    def note_dtensor(self, dtensor: Tensor) -> None:
        self._shards[dtensor.untyped_storage()] = weakref.ref(held_by(dtensor).untyped_storage())

    def lost_an_assignment(self, tensor: Tensor) -> bool:
        """`dtensor.data = other` takes over the other's empty wrapper, and not its shard."""
        shard = self._shards.get(tensor.untyped_storage()) if is_dtensor(tensor) else None
        return shard is not None and shard() is not held_by(tensor).untyped_storage()
