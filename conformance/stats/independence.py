"""Whether samples are independent. These tests hold for any law, so a wrong law alone does not fail them."""

import math

import numpy as np
from scipy import special

from conformance.stats import tails
from conformance.stats.finding import ALPHA, Evidence, Finding, number
from conformance.stats.histogram import BLOCK
from conformance.stats.pairs import Pairs, classes_of, dependence, table_of
from conformance.stats.repeats import Repeats


class Sequence:
    """Takes samples in order, as the indices of their cells. `probabilities` only guides where to look."""

    def __init__(self, values: np.ndarray, probabilities: np.ndarray) -> None:
        # One more cell takes what is not finite.
        self._values = np.r_[values, np.nan]
        self.classes = classes_of(np.r_[probabilities, 0])
        self.pairs = Pairs()
        self._repeats = Repeats(probabilities)
        self._counts = np.zeros(len(self._values), np.int64)
        self._n = 0
        self._rises = self._falls = 0
        self._constant = (0, 0, 0)  # length, position, cell
        self._sorted = (0, 0)  # distinct values, position

    def add(self, cells: np.ndarray) -> None:
        self.pairs.add(self.classes.take(cells))
        for start in range(0, len(cells), BLOCK):
            block = cells[start : start + BLOCK]
            self._counts += np.bincount(block, minlength=len(self._counts))
            self._repeats.add(block, self._n)
            self._add_runs(block)
            self._n += len(block)

    def findings(self) -> list[Finding]:
        ceilings = tails.ceiling(self._counts, ALPHA / 4)
        repeat = self._repeats.evidence(ceilings, self._n, ALPHA / 2)
        return [
            Finding("stretches", "must", self._stretch(ceilings, ALPHA / 2), "No stretch is constant."),
            Finding("repeats", "must", repeat, "No stretch comes twice."),
            Finding("order", "must", self._order(ceilings, ALPHA / 2), "No stretch is sorted."),
            Finding("pairs", "must", self.pairs.evidence(ALPHA), "Pairs of values are independent."),
        ]

    def _add_runs(self, block: np.ndarray) -> None:
        first, second = block[:-1:2], block[1::2]
        self._rises += int(np.count_nonzero(first < second))
        self._falls += int(np.count_nonzero(first > second))
        same = block[1:] == block[:-1]
        length, start = _longest(same)
        self._constant = max(self._constant, (length + 1, self._n + start, int(block[start])), key=_first)
        changed = np.r_[True, ~same]
        distinct = block[changed]
        rising = distinct[1:] > distinct[:-1]
        length, start = _longest(rising[1:] == rising[:-1])
        if len(rising) and length + 2 > self._sorted[0]:
            self._sorted = length + 2, self._n + int(np.flatnonzero(changed)[start])

    def _stretch(self, ceilings: np.ndarray, alpha: float) -> Evidence | None:
        length, start, cell = self._constant
        if (length - 1) * math.log(ceilings[cell]) >= math.log(alpha / self._n):
            return None
        value = "not finite" if np.isnan(self._values[cell]) else number(self._values[cell])
        sentence = f"{length:,} values in a row, from position {start:,}, are {value}: were they written?"
        return Evidence(sentence, f"x.ravel()[{start}:{start + 12}]", "values that vary")

    def _order(self, ceilings: np.ndarray, alpha: float) -> Evidence | None:
        length, start = self._sorted
        # Once ties are dropped, a step is at most 1 / (1 - p) times as likely, and one order in k! ascends.
        chance = -special.xlog1py(length, -min(ceilings.max(), 1 - 1e-9)) - special.gammaln(length + 1)
        if chance < math.log(alpha / (4 * self._n)):
            sentence = f"A stretch with {length:,} distinct values, from position {start:,}, is sorted."
            return Evidence(sentence, f"x.ravel()[{start}:{start + 12}]", "values in no order")
        steps = self._rises + self._falls
        if steps and tails.outlier(self._rises, steps, 0.5, 0.5, alpha / 2) is not None:
            sentence = f"Among neighbours, {self._rises:,} pairs rise and {self._falls:,} fall."
            show = "np.sign(np.diff(x.ravel())[::2]).mean()"
            return Evidence(sentence, show, "about 0")
        return None


def unrelated(x: np.ndarray, y: np.ndarray) -> Finding:
    """Two small samples of one size: they share no stretch, and are independent place by place."""
    _, cells, counts = np.unique(np.r_[x, y], return_inverse=True, return_counts=True)
    cells, shares = cells.astype(np.uint16), counts / counts.sum()
    repeats, classes = Repeats(shares), classes_of(shares)[cells]
    repeats.add(cells, 0)
    fault = None
    if np.array_equal(cells[: len(x)], cells[len(x) :]):
        fault = Evidence("give the same values.")
    elif found := dependence(table_of(classes[: len(x)], classes[len(x) :]), ALPHA / 2):
        fault = Evidence(f"give values that depend on each other: {found}.")
    elif repeat := repeats.evidence(tails.ceiling(counts, ALPHA / 4), len(cells), ALPHA / 4):
        fault = Evidence(f"overlap. Laid end to end, t{repeat.sentence[1:]}")
    return Finding("unrelated", "must", fault)


def _first(run: tuple[int, ...]) -> int:
    return run[0]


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
