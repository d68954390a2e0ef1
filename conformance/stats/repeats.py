"""Stretches of values that come twice, found in bounded memory."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from conformance.stats.finding import Evidence

KEPT_CELLS = 2**21
_MULTIPLIER = 0x9E3779B1


class Repeats:
    """Keeps the windows with the smallest hashes. Two copies of a stretch keep the same ones."""

    def __init__(self, probabilities: np.ndarray) -> None:
        entropy = -math.log2(min(float(np.sum(probabilities**2)), 0.9))
        self._levels = min(max(math.ceil(math.log2(160 / entropy)), 4), 10)
        self.length = 2**self._levels
        self._room = KEPT_CELLS // self.length
        # Hashes, positions and windows, in parts that are joined only now and then.
        self._parts = [(np.empty(0, np.uint32), np.empty(0, np.int64), np.empty((0, self.length), np.uint8))]
        self._held = 0
        self._limit = 2**32 - 1

    def add(self, cells: np.ndarray, position: int) -> None:
        if len(cells) < self.length:
            return
        hashes = cells.astype(np.uint32)
        for level in range(self._levels):
            shifted = hashes[: -(2**level)] * pow(_MULTIPLIER, 2**level, 2**32)
            hashes = np.add(shifted, hashes[2**level :], out=shifted)
        hashes += 1
        hashes *= _MULTIPLIER
        new = np.flatnonzero(hashes <= self._limit)
        if len(new) > self._room:
            new = new[np.argpartition(hashes[new], self._room)[: self._room]]
        self._parts.append((hashes[new], position + new, sliding_window_view(cells, self.length)[new]))
        self._held += len(new)
        if self._held > 2 * self._room:
            hashes, positions, windows = self._joined()
            kept = np.argpartition(hashes, self._room)[: self._room]
            self._parts = [(hashes[kept], positions[kept], windows[kept])]
            self._held, self._limit = self._room, int(hashes[kept].max())

    def first(self, shares: np.ndarray, n: int, alpha: float) -> tuple[int, int] | None:
        """Both starts of the earliest repeat among `n` values. No cell is likelier than its share."""
        hashes, positions, windows = self._joined()
        order = np.argsort(hashes)
        tied = hashes[order[:-1]] == hashes[order[1:]]
        order = order[np.r_[tied, False][: len(order)] | np.r_[False, tied][: len(order)]]
        order = order[np.lexsort((positions[order], hashes[order]))]
        a, b = order[:-1], order[1:]
        varied = (windows[a] != windows[a, :1]).any(axis=1)  # A constant stretch is another finding.
        twins = np.flatnonzero(varied & (windows[a] == windows[b]).all(axis=1))
        twins = twins[np.log(shares)[windows[a[twins]]].sum(axis=1) < math.log(2 * alpha / n**2)]
        if not len(twins):
            return None
        twin = twins[positions[b[twins]].argmin()]
        return int(positions[a[twin]]), int(positions[b[twin]])

    def evidence(self, counts: np.ndarray, alpha: float) -> Evidence | None:
        """A window equals a given other one with at most the product of its values' shares of the rest."""
        n = int(counts.sum())
        if not (twins := self.first(np.maximum(counts, 1) / max(n - 2 * self.length, 1), n, alpha)):
            return None
        first, second = twins
        return Evidence(
            f"The {self.length} values from position {first:,} come again at position {second:,}.",
            show=f"x.ravel()[{first}:{first + 6}], x.ravel()[{second}:{second + 6}]",
            right="two different stretches",
        )

    def _joined(self) -> list[np.ndarray]:
        return [np.concatenate(part) for part in zip(*self._parts, strict=True)]
