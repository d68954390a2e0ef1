"""Giving a model what its record says. Every refusal comes before the first write."""

from collections.abc import Iterator

import torch
from torch import Tensor

from impl.arrays.kinds import is_dtensor
from impl.arrays.sharding import local_box, slices_of
from impl.core.layout import row_major
from impl.init.models import memory, torch_private
from impl.init.models.errors import InitializationError
from impl.init.models.layouts import Layout
from impl.init.models.recording import graph, refusals, watch, whole
from impl.init.models.recording.entries import (
    ATTRIBUTE,
    Holding,
    Origin,
    Waiting,
    entry_of,
    holdings_of,
    origin_of,
    record_of,
)
from impl.init.models.recording.graph import Value
from impl.init.models.recording.live import plan_of
from impl.init.models.recording.pieces import Piecewise
from impl.init.models.recording.streams import Root, Streams
from impl.init.models.tree import Node, Slot, every_node
from impl.rng.generator import Generator


def applies(root: Node, slots: list[Slot], kept: set[str], is_exclusive: bool) -> bool:
    """Whether there is a record. If `only=` picks nothing that it made, such as a new head, there is none."""
    holdings = holdings_of([node for node in root.parents_first() if record_of(node.module)])
    return any(origin_of(h) for h in holdings if not (is_exclusive and h.slot.name in kept)) or any(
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
        recorded = [Waiting(h, origin) for h in chosen if (origin := self._current_origin(h))]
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
        refusals.check_unrecorded(self._nodes, [h for h in chosen if id(h.slot.tensor) not in accounted])
        refusals.check_recorded(self._waiting)
        self.unallocated = [w.holding.slot for w in recorded if id(w.holding.slot.tensor) not in absent]

    def check(self) -> None:
        """What can only be seen once there is memory."""
        kept = [holding.slot for holding in self._holdings if holding.slot.name in self._kept]
        refusals.check_apart([waiting.holding.slot for waiting in self._waiting], kept)

    def write(self, generator: Generator) -> list[Slot]:
        """Returns the slots that hold random values."""
        streams = Streams(generator, self._roots())
        is_random = [_write(holding.slot.tensor, origin.value, streams) for holding, origin in self._waiting]
        if self.device is not None:
            self._write_strays(self.device, streams)
        return [waiting.holding.slot for waiting, flag in zip(self._waiting, is_random, strict=True) if flag]

    def _current_origin(self, holding: Holding) -> Origin | None:
        """What an older block made may have been trained since. Beside a newer block, it is left alone."""
        origin = origin_of(holding)
        return origin if origin and (origin.recording in self._unfinished or not self._unfinished) else None

    def _roots(self) -> Iterator[tuple[str, Root]]:
        """Those in the model, under their names there; then those of which it is a part; then the rest."""
        for node in self._nodes:
            if (record := record_of(node.module)) and record.root:
                yield node.name, record.root
        origins = [origin for holding in self._holdings if (origin := origin_of(holding))]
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


def _is_absent(holding: Holding) -> bool:
    return holding.slot.tensor.is_meta and (holding.is_registered or holding.node.is_absent())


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
