"""Dependence between pairs of values, whatever the law of each."""

import math

import numpy as np
from scipy import fft

from conformance.stats import tails
from conformance.stats.finding import Evidence, about

CLASSES = 16
MOST_PAIRS = 2**17
"""For each lag and chunk."""
NEAR_LAGS = (1, 2, 3, 4, 8, 16, 32)

_EIGHTH, _PARITY = np.divmod(np.arange(CLASSES), 2)
# Coarse views see weak dependence in few samples. Fine ones see more kinds.
_VIEWS = [
    np.eye(view.max() + 1, dtype=np.int64)[view]
    for view in (
        _EIGHTH // 4,
        (_EIGHTH + 2) // 4 % 2,
        _PARITY,
        _EIGHTH // 2,
        np.arange(CLASSES),
    )
]


def classes_of(probabilities: np.ndarray) -> np.ndarray:
    """Each cell's class: its eighth of the law, and its last bit."""
    eighth = np.clip(8 * (np.cumsum(probabilities) - probabilities / 2), 0, 7).astype(np.uint8)
    return 2 * eighth + (np.arange(len(probabilities)) & 1).astype(np.uint8)


def table_of(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.bincount((first * CLASSES + second).ravel(), minlength=CLASSES**2).reshape(CLASSES, CLASSES)


def dependence(table: np.ndarray, alpha: float) -> str | None:
    """Given its margins, an entry is hypergeometric, with tails within the binomial's Chernoff bound."""
    n = table.sum()
    for view in _VIEWS if n else []:
        counts = view.T @ table @ view
        rows, shares = counts.sum(1, keepdims=True), counts.sum(0, keepdims=True) / n
        deviances = tails.deviance(counts, rows, shares)
        if deviances.max() > math.log(2 * counts.size * len(_VIEWS) / alpha):
            worst = deviances.argmax()
            expected = about((rows * shares).flat[worst])
            return (
                f"one kind of pair comes {counts.flat[worst]:,} times in {n:,}, where chance gives {expected}"
            )
    return None


class Pairs:
    """Tables of disjoint pairs: at short lags, at half a chunk, and at the lags that correlate most."""

    def __init__(self) -> None:
        self._tables: dict[tuple[int, int], np.ndarray] = {}
        self._suspects: list[int] | None = None
        self._searched = 0

    def add(self, classes: np.ndarray) -> None:
        if self._suspects is None:
            self._suspects = self._most_correlated_lags(classes[: 2**19])
        for lag in {*NEAR_LAGS, *self._suspects, len(classes) // 2} - {0}:
            for phase in (0, lag):
                rounds = (len(classes) - phase) // (2 * lag)
                if rounds > 0:
                    both = classes[phase : phase + 2 * lag * rounds].reshape(rounds, 2, lag)
                    some = both[:: rounds * lag // MOST_PAIRS | 1, :, :MOST_PAIRS]
                    self.add_pairs(lag, some[:, 0], some[:, 1], phase)
                elif not phase and lag < len(classes):
                    self.add_pairs(lag, classes[:-lag], classes[lag:])

    def add_pairs(self, lag: int, first: np.ndarray, second: np.ndarray, phase: int = 0) -> None:
        self._tables[lag, phase] = self._tables.get((lag, phase), 0) + table_of(first, second)

    def evidence(self, alpha: float) -> Evidence | None:
        for (lag, _), table in sorted(self._tables.items()):
            # A lag that the samples chose pays for every lag that they could have chosen.
            chosen = lag not in NEAR_LAGS and lag in (self._suspects or [])
            share = alpha / 2 / (2 * self._searched if chosen else 2 * len(NEAR_LAGS) + len(self._tables))
            if found := dependence(table, share):
                a, b = f"x.ravel()[:-{lag}]", f"x.ravel()[{lag}:]"
                spreads = f"abs({a} - x.mean()), abs({b} - x.mean())"
                show = f"np.corrcoef({a}, {b})[0, 1], np.corrcoef({spreads})[0, 1]"
                return Evidence(f"Values {lag:,} apart depend on each other: {found}.", show, "both about 0")
        return None

    def _most_correlated_lags(self, classes: np.ndarray) -> list[int]:
        """The lag at which values correlate most, and that at which their distances from the middle do."""
        self._searched = n = len(classes)
        position = (classes // 2).astype(np.float32) - 3.5
        lags = []
        for signal in (position, np.abs(position)) if n > 1 else ():
            power = np.abs(fft.rfft(signal - signal.mean(), size := fft.next_fast_len(2 * n, real=True))) ** 2
            scores = np.abs(fft.irfft(power, size)[1:n]) / np.sqrt(np.arange(n - 1, 0, -1, dtype=np.float32))
            lags.append(int(scores.argmax()) + 1)
        return lags
