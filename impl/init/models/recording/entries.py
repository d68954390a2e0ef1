"""What the block leaves on each deferred tensor, and on each module."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from torch import Tensor, UntypedStorage, nn

from impl.init.models import fills, patch, torch_private
from impl.init.models.block import Undo
from impl.init.models.layouts import Layout
from impl.init.models.memory import held_by
from impl.init.models.recording.graph import Shared, Value
from impl.init.models.recording.recorder import running
from impl.init.models.recording.streams import Root
from impl.init.models.tree import Node, Slot

ATTRIBUTE = "_impl_record"


class Unpickled:
    """A record stays out of files."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return tuple, ()


@dataclass(eq=False)
class Recording(Shared):
    """One block."""

    roots: list[Root] = field(default_factory=list)
    strays: list[weakref.ref[Tensor]] = field(default_factory=list)
    """Tensors that outlive it in no module: in a closure, a cache or a helper object."""


class Origin(NamedTuple):
    value: Value
    root: Root | None
    recording: Recording


class _Stamp(NamedTuple):
    storage: weakref.ref[UntypedStorage]
    layout: Layout
    versions: tuple[int, int]
    is_unwritten: bool

    @staticmethod
    def of(tensor: Tensor) -> "_Stamp":
        local = held_by(tensor)
        versions = torch_private.version_of(tensor), torch_private.version_of(local)
        storage = weakref.ref(local.untyped_storage())
        return _Stamp(storage, Layout.of(local), versions, torch_private.is_unwritten(local))


class Entry(Shared, Unpickled):
    """A tensor that waits for its values, and how to tell whether anything has been done to it since."""

    def __init__(self, tensor: Tensor, origin: Origin, was_changed: bool = False) -> None:
        self.origin, self._was_changed = origin, was_changed
        self._stamp = _Stamp.of(tensor)
        self._patches = Undo()
        if tensor.is_meta:
            weakref.finalize(self, self._patches.run)
            fills.INITIALIZERS.apply(self._patches)
            PARAMETERS.apply(self._patches)

    def is_changed(self, tensor: Tensor) -> bool:
        return self._was_changed or _Stamp.of(tensor) != self._stamp


@dataclass(eq=False)
class ModuleRecord(Unpickled):
    root: Root | None
    """If it was an outermost module."""
    handed: frozenset[str]
    """Its tensors that were real, and so are to be left alone."""
    was_emptied: bool = False
    replayed: dict[str, Origin] = field(default_factory=dict)
    """Its tensors that have their values. Another call of `initialize` makes them again."""

    def __deepcopy__(self, memo: object) -> "ModuleRecord":
        return ModuleRecord(self.root, self.handed, self.was_emptied, dict(self.replayed))


def entry_of(tensor: object) -> Entry | None:
    entry = vars(tensor).get(ATTRIBUTE) if isinstance(tensor, Tensor) else None
    return entry if isinstance(entry, Entry) else None


def _new_parameter(
    new: Callable[..., Tensor], cls: type, data: Tensor | None = None, requires_grad: bool = True
) -> Tensor:
    if data is not None and entry_of(data):
        data = data.detach()  # torch would trip over the class that watches it.
    parameter = new(cls, data, requires_grad)
    if running.recorder is not None:
        running.recorder.parameters.append(parameter)
    return parameter


PARAMETERS = patch.Patches(patch.of_function(nn.Parameter.__new__, _new_parameter))


def record_of(module: nn.Module) -> ModuleRecord | None:
    record = vars(module).get(ATTRIBUTE)
    return record if isinstance(record, ModuleRecord) else None


class Holding(NamedTuple):
    node: Node
    slot: Slot
    is_registered: bool

    @property
    def key(self) -> str:
        """Its name within its module."""
        return self.slot.name.removeprefix(f"{self.node.name}.") if self.node.name else self.slot.name


def holdings_of(nodes: list[Node]) -> list[Holding]:
    """Parameters and buffers come first, so that a plain attribute never names a stream of theirs."""
    registered = [Holding(node, slot, True) for node in nodes for slot in node.own_slots()]
    return registered + [Holding(node, slot, False) for node in nodes for slot in node.unregistered()]


class Waiting(NamedTuple):
    holding: Holding
    origin: Origin


def origin_of(holding: Holding) -> Origin | None:
    tensor = holding.slot.tensor
    if entry := entry_of(tensor):
        return entry.origin
    record = record_of(holding.node.module)
    origin = record.replayed.get(holding.key) if record else None
    return origin if origin and origin.value.layout.shape == tensor.shape else None
