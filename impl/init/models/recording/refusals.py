"""Why a record may not be replayed."""

from impl.init.models import torch_private
from impl.init.models.errors import InitializationError, listed
from impl.init.models.layouts import Layout
from impl.init.models.memory import held_by
from impl.init.models.recording.constants import Constant
from impl.init.models.recording.entries import Holding, Waiting, entry_of, origin_of, record_of
from impl.init.models.recording.live import plan_of
from impl.init.models.regions import Region
from impl.init.models.tree import Node, Slot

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


def check_recorded(waiting: list[Waiting]) -> None:
    changed, blank, detached = [], [], []
    constants: dict[Constant, str] = {}
    for (node, slot, _), origin in waiting:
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


def check_unrecorded(nodes: list[Node], holdings: list[Holding]) -> None:
    """Only real tensors that the block was handed, or that lie outside what it built, may have no record."""
    records = [(node.name, record) for node in nodes if (record := record_of(node.module))]
    was_emptied = any(record.was_emptied for _, record in records)
    recorded_trees = tuple(f"{name}." if name else "" for name, record in records if record.root)
    wiped, unknown = [], []
    for holding in holdings:
        slot, record = holding.slot, record_of(holding.node.module)
        if slot.tensor.is_meta:
            unknown.append(slot.name)
        elif not holding.is_registered or origin_of(holding):
            continue
        elif holding.key not in record.handed if record else slot.name.startswith(recorded_trees):
            unknown.append(slot.name)
        elif record.was_emptied if record else was_emptied:
            wiped.append(slot.name)
    _refuse(_UNRECORDED, unknown)
    _refuse(_WIPED, wiped)


def check_apart(written: list[Slot], kept: list[Slot]) -> None:
    kept_in = {torch_private.storage_behind(held_by(slot.tensor)): slot for slot in kept}
    for slot in written:
        if other := kept_in.get(held_by(slot.tensor).untyped_storage()):
            ours, theirs = (Region.of(Layout.of(held_by(each.tensor))) for each in (slot, other))
            if ours.meets(theirs):
                raise InitializationError(
                    f"{slot.name} shares memory with {other.name}: keep both, or neither"
                )


def _refuse(message: str, names: list[str]) -> None:
    if names:
        raise InitializationError(message.format(listed(names)))
