"""Whether samples are independent.

Given their counts, independent samples come in every order with equal chance. The tests rest on that alone,
so a wrong law does not fail them.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from conformance.stats import tails
from conformance.stats.finding import ALPHA, Evidence, Finding, number
from conformance.stats.histogram import BLOCK
from conformance.stats.pairs import Pairs, classes_of
from conformance.stats.repeats import Repeats


class _Run(NamedTuple):
    start: int = 0
    length: int = 0
    cell: int = 0
    log_chance: float = 0.0

    def evidence(self, predicate: str, right: str) -> Evidence:
        sentence = f"{self.length:,} values in a row, from position {self.start:,}, {predicate}"
        return Evidence(sentence, f"x.ravel()[{self.start}:{self.start + 12}]", right)


class Sequence:
    """Takes samples in order, as the indices of their cells. `probabilities` only guides where to look."""

    def __init__(self, values: np.ndarray, probabilities: np.ndarray) -> None:
        # One more cell takes what is not finite.
        self._values = np.r_[values, np.nan]
        self._classes = classes_of(np.r_[probabilities, 0])
        self._pairs = Pairs()
        self._repeats = Repeats(probabilities)
        self._counts = np.zeros(len(self._values), np.int64)
        self._n = 0
        self._rises = self._falls = 0
        self._commonest = int(probabilities.argmax())
        # The longest run, and the longest of a rarer value, which the first would hide.
        self._constant = [_Run(), _Run()]
        self._sorted = _Run()

    def add(self, cells: np.ndarray) -> None:
        self._pairs.add(self._classes.take(cells))
        for start in range(0, len(cells), BLOCK):
            block = cells[start : start + BLOCK]
            self._counts += np.bincount(block, minlength=len(self._counts))
            self._repeats.add(block, self._n)
            self._add_runs(block)
            self._n += len(block)

    def add_apart(self, lag: int, first: np.ndarray, second: np.ndarray) -> None:
        """Pairs of samples that lie too far apart to come in one chunk."""
        self._pairs.add_pairs(lag, self._classes[first], self._classes[second])

    def findings(self) -> list[Finding]:
        return [
            Finding(
                "stretches",
                "must",
                self._stretch(self._constant[0], ALPHA) or self._stretch(self._constant[1], ALPHA),
                "No stretch is constant.",
            ),
            Finding(
                "repeats", "must", self._repeats.evidence(self._counts, ALPHA), "No stretch comes twice."
            ),
            Finding("order", "must", self._run(ALPHA / 2) or self._trend(ALPHA / 2), "No stretch is sorted."),
            Finding("pairs", "must", self._pairs.evidence(ALPHA), "Pairs of values are independent."),
        ]

    def _add_runs(self, block: np.ndarray) -> None:
        first, second = block[:-1:2], block[1::2]
        self._rises += int(np.count_nonzero(first < second))
        self._falls += int(np.count_nonzero(first > second))

        same = block[1:] == block[:-1]
        for kind, flags in enumerate([same, same & (block[1:] != self._commonest)]):
            length, start = _longest(flags)
            if length >= self._constant[kind].length:
                self._constant[kind] = _Run(self._n + start, length + 1, cell=int(block[start]))

        changes = np.flatnonzero(np.r_[True, ~same, True])
        distinct = block[changes[:-1]]
        rising = distinct[1:] > distinct[:-1]
        length, start = _longest(rising[1:] == rising[:-1])
        ties = np.diff(changes[start : start + length + 3])
        log_chance = special.gammaln(ties + 1).sum() - special.gammaln(ties.sum() + 1)
        if log_chance < self._sorted.log_chance:
            self._sorted = _Run(self._n + int(changes[start]), int(ties.sum()), log_chance=log_chance)

    def _stretch(self, run: _Run, alpha: float) -> Evidence | None:
        """The bound is over every stretch, so any number of runs may be tried."""
        count_and_n = np.array([self._counts[run.cell], self._n])
        log_orders = special.gammaln(count_and_n) - special.gammaln(count_and_n - run.length + 1)
        if log_orders[0] - log_orders[1] >= math.log(alpha / self._n):
            return None
        value = "not finite" if np.isnan(self._values[run.cell]) else number(self._values[run.cell])
        return run.evidence(f"are {value}: were they written?", "values that vary")

    def _run(self, alpha: float) -> Evidence | None:
        # There are n^2 / 2 stretches, and two directions.
        is_rare = self._sorted.log_chance < math.log(alpha / self._n**2)
        return self._sorted.evidence("are sorted.", "values in no order") if is_rare else None

    def _trend(self, alpha: float) -> Evidence | None:
        steps = self._rises + self._falls
        if not steps or tails.outlier(self._rises, steps, 0.5, 0.5, alpha) is None:
            return None
        sentence = f"Among neighbours, {self._rises:,} pairs rise and {self._falls:,} fall."
        return Evidence(sentence, "np.sign(np.diff(x.ravel())[::2]).mean()", "about 0")


def _longest(flags: np.ndarray) -> tuple[int, int]:
    """The length and the start of the longest run of true flags, by doubling and then halving."""
    if not flags.any():
        return 0, 0
    length = 1
    while (longer := flags[length:] & flags[:-length]).any():
        flags, length = longer, 2 * length
    step = length // 2
    while step:
        if (longer := flags[step:] & flags[:-step]).any():
            flags, length = longer, length + step
        step //= 2
    return length, int(flags.argmax())
