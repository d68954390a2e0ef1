"""Measuring one row of the table."""

from dataclasses import dataclass

import numpy as np
import torch

from benchmarks import calls
from benchmarks.case import BASELINE, PEERS, Entry
from benchmarks.inputs import Inputs
from benchmarks.operators import OPERATORS
from benchmarks.timing import Race, Stopwatch

AT_BANDWIDTH = 0.8
"""A CUDA kernel with this share of the card's bandwidth is done, whatever its ratio."""


@dataclass(frozen=True)
class Row:
    entry: Entry
    times: dict[str, float]
    """Seconds a call, for ours and for each rival that was timed."""
    bandwidth_share: float | None = None

    @property
    def peer(self) -> str:
        """The fastest of the peers that the line names."""
        named = self.entry.line.against if self.entry.line else PEERS
        return min((name for name in named if name in self.times), key=self.times.__getitem__)

    @property
    def peer_seconds(self) -> float:
        return self.times[self.peer]

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.times["impl"]

    @property
    def must(self) -> float | None:
        line = self.entry.line
        if line and line.from_baseline and BASELINE in self.times:
            return line.from_baseline(self.peer_seconds / self.times[BASELINE])
        return line.must if line else None

    @property
    def aim(self) -> float | None:
        return self.entry.line.aim if self.entry.line else None

    @property
    def verdict(self) -> str:
        """Empty for a row without a line."""
        if self.must is None:
            return ""
        if self.aim and self.ratio >= max(self.aim, self.must):
            return "meets aim"
        if self.entry.case.device == "cuda" and (self.bandwidth_share or 0) >= AT_BANDWIDTH:
            return "at bandwidth"
        return "meets must" if self.ratio >= self.must else "UNDER"


@np.errstate(invalid="ignore")  # NumPy warns when it casts a signalling NaN.
def measure(entry: Entry, race: Race) -> Row:
    case, line = entry.case, entry.line
    if entry.headline and line:
        times = race.run(case, rounds=9, needed=line.against)
    else:
        times = race.run(case, rounds=3)
    share = _bandwidth_share(entry, times["impl"]) if entry.headline or case.device == "cuda" else None
    return Row(entry, times, share)


def _bandwidth_share(entry: Entry, seconds: float) -> float | None:
    """The time that `fill_`, or `copy_` where there is an input, takes for as many bytes, over ours."""
    case = entry.case
    sources = OPERATORS[case.operator].needs & {"x", "float32"}
    if not sources and "out" not in OPERATORS[case.operator].needs:
        return None
    read = sum(getattr(Inputs(case, "impl"), name)().nbytes for name in sources)
    moved = read + calls.result_bytes(calls.prepare(case, "impl")())
    target = torch.zeros(moved // (4 if read else 2), dtype=torch.bfloat16, device=case.device)
    source = torch.ones_like(target)
    watch = Stopwatch((lambda: target.copy_(source)) if read else (lambda: target.fill_(1)), case.device)
    for _ in range(3):
        watch.take_turn()
    return watch.best / seconds
