"""`initialize`: each tensor's stream comes from its name, and every tensor must be written."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch

from impl.arrays import sharding
from impl.arrays.kinds import is_dtensor, is_sharded, is_tensor
from impl.init.models import ties, torch_private
from impl.init.models.defaults import own_initializer
from impl.init.models.ledger import Ledger
from impl.init.models.operators import Call
from impl.init.models.rerouting import Rerouting
from impl.init.models.tree import Node, kept_names, tree_of
from impl.rng.generator import Generator
from impl.rng.seeding import Operator, take_stream

_NAMES_SHOWN = 50


class InitializationError(ValueError, RuntimeError):
    """The model's own code does not give every tensor values that a seed repeats."""


def run(model: Any, seed: int | None, fn: Callable[[Any], object] | None, keep: Any) -> None:
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"model must be a torch.nn.Module; got {type(model).__name__}")
    if fn is not None and not callable(fn):
        raise TypeError(f"fn must be a function of one module; got {fn!r}")
    root = tree_of(model)
    _reshard(model)
    kept = kept_names(root, keep)
    _check_materialised(root, kept)
    with (
        torch.no_grad(),
        ties.as_aliases(root, kept) as renamed,
        _as_not_loaded(root),
        _preserved(root, kept),
    ):
        scope = ByName(root, _generator(root, seed), kept, renamed)
        for node in root.children_first():
            if not node.is_absent():
                scope.visit(node, fn)
        scope.check_written(tree_of(model))


class ByName(Rerouting):
    def __init__(self, root: Node, generator: Generator, kept: set[str], renamed: dict[str, str]) -> None:
        super().__init__()
        self._root_generator, self._kept, self._renamed = generator, kept, renamed
        self._generators: dict[str, Generator] = {}
        self._ledger, self._module_name = Ledger(), ""
        self._under_later_names: dict[int, Any] = {}
        """Tied tensors as their later holders see them, and views of those. Writes to them are dropped."""
        for slot in root.slots():
            entry = self._ledger.enter(slot)
            entry.kept |= slot.name in kept
            if entry.name != slot.name:
                self._under_later_names[id(slot.tensor)] = slot.tensor

    def visit(self, node: Node, fn: Callable[[Any], object] | None) -> None:
        self._module_name = node.name
        self.begin()
        try:
            if fn is None:
                own_initializer(node)
            else:
                fn(node.module)
        except Exception as error:
            error.add_note(f"while initializing {self._place()}, a {type(node.module).__name__}")
            raise
        finally:
            self.end()
        for slot in node.own_slots():  # It may have replaced some.
            self._ledger.enter(slot, is_new=True)

    def check_written(self, root: Node) -> None:
        slots = [slot for slot in root.slots() if not slot.tensor.is_meta and slot.name not in self._kept]
        if lost := [slot.name for slot in slots if self._ledger.lost_an_assignment(slot.tensor)]:
            raise InitializationError(f"assigning to .data does not reach the shards of {lost[0]}: use copy_")
        entries = [self._ledger.enter(slot, is_new=True) for slot in slots]
        names = [
            slot.name
            for slot, entry in zip(slots, entries, strict=True)
            if slot.tensor.numel() and not (entry.kept or entry.is_written())
        ]
        if names:
            more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
            raise InitializationError(
                f"nothing set all the elements of {', '.join(names[:_NAMES_SHOWN])}{more}: "
                "pass an fn that does, or name in keep= those that are meant to stay as they are"
            )

    def generator_for(self, array: Any) -> Generator:
        if is_tensor(array) and not self._may_write(array):
            return Generator(0)  # The write is dropped, and takes no call.
        entries = self._ledger.reached_by(array) if is_tensor(array) else []
        if entries and entries[0].global_extent is not None and not is_sharded(array):
            raise InitializationError(
                f"a random fill of the local shard of {entries[0].name} would depend on the sharding: "
                "fill the DTensor itself"
            )
        # Modules and tensors never share a name, so neither do their streams.
        name = self._renamed.get(entries[0].name, entries[0].name) if entries else self._module_name
        if name not in self._generators:
            self._generators[name] = self._root_generator.child(name)
        return self._generators[name]

    def admits(self, array: Any) -> bool:
        if not is_tensor(array):
            return True
        if not self._may_write(array):
            return False
        self._ledger.note_overwritten(array)
        return super().admits(array)

    def run(self, call: Call, types: Any) -> Any:
        traits = call.traits
        written = call.written() if traits.written else []
        dropped = [tensor for tensor in written if not self._may_write(tensor)]
        if dropped and call.sole_target() is not None:
            return dropped[0]
        if traits.random:
            self._refuse(call, written)
        if dropped:
            call = call.mapped(lambda tensor: tensor.clone() if any(tensor is x for x in dropped) else tensor)
        result = super().run(call, types)
        if types and is_dtensor(result) and not written:
            self._ledger.note_dtensor(result)
        if traits.allocates:
            self._ledger.note_allocated(result)
        elif traits.is_view and id(call.args[0]) in self._under_later_names:
            views = [result] if is_tensor(result) else result
            self._under_later_names.update({id(view): view for view in views})
        elif traits.overwrites:
            for tensor in call.written():
                self._ledger.note_overwritten(tensor)
        return result

    def _may_write(self, tensor: Any) -> bool:
        if id(tensor) in self._under_later_names:
            return False
        entries = self._ledger.reached_by(tensor) if self._kept else []
        kept = [entry.name for entry in entries if entry.kept]
        if kept and len(kept) < len(entries):
            raise InitializationError(f"one write reaches both {kept[0]}, which is kept, and other tensors")
        return not kept

    def _refuse(self, call: Call, written: list[Any]) -> None:
        named = call.named()
        if named.get("train") is False or ("dropout_p" in call.traits.names and not named.get("dropout_p")):
            return  # A forward pass that draws nothing.
        names = [entry.name for tensor in written for entry in self._ledger.reached_by(tensor)]
        remedy = (
            "use a function of impl or impl.init" if named.get("generator") is None else "drop generator="
        )
        raise InitializationError(
            f"{call.operator} would draw from torch's generator for {names[0] if names else self._place()}, "
            f"which the seed does not control: {remedy}"
        )

    def _place(self) -> str:
        return f"module {self._module_name}" if self._module_name else "the root module"


def _reshard(model: Any) -> None:
    """After a forward pass, FSDP may show gathered copies, and a fill of those would be lost."""
    if fsdp := sys.modules.get("torch.distributed.fsdp"):
        for module in model.modules():
            if isinstance(module, fsdp.FSDPModule):
                module.reshard()


def _check_materialised(root: Node, kept: set[str]) -> None:
    for slot in (slots := root.slots()):
        if torch.nn.parameter.is_lazy(slot.tensor):
            raise InitializationError(f"{slot.name} is lazy and has no shape yet: run a forward pass first")
        if is_dtensor(slot.tensor) and slot.name not in kept:
            try:
                sharding.local_box(slot.tensor)
            except ValueError as error:
                raise InitializationError(f"cannot fill {slot.name}: {error}") from None
    parameters = [slot for slot in slots if isinstance(slot.tensor, torch.nn.Parameter)]
    if root.is_absent() or (parameters and all(slot.tensor.is_meta for slot in parameters)):
        raise InitializationError(
            f"the whole model is on the meta device, from {(parameters or slots)[0].name} on: "
            "call model.to_empty(device=...) first"
        )


def _generator(root: Node, seed: int | None) -> Generator:
    if seed is None:
        tensors = [slot.tensor for slot in root.slots() if not slot.tensor.is_meta]
        first = next(filter(is_dtensor, tensors), tensors[0] if tensors else None)
        stream = take_stream(Operator.UNIFORM, None, None, first)
        return Generator(stream[0]).child(stream[1])
    return Generator(seed)


@contextlib.contextmanager
def _as_not_loaded(root: Node) -> Iterator[None]:
    """transformers' initializers pass over whatever carries its flag."""
    holders = [node.module for node in root.parents_first()] + [slot.tensor for slot in root.slots()]
    flagged = [holder for holder in holders if vars(holder).get(torch_private.LOADED_FLAG)]
    try:
        for holder in flagged:
            setattr(holder, torch_private.LOADED_FLAG, False)
        yield
    finally:
        for holder in flagged:
            setattr(holder, torch_private.LOADED_FLAG, True)


@contextlib.contextmanager
def _preserved(root: Node, kept: set[str]) -> Iterator[None]:
    """Undo the assignments to kept tensors, and to their `.data`, which no mode sees."""
    saved = (
        [(slot, slot.tensor, slot.tensor.data) for slot in root.slots() if slot.name in kept] if kept else []
    )
    try:
        yield
    finally:
        for slot, tensor, data in saved:
            slot.table[slot.key] = tensor
            if not is_dtensor(tensor):
                tensor.data = data
