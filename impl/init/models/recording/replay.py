"""Giving a model what its record says. Every refusal comes before the first write."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from impl.arrays.kinds import is_dtensor
from impl.arrays.sharding import local_box, slices_of
from impl.core.layout import row_major
from impl.init.models import memory, torch_private
from impl.init.models.errors import InitializationError, listed
from impl.init.models.layouts import Layout
from impl.init.models.recording import graph, watch, whole
from impl.init.models.recording.constants import Constant
from impl.init.models.recording.entries import ATTRIBUTE, Holding, Origin, entry_of, holdings_of, record_of
from impl.init.models.recording.graph import Value
from impl.init.models.recording.live import plan_of
from impl.init.models.recording.pieces import Piecewise
from impl.init.models.recording.streams import Root, Streams
from impl.init.models.regions import Region
from impl.init.models.tree import Node, Slot, every_node
from impl.rng.generator import Generator

_CHANGED = (
    "{} changed after the deferred block, and that would be lost: make the change inside the block or after "
    "initialize, or name in keep= what is meant to stay"
)
_UNRECORDED = (
    "the deferred block did not make {}: add or replace tensors inside the block, and shard the model after "
    "it, or name in keep= what is meant to stay"
)
_WIPED = (
    "to_empty wiped {}, which the deferred block did not make: pass device= in place of to_empty, or name in "
    "keep= what will be loaded later"
)
_BLANK = (
    "nothing set all the elements of {}: the constructor leaves memory from torch.empty there. Set it inside "
    "the deferred block, or name it in keep="
)
_DETACHED = (
    "{} would lose its gradient's way back to the parameters that it is computed from: compute it in "
    "forward, or detach it"
)


class _Waiting(NamedTuple):
    holding: Holding
    origin: Origin


def applies(root: Node, slots: list[Slot], kept: set[str], is_exclusive: bool) -> bool:
    """Whether there is a record. If `only=` picks nothing that it made, such as a new head, there is none."""
    holdings = holdings_of([node for node in root.parents_first() if record_of(node.module)])
    return any(_origin_of(h) for h in holdings if not (is_exclusive and h.slot.name in kept)) or any(
        entry_of(slot.tensor) for slot in slots
    )


class Replay:
    def __init__(self, root: Node, kept: set[str], device: torch.device | None) -> None:
        self._nodes = every_node(root)
        self._holdings = holdings_of(self._nodes)
        self._kept = kept
        self._unfinished = {
            entry.origin.recording for h in self._holdings if (entry := entry_of(h.slot.tensor))
        }
        chosen = [holding for holding in self._holdings if holding.slot.name not in kept]
        recorded = [_Waiting(h, origin) for h in chosen if (origin := self._current_origin(h))]
        real = (w.holding.slot.tensor.device for w in recorded if not w.holding.slot.tensor.is_meta)
        self.device = device or next(real, None)
        if recorded and self.device is None:
            raise InitializationError(
                f"the model is on the meta device, from {recorded[0].holding.slot.name} on: pass device=, "
                "or call model.to_empty(device=...) first"
            )
        # Without `device`, layers on the meta device are another pipeline stage's.
        absent = set() if device else {id(h.slot.tensor) for h in chosen if _is_absent(h)}
        first_holders = {id(w.holding.slot.tensor): w for w in reversed(recorded)}
        self._waiting = [w for key, w in reversed(first_holders.items()) if key not in absent]
        accounted = first_holders.keys() | absent
        self._check_unrecorded([h for h in chosen if id(h.slot.tensor) not in accounted])
        self._check_recorded()
        self.unallocated = [waiting.holding.slot.tensor for waiting in self._waiting]

    def check(self) -> None:
        """What can only be seen once there is memory."""
        kept = {
            id(memory.held_by(h.slot.tensor).untyped_storage()): h.slot
            for h in self._holdings
            if _is_kept_memory(h, self._kept)
        }
        for (_, slot, _), _ in self._waiting if kept else ():
            local = memory.held_by(slot.tensor)
            other = kept.get(id(local.untyped_storage()))
            if other and Region.of(Layout.of(local)).meets(
                Region.of(Layout.of(memory.held_by(other.tensor)))
            ):
                raise InitializationError(
                    f"{slot.name} shares memory with {other.name}: keep both, or neither"
                )

    def write(self, generator: Generator) -> list[Slot]:
        """Returns the slots that hold random values."""
        streams = Streams(generator, self._roots())
        is_random = [_write(holding.slot.tensor, origin.value, streams) for holding, origin in self._waiting]
        if self.device is not None:
            self._write_strays(self.device, streams)
        return [waiting.holding.slot for waiting, flag in zip(self._waiting, is_random, strict=True) if flag]

    def _current_origin(self, holding: Holding) -> Origin | None:
        """What an older block made may have been trained since. Beside a newer block, it is left alone."""
        origin = _origin_of(holding)
        return origin if origin and (origin.recording in self._unfinished or not self._unfinished) else None

    def _check_recorded(self) -> None:
        changed, blank, detached = [], [], []
        constants: dict[Constant, str] = {}
        for (node, slot, _), origin in self._waiting:
            tensor, plan = slot.tensor, plan_of(origin.value)
            if (entry := entry_of(tensor)) and entry.is_changed(tensor):
                changed.append(slot.name)
            if not plan.is_complete:
                blank.append(slot.name)
            # A hook, as `weight_norm` has one, makes its attribute again before each use.
            if tensor.grad_fn is not None and not torch_private.runs_before_forward(node.module):
                detached.append(slot.name)
            constants |= dict.fromkeys(plan.constants(), slot.name)
        for constant, reader in constants.items():
            constant.check(reader)
        for message, names in ((_CHANGED, changed), (_BLANK, blank), (_DETACHED, detached)):
            _refuse(message, names)

    def _check_unrecorded(self, holdings: list[Holding]) -> None:
        records = [(node.name, record) for node in self._nodes if (record := record_of(node.module))]
        was_emptied = any(record.was_emptied for _, record in records)
        recorded_trees = tuple(f"{name}." if name else "" for name, record in records if record.root)
        wiped, unknown = [], []
        for holding in holdings:
            slot, record = holding.slot, record_of(holding.node.module)
            if slot.tensor.is_meta:
                unknown.append(slot.name)
            elif not holding.is_registered or _origin_of(holding):
                continue
            elif holding.key not in record.handed if record else slot.name.startswith(recorded_trees):
                unknown.append(slot.name)
            elif record.was_emptied if record else was_emptied:
                wiped.append(slot.name)
        _refuse(_UNRECORDED, unknown)
        _refuse(_WIPED, wiped)

    def _roots(self) -> Iterator[tuple[str, Root]]:
        """Those in the model, under their names there; then those of which it is a part; then the rest."""
        for node in self._nodes:
            if (record := record_of(node.module)) and record.root:
                yield node.name, record.root
        origins = [origin for holding in self._holdings if (origin := _origin_of(holding))]
        yield from (("", root) for root in dict.fromkeys(origin.root for origin in origins) if root)
        for recording in dict.fromkeys(origin.recording for origin in origins):
            yield from (("", root) for root in recording.roots)

    def _write_strays(self, device: torch.device, streams: Streams) -> None:
        held = {id(holding.slot.tensor) for holding in self._holdings}
        for recording in self._unfinished:
            for tensor in (reference() for reference in recording.strays):
                entry = entry_of(tensor)
                if tensor is None or entry is None or id(tensor) in held or entry.is_changed(tensor):
                    continue
                is_alias = memory.memory_for(tensor) is not None
                blank = memory.blank_like(tensor, device)
                if not is_alias:
                    _write(blank, entry.origin.value, streams)
                watch.release_tensor(tensor)
                torch_private.become(tensor, blank)


def settle(root: Node, kept: set[str]) -> None:
    """Stop watching the tensors that now have values. Their record stays, for another call."""
    nodes = every_node(root)
    holdings = holdings_of(nodes)
    entries = [(holding, entry) for holding in holdings if (entry := entry_of(holding.slot.tensor))]
    recordings = {entry.origin.recording for _, entry in entries}
    for holding in holdings if recordings else ():
        record = record_of(holding.node.module)
        if record and (origin := record.replayed.get(holding.key)) and origin.recording not in recordings:
            del record.replayed[holding.key]  # A newer block has been handed it.
            record.handed |= {holding.key}
    still_waiting = set()
    for holding, entry in entries:
        if holding.slot.tensor.is_meta or holding.slot.name in kept:
            still_waiting.add(id(holding.node.module))
        else:
            watch.release_tensor(holding.slot.tensor)
            if record := record_of(holding.node.module):
                record.replayed[holding.key] = entry.origin
    for node in nodes:
        if ATTRIBUTE in vars(node.module) and id(node.module) not in still_waiting:
            watch.release_module(node.module)


def _origin_of(holding: Holding) -> Origin | None:
    tensor = holding.slot.tensor
    if entry := entry_of(tensor):
        return entry.origin
    record = record_of(holding.node.module)
    origin = record.replayed.get(holding.key) if record else None
    return origin if origin and origin.value.layout.shape == tensor.shape else None


def _is_absent(holding: Holding) -> bool:
    return holding.slot.tensor.is_meta and (holding.is_registered or holding.node.is_absent())


def _is_kept_memory(holding: Holding, kept: set[str]) -> bool:
    return holding.slot.name in kept and holding.slot.tensor.layout is torch.strided


def _refuse(message: str, names: list[str]) -> None:
    if names:
        raise InitializationError(message.format(listed(names)))


def _write(tensor: Tensor, value: Value, streams: Streams) -> bool:
    """Write the elements that this process holds. Returns whether they are random."""
    if value.layout.dtype != tensor.dtype:
        value = graph.converted(value, Layout(tensor.shape, row_major(tensor.shape), 0, tensor.dtype))
    local, box = local_box(tensor) if is_dtensor(tensor) else (tensor, tuple(map(range, tensor.shape)))
    out, plan = local.detach(), plan_of(value)
    if not out.numel():
        return False
    if Layout.of(out).repeats_elements():
        once = tuple(slice(None if stride else 1) for stride in out.stride())
        out[once].copy_(whole.make(value, streams)[slices_of(box)][once])
    elif piecewise := Piecewise.of(value, plan):
        piecewise.write(out, box, streams)
    else:
        out.copy_(whole.make(value, streams)[slices_of(box)])
    torch.autograd.graph.increment_version(tensor)
    return any(step.draw is not None or step.generator is not None for step in plan.steps)
