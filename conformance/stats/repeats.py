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
        self._hashes = np.empty(0, np.uint32)
        self._positions = np.empty(0, np.int64)
        self._windows = np.empty((0, self.length), np.uint16)
        self._limit = 2**32 - 1

    def add(self, cells: np.ndarray, position: int) -> None:
        if len(cells) < self.length:
            return
        hashes = cells.astype(np.uint32)
        for level in range(self._levels):
            hashes = hashes[: -(2**level)] * pow(_MULTIPLIER, 2**level, 2**32) + hashes[2**level :]
        hashes = (hashes + 1) * _MULTIPLIER
        room = KEPT_CELLS // self.length
        new = np.flatnonzero(hashes <= self._limit)
        if len(new) > room:
            new = new[np.argpartition(hashes[new], room)[:room]]
        self._hashes = np.r_[self._hashes, hashes[new]]
        self._positions = np.r_[self._positions, position + new]
        self._windows = np.r_[self._windows, sliding_window_view(cells, self.length)[new]]
        if len(self._hashes) > room:
            self._keep(np.argpartition(self._hashes, room)[:room])
            self._limit = int(self._hashes.max())

    def evidence(self, counts: np.ndarray, alpha: float) -> Evidence | None:
        """A window equals a given other one with at most the product of its values' shares of the rest."""
        n = int(counts.sum())
        log_shares = np.log(np.maximum(counts, 1) / max(n - 2 * self.length, 1))
        self._keep(np.lexsort((self._positions, self._hashes)))
        twins = np.flatnonzero(self._hashes[:-1] == self._hashes[1:])
        windows = self._windows[twins]
        varied = (windows != windows[:, :1]).any(axis=1)  # A constant stretch is another finding.
        twins = twins[varied & (windows == self._windows[twins + 1]).all(axis=1)]
        twins = twins[log_shares[self._windows[twins]].sum(axis=1) < math.log(2 * alpha / n**2)]
        if not len(twins):
            return None
        twin = twins[self._positions[twins + 1].argmin()]
        first, second = self._positions[twin : twin + 2]
        return Evidence(
            f"The {self.length} values from position {first:,} come again at position {second:,}.",
            show=f"x.ravel()[{first}:{first + 6}], x.ravel()[{second}:{second + 6}]",
            right="two different stretches",
        )

    def _keep(self, order: np.ndarray) -> None:
        self._hashes, self._positions, self._windows = (
            self._hashes[order],
            self._positions[order],
            self._windows[order],
        )
