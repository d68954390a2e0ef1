"""Counts beside their exact probabilities, and the evidence that they give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from conformance.stats.finding import Evidence, about, number
from conformance.stats.plot import Plot

PLOTTED = 24


@dataclass(frozen=True)
class Comparison:
    """Cell k holds what lies from `values[k]` up to the next value. The CDF may be off by `tolerance`."""

    values: np.ndarray
    counts: np.ndarray
    probabilities: np.ndarray
    tolerance: float = 0.0
    subject: str = "x"
    """The expression whose values were counted."""
    binned: bool = False
    """Whether a cell holds more than one value."""

    @cached_property
    def n(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def cdf(self) -> np.ndarray:
        return np.cumsum(self.probabilities)

    @cached_property
    def gaps(self) -> np.ndarray:
        """The empirical CDF less the exact one."""
        return np.cumsum(self.counts) / self.n - self.cdf

    @cached_property
    def support(self) -> slice:
        possible = np.flatnonzero(self.probabilities)
        return slice(int(possible[0]), int(possible[-1]) + 1)

    def pools(self, least: float) -> np.ndarray:
        """The first cells of pools that cover every cell, each with a probability of `least` or more."""
        before = np.r_[0, self.cdf]
        following = before.searchsorted(before + least).tolist()
        starts, start = [], 0
        while following[start] < len(before):
            starts.append(start)
            start = following[start]
        return np.array(starts or [0])

    def pooled(self, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.add.reduceat(self.counts, starts), np.add.reduceat(self.probabilities, starts)

    def miscount(self, start: int, stop: int) -> Evidence:
        """The count of the cells from `start` to `stop` is wrong."""
        excess = self.counts[start:stop] - self.n * self.probabilities[start:stop]
        if 0 < 0.9 * excess.sum() < excess.max():  # One value is to blame.
            start += int(excess.argmax())
            stop = start + 1
        seen, expected = self.counts[start:stop].sum(), self.n * self.probabilities[start:stop].sum()
        terms = [f"({self.subject} >= {self.values[start].item()!r})"] if start else []
        terms += [f"({self.subject} < {self.values[stop].item()!r})"] if stop < len(self.values) else []
        return Evidence(
            f"{self._describe(start, stop)} drawn {seen:,} times in {self.n:,}, "
            f"where the exact law gives {about(expected)}.",
            show=f"np.mean({' & '.join(terms) or 'True'})",
            right=f"about {expected / self.n:.3g}" if expected else "0",
            plot=self.plot_near(start) if stop - start <= PLOTTED // 4 else self.plot(),
        )

    def _describe(self, start: int, stop: int) -> str:
        first, of = number(self.values[start]), "" if self.subject == "x" else f" of {self.subject}"
        if stop - start == 1 and not self.binned:
            return f"The value {first}{of} is"
        if stop == len(self.values):
            return f"Values{of} from {first} up are"
        last = f"just under {number(self.values[stop])}" if self.binned else number(self.values[stop - 1])
        return f"Values{of} from {first} to {last} are" if start else f"Values{of} up to {last} are"

    def plot_near(self, cell: int) -> Plot:
        """The single values around `cell`."""
        used = np.flatnonzero((self.counts > 0) | (self.probabilities > 0))
        first = int(np.clip(used.searchsorted(cell) - PLOTTED // 2, 0, max(len(used) - PLOTTED, 0)))
        cells = used[first : first + PLOTTED]
        labels = [number(value) for value in self.values[cells]]
        return Plot(labels, (self.counts[cells] / self.n).tolist(), self.probabilities[cells].tolist())

    def plot(self) -> Plot:
        """Everything, in bins of about equal width."""
        used = np.flatnonzero((self.counts > 0) | (self.probabilities > 0.1 / self.n))
        if len(used) <= PLOTTED:
            return self.plot_near(int(used[0]) if len(used) else 0)
        first, last = self.values[[max(used[0], 1), used[-1]]].astype(float)
        starts = np.unique(self.values.searchsorted(np.linspace(first, last, PLOTTED, endpoint=False)))
        counts, probabilities = self.pooled(np.r_[0, starts[1:]])
        labels = [f"{value:.3g}" for value in self.values[starts]]
        return Plot(
            labels, (counts / self.n).tolist(), probabilities.tolist(), axis="bin, by its first value"
        )
