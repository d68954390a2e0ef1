"""A model's modules and tensors, under the names that they have without wrappers."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from torch import Tensor, nn

from impl.core.torch_import import loaded
from impl.init.models import torch_private

_REPLICATORS = (nn.parallel.DistributedDataParallel, nn.DataParallel)
_TORCHS_ATTRIBUTES = frozenset(vars(nn.Module()))
_HOLDERS = (Tensor, nn.Module, list, tuple, dict)


class Slot(NamedTuple):
    """Where a module holds a tensor: in one of its two tables, in an attribute, or in a container there."""

    name: str
    table: Any
    key: Any

    @property
    def tensor(self) -> Tensor:
        return self.table[self.key]


class Node(NamedTuple):
    name: str
    module: nn.Module
    transformers_model: Any
    """The nearest one that encloses the module, or None."""
    children: list["Node"]

    def parents_first(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += node.children[::-1]

    def children_first(self) -> Iterator["Node"]:
        found, pending = [], [self]
        while pending:
            found.append(node := pending.pop())
            pending += node.children
        return reversed(found)

    def own_slots(self) -> list[Slot]:
        """Its parameters and buffers."""
        return _slots_of([self])

    def slots(self) -> list[Slot]:
        return _slots_of(self.parents_first())

    def unregistered(self, kind: type = Tensor) -> list[Slot]:
        """The tensors or modules in its plain attributes, and in lists, tuples and dicts there."""
        attributes = vars(self.module)
        pending = [
            Slot(joined(self.name, key), attributes, key)
            for key, held in attributes.items()
            if key not in _TORCHS_ATTRIBUTES and isinstance(held, _HOLDERS)
        ]
        if not pending:
            return []
        seen = set()
        for name, table, key in pending:
            if isinstance(held := table[key], list | tuple | dict) and id(held) not in seen:
                seen.add(id(held))
                items = held.items() if isinstance(held, dict) else enumerate(held)
                pending += [Slot(f"{name}.{at}", held, at) for at, x in items if isinstance(x, _HOLDERS)]
        return [slot for slot in pending if isinstance(slot.tensor, kind)]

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

    def description(self) -> str:
        return f"module {self.name}" if self.name else "the root module"


def _slots_of(nodes: Iterable[Node]) -> list[Slot]:
    return [
        tuple.__new__(Slot, (joined(node.name, key), table, key))
        for node in nodes
        for table in torch_private.tensor_tables(node.module)
        for key, held in table.items()
        if held is not None
    ]


def tree_of(model: nn.Module, name: str = "", seen: set[int] | None = None) -> Node:
    """A module that appears twice is listed once, under its first name."""
    seen = set() if seen is None else seen
    pretrained = torch_private.transformers_base()

    def node_of(name: str, module: nn.Module, enclosing: object) -> Node:
        seen.add(id(module))
        enclosing = module if isinstance(module, pretrained) else enclosing
        children = [
            node_of(joined(name, key), child, enclosing)
            for key, wrapped in torch_private.children_of(module).items()
            if wrapped is not None and id(child := unwrapped(wrapped)) not in seen
        ]
        return tuple.__new__(Node, (name, module, enclosing, children))

    return node_of(name, unwrapped(model), None)


def every_node(root: Node) -> list[Node]:
    """The tree's nodes, and then those of modules that it holds without registering them."""
    nodes = list(root.parents_first())
    seen = {id(node.module) for node in nodes}
    for node in nodes:
        for name, table, key in node.unregistered(nn.Module):
            if id(unwrapped(table[key])) not in seen:
                nodes += tree_of(table[key], name, seen).parents_first()
    return nodes


def joined(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def unwrapped(module: nn.Module) -> nn.Module:
    if not (children := torch_private.children_of(module)):
        return module
    if isinstance(module, loaded("torch.distributed.fsdp", "FullyShardedDataParallel") or ()):
        raise TypeError(
            "model holds a FullyShardedDataParallel, whose flat shards do not say where they belong: "
            "initialize the model before wrapping it, or use fully_shard"
        )
    if isinstance(module, _REPLICATORS):
        return unwrapped(module.module)
    for key in torch_private.WRAPPED_MODULES:
        if key in children and (child := children[key]) is not None:
            return unwrapped(child)
    return module
