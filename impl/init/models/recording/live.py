"""The steps on which a value depends."""

import heapq
from typing import NamedTuple

from impl.init.models.recording.constants import Constant
from impl.init.models.recording.graph import Step, Value
from impl.init.models.regions import EMPTY


class Plan(NamedTuple):
    steps: list[Step]
    """In the order in which the constructor took them."""
    is_complete: bool
    """False if it depends on memory that nothing wrote."""

    def draws(self) -> list[Step]:
        return [step for step in self.steps if step.draw is not None]

    def constants(self) -> list[Constant]:
        return [step.call.operator for step in self.steps if isinstance(step.call.operator, Constant)]


def plan_of(value: Value) -> Plan:
    """Walk back through time, until every byte that is needed has been overwritten."""
    needed = {value.storage: value.region}
    queue: list[tuple[int, Step]] = []
    queued: set[Step] = set()
    live = []

    def follow(earlier: Value) -> None:
        if (step := earlier.writer) is not None and step not in queued and needed.get(earlier.storage):
            queued.add(step)
            heapq.heappush(queue, (-step.number, step))

    follow(value)
    while queue:
        _, step = heapq.heappop(queue)
        if any(needed.get(written.storage, EMPTY).meets(written.region) for written in step.writes):
            live.append(step)
            for written in step.writes if step.overwrites else step.new:
                needed[written.storage] = needed.get(written.storage, EMPTY) - written.region
            for read in step.reads:
                needed[read.storage] = needed.get(read.storage, EMPTY) | read.region
                follow(read)
        for written in step.targets:
            follow(written)
    return Plan(live[::-1], not any(needed.values()))
