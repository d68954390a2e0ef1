"""Tail probabilities and concentration bounds."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special


def deviance(count: ArrayLike, n: ArrayLike, p: ArrayLike) -> np.ndarray:
    """Chernoff's exponent: a binomial tail from `count` outwards holds at most exp(-deviance)."""
    expected = np.multiply(n, p)
    return special.rel_entr(count, expected) + special.rel_entr(
        np.subtract(n, count), np.subtract(n, expected)
    )


def outlier(counts: ArrayLike, n: int, least: ArrayLike, most: ArrayLike, alpha: float) -> int | None:
    """The index of a count that no binomial with a probability from `least` to `most` explains.

    The tails are exact, and each of the two tails of each count has an equal share of `alpha`.
    """
    seen = np.atleast_1d(counts)
    p = np.clip(seen / n, np.clip(least, 0, 1), np.clip(most, 0, 1))
    # Exact tails are slow, and only the counts with the largest deviance can have the smallest.
    for index in np.argsort(-deviance(seen, n, p), kind="stable")[:4]:
        k = int(seen[index])
        if k / n > p[index]:
            tail = special.betainc(k, n - k + 1, p[index])
        else:
            tail = special.betaincc(k + 1, n - k, p[index]) if k < n else 1.0
        if tail < alpha / (2 * len(seen)):
            return int(index)
    return None


def dkw(n: int, alpha: float) -> float:
    """The Dvoretzky-Kiefer-Wolfowitz bound on the KS distance of `n` samples."""
    return math.sqrt(math.log(2 / alpha) / (2 * n))


def bernstein(n: int, variance: float, spread: float, alpha: float) -> float:
    """Bernstein's bound on the error of a mean of `n` terms that lie in an interval of length `spread`."""
    exponent = math.log(2 / alpha)
    return math.sqrt(2 * variance * exponent / n) + 2 * spread * exponent / (3 * n)
