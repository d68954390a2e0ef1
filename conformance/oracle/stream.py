"""The values that the stream's definition allows for each word."""

import numpy as np

from conformance.oracle.distributions import Distribution, Normal
from conformance.oracle.formats import Format

SLACK_WORDS = 2


def allowed_ordinals(distribution: Distribution, format: Format, words: np.ndarray) -> tuple[np.ndarray, ...]:
    """The least and greatest ordinal for each word: the inverse CDF, rounded to nearest and clamped.

    The two differ only where the error of float32 arithmetic straddles a rounding edge.
    """
    first, last = format.inside(distribution.low, distribution.high, distribution.closed)
    limits = []
    for side in (-1, 1):
        u = np.clip(words + (0.5 + side * SLACK_WORDS), 2.0**-8, 2.0**32 - 2.0**-8) / 2.0**32
        x = distribution.quantile(u)
        if isinstance(distribution, Normal):
            error = 2.0**-20 * np.abs(x - distribution.mean) + 2.0**-22 * abs(distribution.mean)
        else:
            error = 2.0**-21 * np.abs(x)
        limits.append(np.clip(format.nearest(x + side * error), first, last))
    return tuple(limits)


def bernoulli(p: float, words: np.ndarray) -> np.ndarray:
    return words.astype(np.int64) < round(p * 2**32)


def stochastically_rounded(x: np.ndarray, format: Format, words: np.ndarray) -> np.ndarray:
    """Finite float64 `x` goes up in magnitude when its discarded fraction, as 32 bits, and the word carry."""
    below, fraction = format.split(x)
    magnitudes = below + (np.floor(fraction * 2**32) + words >= 2**32)
    return format.pack(
        np.where(np.abs(x) > format.largest, np.abs(format.nearest(x)), magnitudes), np.signbit(x)
    )
