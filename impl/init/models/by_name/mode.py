"""The dispatch mode under which each tensor's stream comes from its name, and every write is tracked."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from impl.arrays.kinds import is_dtensor, is_sharded, is_tensor
from impl.core.types import Array
from impl.init.models import torch_private
from impl.init.models.by_name import guess
from impl.init.models.by_name.write_tracker import Entry, Place, WriteTracker
from impl.init.models.dispatch_mode import Rerouting
from impl.init.models.errors import InitializationError, listed
from impl.init.models.operators import Call, instances_in
from impl.init.models.tree import Node, Slot
from impl.rng.generator import Generator
from impl.rng.scope import current


class NeedsValues(Exception):
    """A dry run cannot go on, because the model's code looks at values."""


class ByName(Rerouting):
    """Without a generator it is a dry run, which tracks the writes to the model and does not make them."""

    def __init__(
        self,
        root: Node,
        slots: list[Slot],
        generator: Generator | None,
        kept: set[str],
        renamed: dict[str, str],
    ) -> None:
        super().__init__()
        self.root = self._node = root
        self._is_dry, self._root_generator = generator is None, generator or Generator(0)
        self._kept, self._renamed = kept, renamed
        self._generators: dict[str, Generator] = {}
        self._tracker = WriteTracker()
        self._under_later_names: dict[int, Tensor] = {}
        """Tied tensors as their later holders see them, and views of those. Writes to them are dropped."""
        for slot in slots:
            entry = self._tracker.enter(slot)
            entry.is_kept |= slot.name in kept
            if entry.name != slot.name:
                self._under_later_names[id(slot.tensor)] = slot.tensor

    def visit(self, node: Node, fn: Callable[[Node], object]) -> None:
        self._node = node
        try:
            fn(node)
        except Exception as error:
            error.add_note(f"while initializing {node.description()}, a {type(node.module).__name__}")
            raise
        for slot in node.own_slots():  # It may have replaced some.
            self._tracker.enter(slot, is_new=True)

    def check_written(self, slots: list[Slot]) -> list[Slot]:
        """Returns those that hold values computed from random ones."""
        slots = [slot for slot in slots if not slot.tensor.is_meta and slot.name not in self._kept]
        if lost := [slot.name for slot in slots if self._tracker.lost_an_assignment(slot.tensor)]:
            raise InitializationError(f"assigning to .data does not reach the shards of {lost[0]}: use copy_")
        entries = [(slot, self._tracker.enter(slot, is_new=True)) for slot in slots]
        if names := [slot.name for slot, entry in entries if entry.unwritten and not entry.is_kept]:
            raise InitializationError(
                f"nothing set all the elements of {listed(names)}: build the model inside "
                "impl.init.deferred(), pass an fn that sets them, or name in keep= those that should stay"
            )
        return [slot for slot, entry in entries if self._may_have_overflowed(entry)]

    def generator_for(self, array: Array | None) -> Generator:
        entries = self._reached(array, Place.of(array)) if is_tensor(array) else []
        if entries is None:
            return Generator(0)  # The write is dropped, and takes no call.
        if entries and entries[0].is_sharded and not is_sharded(array):
            raise InitializationError(
                f"a random fill of the local shard of {entries[0].name} would depend on the sharding: "
                "fill the DTensor itself"
            )
        if self._is_dry and entries:
            return self._root_generator  # Nothing is drawn.
        # Modules and tensors never share a name, so neither do their streams.
        name = self._renamed.get(entries[0].name, entries[0].name) if entries else self._node.name
        if name not in self._generators:
            self._generators[name] = self._root_generator.child(name)
        return self._generators[name]

    def admits(self, array: Array) -> bool:
        if not is_tensor(array):
            return True
        if (entries := self._reached(array, place := Place.of(array))) is None:
            return False
        self._tracker.note_overwritten(place, entries)
        return not (self._is_dry and entries) and super().admits(array)

    def run(self, call: Call, types: tuple[type, ...]) -> Any:
        traits = call.traits
        if self._is_dry and traits.reveals_values and traits.name != "index":
            raise NeedsValues
        if traits.written or traits.random:
            dropped = self._track(call)
            if dropped and (target := call.sole_target()) is not None:
                return target
            if dropped:
                call = call.mapped(lambda x: x.clone() if any(x is tensor for tensor in dropped) else x)
        result = super().run(call, types)
        if types and is_dtensor(result) and not traits.written:
            self._tracker.note_dtensor(result)
        if traits.allocates:
            self._tracker.note_allocated(result)
        elif traits.is_view and id(call.args[0]) in self._under_later_names:
            self._under_later_names.update({id(view): view for view in instances_in([result], Tensor)})
        return result

    def _track(self, call: Call) -> list[Tensor]:
        """Note its writes, and give the tensors that it must not write."""
        dropped, names, written = [], [], call.written()
        for tensor in written:
            entries = self._reached(tensor, place := Place.of(tensor))
            if entries is None and len(written) == 1:
                return written
            if entries is None or (self._is_dry and entries):
                dropped.append(tensor)
            if entries is not None and call.traits.overwrites:
                self._tracker.note_overwritten(place, entries)
            for entry in entries or ():
                entry.is_computed |= call.traits.name not in ("fill_", "zero_")
                names.append(entry.name)
        if call.draws():
            has_own = call.named().get("generator") is not None
            receiver = names[0] if names else self._node.description()
            remedy = "drop generator=" if has_own else "use a function of impl"
            raise InitializationError(
                f"{call.operator} would draw from torch's generator for {receiver}, which the seed does not "
                f"control: {remedy}, or build the model inside impl.init.deferred()"
            )
        return dropped

    def _reached(self, tensor: Tensor, place: Place) -> list[Entry] | None:
        """The entries that a write changes, or None if it is to be dropped."""
        if id(tensor) in self._under_later_names:
            return None
        entries = self._tracker.reached_by(place)
        kept = [entry.name for entry in entries if entry.is_kept] if self._kept else []
        if kept and len(kept) < len(entries):
            raise InitializationError(f"one write reaches both {kept[0]}, which is kept, and other tensors")
        return None if kept else entries

    def _may_have_overflowed(self, entry: Entry) -> bool:
        if entry.is_kept or not entry.is_computed:
            return False
        return entry.name in self._generators or entry.name.rpartition(".")[0] in self._generators

    def transformers_model_of(self, module: nn.Module) -> object:
        nodes = [self._node] if module is self._node.module else self.root.parents_first()
        return next((node.transformers_model for node in nodes if node.module is module), None)


def reset(module: nn.Module) -> None:
    if not isinstance(module, nn.Module):
        raise TypeError(f"module must be a torch.nn.Module; got {type(module).__name__}")
    scope = current.scope
    while isinstance(scope, Rerouting) and not isinstance(scope, ByName):
        scope = scope.outer
    enclosing = scope.transformers_model_of(module) if isinstance(scope, ByName) else None
    is_model = isinstance(module, torch_private.transformers_base())
    with torch.no_grad():
        guess.run_initializer(module, module if is_model else enclosing)
