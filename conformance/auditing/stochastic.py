"""The statistics of stochastic rounding, in which each input has a chance of its own."""

import math

import numpy as np

from conformance.stats import tails
from conformance.stats.finding import ALPHA, Evidence, about
from conformance.stats.pairs import CLASSES, Pairs

# Fine near the ends, where too few random bits show.
_SMALL = 2.0 ** np.arange(-14, -3)
EDGES = np.r_[0, _SMALL, np.arange(1, 8) / 8, 1 - _SMALL[::-1], 1]
_BINS = len(EDGES) - 1


class Bias:
    """By sign and by fraction of a step: the inputs, how many went away from zero, and how many should."""

    def __init__(self) -> None:
        self._sums = np.zeros((3, 2, _BINS))

    def add(self, fractions: np.ndarray, negative: np.ndarray, away: np.ndarray) -> None:
        groups = EDGES.searchsorted(fractions, side="right") - 1 + _BINS * negative
        for sums, weights in zip(self._sums, (None, away, fractions), strict=True):
            sums += np.bincount(groups, weights, minlength=2 * _BINS).reshape(2, _BINS)

    def evidence(self, tolerance: float) -> Evidence | None:
        """Chernoff's bound holds for trials of unequal chances, at their mean chance."""
        signs = {"": slice(0, 2), "positive ": slice(0, 1), "negative ": slice(1, 2)}
        spans = [(start, stop) for start in range(_BINS) for stop in range(start + 1, _BINS + 1)]
        groups = [(sign, start, stop) for sign in signs for start, stop in spans]
        n, seen, due = np.transpose([self._sums[:, signs[s], a:b].sum(axis=(1, 2)) for s, a, b in groups])
        rate, chance = seen / np.maximum(n, 1), due / np.maximum(n, 1)
        deviances = tails.deviance(seen, n, np.clip(rate, chance - tolerance, chance + tolerance))
        if deviances[worst := int(deviances.argmax())] <= math.log(2 * len(groups) / ALPHA):
            return None
        sign, start, stop = groups[worst]
        return Evidence(
            f"Of {n[worst]:,.0f} {sign}inputs that lie {EDGES[start]:.5g} to {EDGES[stop]:.5g} of a step "
            f"past a value, {seen[worst]:,.0f} round away from zero, "
            f"where the exact law gives {about(due[worst])}."
        )


class Noise:
    """Whether roundings share their random numbers.

    A value goes away from zero when a uniform number is below its fraction. A number drawn afresh from the
    side that it must have been on is uniform too, whatever the inputs, and is related to the kernel's own.
    """

    def __init__(self) -> None:
        self._pairs = Pairs()
        # Not a seed that a kernel under audit is likely to have used.
        self._generator = np.random.default_rng(list(b"conformance.audit"))

    def add(self, fractions: np.ndarray, away: np.ndarray, is_random: np.ndarray) -> None:
        fresh = self._generator.random(len(fractions))
        numbers = np.where(is_random, np.where(away, fresh * fractions, 1 - fresh * (1 - fractions)), fresh)
        self._pairs.add(np.minimum(numbers * CLASSES, CLASSES - 1).astype(np.uint8))

    def evidence(self) -> Evidence | None:
        found = self._pairs.evidence(ALPHA)
        return found and Evidence(f"Is the noise used twice? {found.sentence}")
