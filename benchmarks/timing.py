"""Timing rivals in turn, so that a change in the machine's load falls on all of them."""

import contextlib
import math
import time
import timeit
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import torch

from benchmarks import calls
from benchmarks.case import PEERS, Case

MARGIN = 3
"""A peer this many times slower than another is not going to be the fastest."""
_BATCH_SECONDS = 0.002
_TURN_SECONDS = 0.015
_ROUND_SECONDS = 0.25
_PATIENCE_SECONDS = 0.5
_LONG_CALL_SECONDS = 2
_PROBE_ELEMENTS = 10**5


class Watch(Protocol):
    """One rival's calls for one case: the least seconds a call, and the seconds spent on them."""

    best: float
    spent: float

    def take_turn(self) -> None: ...


@dataclass
class Stopwatch:
    """The least time a call, over batches that are long enough for the clock and for a device's queue."""

    call: calls.Call
    device: str
    context: Callable[[], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext
    compiles: bool = True
    best: float = math.inf
    spent: float = 0
    batches: int = 0

    def take_turn(self) -> None:
        if self.device == "cpu":
            settle()
        with self.context():
            if not self.batches:
                self._time_batch()
                self.spent = 0
                if self.best > _LONG_CALL_SECONDS and not self.compiles:
                    self.spent = self.best
                    return
            until = self.spent + _TURN_SECONDS
            while self.spent < until:
                self._time_batch()

    def _time_batch(self) -> None:
        number = max(1, int(_BATCH_SECONDS / self.best))
        seconds = timeit.Timer(self.call, timer=self._clock).timeit(number)
        self.best = min(self.best, seconds / number)
        self.spent += seconds
        self.batches += 1

    def _clock(self) -> float:
        if self.device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()


def settle() -> None:
    """Wait for the last library's threads, which spin for a while before they sleep."""
    for _ in range(50):
        busy = time.process_time()
        time.sleep(0.005)
        if time.process_time() - busy < 0.0005:
            return


@dataclass
class Race:
    """Times cases, and remembers which peers were hopeless at the last smaller size."""

    guests: Mapping[str, Callable[[Case], Watch | None]] = field(default_factory=dict)
    """Optional rivals, which run in every round of the cases that they have a call for."""
    _earlier: dict[Case, dict[int, dict[str, float]]] = field(default_factory=dict)

    def run(self, case: Case, rounds: int, needed: tuple[str, ...] = ()) -> dict[str, float]:
        """Seconds a call, by library. The `needed` peers are timed in every round, however slow."""
        hopeless = self._hopeless(case) - set(needed)
        watches: dict[str, Watch] = {
            name: stopwatch(case, name) for name in calls.libraries(case) if name not in hopeless
        }
        watches |= {name: watch for name, guest in self.guests.items() if (watch := guest(case))}
        for _ in range(rounds):
            fastest = min(watch.best for name, watch in watches.items() if name in PEERS)
            for name, watch in watches.items():
                contends = name not in PEERS or name in needed or watch.best <= MARGIN * fastest
                # One short turn can be all noise, so even a loser gets a few.
                if watch.spent < rounds * (_ROUND_SECONDS if contends else _TURN_SECONDS):
                    watch.take_turn()
        seconds = {name: watch.best for name, watch in watches.items()}
        self._earlier.setdefault(replace(case, elements=0), {})[case.elements] = seconds
        return seconds

    def _hopeless(self, case: Case) -> set[str]:
        """Peers that lost by the margin at a smaller size, and would take long here."""
        peers = set(calls.libraries(case)[1:])
        if case.elements <= _PROBE_ELEMENTS or len(peers) == 1:
            return set()
        sizes = self._earlier.setdefault(replace(case, elements=0), {})
        if _PROBE_ELEMENTS not in sizes:
            self.run(replace(case, elements=_PROBE_ELEMENTS), rounds=2)
        size = max(size for size in sizes if size < case.elements)
        seconds = {name: sizes[size].get(name, math.inf) for name in peers}
        cutoff = max(MARGIN * min(seconds.values()), _PATIENCE_SECONDS * size / case.elements)
        return {name for name in peers if seconds[name] > cutoff}


def stopwatch(case: Case, library: str) -> Stopwatch:
    compiles = library in ("impl", "jax") or case.device == "cuda"
    return Stopwatch(
        calls.prepare(case, library), case.device, lambda: calls.context(case, library), compiles
    )
