"""A model's modules and tensors, under the names that they have without wrappers."""

import fnmatch
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import torch

from impl.init.models import torch_private

_REPLICATORS = (torch.nn.parallel.DistributedDataParallel, torch.nn.DataParallel)


class Slot(NamedTuple):
    """Where a module holds a parameter or a buffer."""

    name: str
    table: dict[str, Any]
    key: str

    @property
    def tensor(self) -> Any:
        return self.table[self.key]


class Node(NamedTuple):
    name: str
    module: Any
    transformers_model: Any
    """The nearest one that encloses the module, or None."""
    children: list["Node"]

    def parents_first(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.parents_first()

    def children_first(self) -> Iterator["Node"]:
        for child in self.children:
            yield from child.children_first()
        yield self

    def own_slots(self) -> list[Slot]:
        return [
            Slot(joined(self.name, key), table, key)
            for table in torch_private.tensor_tables(self.module)
            for key, held in table.items()
            if held is not None
        ]

    def slots(self) -> list[Slot]:
        return [slot for node in self.parents_first() for slot in node.own_slots()]

    def is_absent(self) -> bool:
        """Whether it has tensors, and they are all on the meta device."""
        found = False
        for node in self.parents_first():
            for table in torch_private.tensor_tables(node.module):
                for tensor in table.values():
                    if tensor is not None and not tensor.is_meta:
                        return False
                    found |= tensor is not None
        return found


def tree_of(model: torch.nn.Module) -> Node:
    """A module that appears twice is listed once, under its first name."""
    seen = set()

    def node_of(name: str, module: Any, enclosing: Any) -> Node:
        module = _unwrapped(module)
        seen.add(id(module))
        enclosing = module if torch_private.is_transformers_model(module) else enclosing
        children = [
            node_of(joined(name, key), child, enclosing)
            for key, child in torch_private.children_of(module).items()
            if child is not None and id(_unwrapped(child)) not in seen
        ]
        return Node(name, module, enclosing, children)

    return node_of("", model, None)


def joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _encloses(module_name: str, name: str) -> bool:
    return f"{name}.".startswith(f"{module_name}.")


def kept_names(root: Node, keep: Any) -> set[str]:
    """The tensors that `keep` names, by their own name, by a module's, or by a shell pattern."""
    patterns = list(keep) if isinstance(keep, Iterable) and not isinstance(keep, str) else [keep]
    names, kept = [slot.name for slot in root.slots()] if patterns else [], set()
    for pattern in patterns:
        if not isinstance(pattern, str):
            raise TypeError(
                f"keep must hold names of parameters, buffers or modules; got a {type(pattern).__name__}"
            )
        found = {
            name for name in names if fnmatch.fnmatchcase(name, pattern) or name.startswith(f"{pattern}.")
        }
        if not found and not _may_be_elsewhere(root, pattern):
            raise ValueError(f"keep={pattern!r} names no parameter or buffer; names are like {names[:3]}")
        kept |= found
    return kept


def _may_be_elsewhere(root: Node, pattern: str) -> bool:
    """Whether it names something in a layer that a pipeline stage has replaced by a placeholder."""
    return any(
        child is None or not tree_of(child).slots()
        for node in root.parents_first()
        for key, child in torch_private.children_of(node.module).items()
        if _encloses(joined(node.name, key), pattern)
    )


def _unwrapped(module: Any) -> Any:
    fsdp = sys.modules.get("torch.distributed.fsdp")
    if fsdp is not None and isinstance(module, fsdp.FullyShardedDataParallel):
        raise TypeError(
            "model holds a FullyShardedDataParallel, whose flat shards do not say where they belong: "
            "initialize the model before wrapping it, or use fully_shard"
        )
    if isinstance(module, _REPLICATORS):
        return _unwrapped(module.module)
    children = torch_private.children_of(module)
    for key in torch_private.WRAPPED_MODULES:
        if key in children:
            return _unwrapped(children[key])
    return module
