"""A past commit's `impl` as one more rival, in a second process that takes turns with this one."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from math import inf
from pathlib import Path

from benchmarks import calls, commits, timing
from benchmarks.case import Case

_current: list[timing.Stopwatch] = []
"""In the second process, the stopwatch of the case that is being timed."""


class Baseline(ProcessPoolExecutor):
    def __init__(self, folder: Path) -> None:
        super().__init__(1, multiprocessing.get_context("spawn"), commits.import_from, (folder,))

    def stopwatch(self, case: Case) -> "_Remote | None":
        """None where that commit lacks the operator."""
        return _Remote(self) if self.submit(_prepare, case).result() else None


@dataclass
class _Remote:
    process: Baseline
    best: float = inf
    spent: float = 0

    def take_turn(self) -> None:
        timing.settle()
        self.best, self.spent = self.process.submit(_take_turn).result()


def _prepare(case: Case) -> bool:
    _current.clear()
    try:
        with calls.absence_as_not_implemented():
            _current.append(watch := timing.stopwatch(case, "impl"))
            with watch.context():
                watch.call()
    except NotImplementedError:
        return False
    finally:
        timing.settle()
    return True


def _take_turn() -> tuple[float, float]:
    (watch,) = _current
    watch.take_turn()
    timing.settle()
    return watch.best, watch.spent
