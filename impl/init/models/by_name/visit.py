"""Running a function on every module. Without one of the user's, a dry run first gives the verdict."""

from collections.abc import Callable

import torch
from torch import nn

from impl.init.models import torch_private
from impl.init.models.block import Block, Undo
from impl.init.models.by_name import guess, snapshots
from impl.init.models.by_name.mode import ByName
from impl.init.models.by_name.ties import Ties
from impl.init.models.errors import InitializationError, listed
from impl.init.models.tree import Node, Slot, tree_of
from impl.rng.generator import Generator


class Visit:
    def __init__(
        self,
        root: Node,
        kept: set[str],
        device: torch.device | None,
        fn: Callable[[nn.Module], object] | None,
    ) -> None:
        self._root, self._kept, self._fn = root, kept, fn
        self._nodes, self._slots = list(root.parents_first()), root.slots()
        self._needs_backup = False
        self._children = self._current_children()
        self._checks_attributes = fn is None or device is not None
        self.device = device
        self.unallocated = [slot for slot in self._slots if slot.name not in kept]
        if device is None:
            self._check_materialised()
        if fn is None:
            guess.check_classes(root, kept)

    def check(self) -> None:
        if self._fn is None:
            try:
                with Block(self._preserve):
                    self._run(None)
                self._checks_attributes = False
            except InitializationError:
                raise
            except Exception:  # It may have tripped over values that the dry run did not write.
                self._needs_backup = True

    def write(self, generator: Generator) -> list[Slot]:
        """Returns the slots whose random values may have overflowed."""
        with (backup := Block(self._back_up)):
            random_slots = self._run(generator)
            backup.commit()
        return random_slots

    def _run(self, generator: Generator | None) -> list[Slot]:
        ties = Ties(self._nodes, self._slots, self._kept)

        def prepare(undo: Undo) -> None:
            ties.separate(undo)
            snapshots.clear_loaded_flags(self._nodes, self._slots, undo)
            snapshots.preserve_slots([slot for slot in self._slots if slot.name in self._kept], undo)

        with Block(prepare):
            has_absent = any(slot.tensor.is_meta for slot in self._slots)
            mode = ByName(self._root, self._slots, generator, self._kept, ties.renamed)
            with Block(mode.begin):
                for node in self._root.children_first():
                    if not (has_absent and node.is_absent()):
                        mode.visit(node, self._initialize)
            after = self._root if self._children == self._current_children() else tree_of(self._root.module)
            random_slots = mode.check_written(after.slots())
            if self._checks_attributes:
                self._check_attributes(after)
        if generator is not None:
            ties.restore_declared()
        return random_slots

    def _initialize(self, node: Node) -> None:
        if self._fn is not None:
            self._fn(node.module)
            return
        guess.run_initializer(node.module, node.transformers_model)
        # transformers flags each module that it has been through, and a parent's initializer may look.
        vars(node.module)[torch_private.LOADED_FLAG] = True

    def _preserve(self, undo: Undo) -> None:
        snapshots.preserve_modules(self._nodes, undo)
        snapshots.preserve_slots(self._slots, undo)

    def _current_children(self) -> list[tuple[str, int]]:
        """An initializer may add or replace modules."""
        tables = (torch_private.children_of(node.module) for node in self._nodes)
        return [(key, id(child)) for table in tables for key, child in table.items()]

    def _back_up(self, undo: Undo) -> None:
        if self._needs_backup:
            snapshots.preserve_values([slot for slot in self._slots if slot.name not in self._kept], undo)
            self._preserve(undo)

    def _check_materialised(self) -> None:
        parameters = [slot for slot in self._slots if isinstance(slot.tensor, nn.Parameter)]
        if self._root.is_absent() or (parameters and all(slot.tensor.is_meta for slot in parameters)):
            raise InitializationError(
                f"the whole model is on the meta device, from {(parameters or self._slots)[0].name} on: "
                "pass device=, or call model.to_empty(device=...) first"
            )

    def _check_attributes(self, root: Node) -> None:
        """A hook, as `weight_norm` has one, makes its attribute again before each use."""
        names = [
            slot.name
            for node in root.parents_first()
            for slot in node.unregistered()
            if slot.tensor.is_meta and slot.name not in self._kept
            if not (node.is_absent() or torch_private.runs_before_forward(node.module))
        ]
        if names:
            raise InitializationError(
                f"nothing gave values to the attributes {listed(names)}, which are on the meta device: build "
                "the model inside impl.init.deferred() and pass no fn, set them in fn, or name them in keep="
            )
