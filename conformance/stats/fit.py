"""Tests of counts against one law. Each gives evidence or None, and false evidence with chance `alpha`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from conformance.oracle.coarse import GROSS
from conformance.stats import tails
from conformance.stats.comparison import Comparison
from conformance.stats.finding import Evidence, about

Test = Callable[[Comparison, float], Evidence | None]


def every_test(c: Comparison, alpha: float) -> Evidence | None:
    return runs(c, alpha / 2) or ks(c, alpha / 6) or moments(c, alpha / 6) or g_test(c, alpha / 6)


def runs(c: Comparison, alpha: float) -> Evidence | None:
    """Exact binomial tails of single values, and of runs of 4, 16, ... neighbours. Rare values are pooled."""
    starts = np.union1d(c.pools(1 / c.n), [c.support.start, c.support.stop % len(c.values)])
    scales = [starts[:: 4**power] for power in range(9) if 4**power < len(starts)]
    for scale in scales:
        counts, p = c.pooled(scale)
        share = alpha * len(scale) / sum(map(len, scales))
        if (k := tails.outlier(counts, c.n, p - 2 * c.tolerance, p + 2 * c.tolerance, share)) is not None:
            return c.miscount(*np.r_[scale, len(c.values)][k : k + 2])
    return None


def ends(c: Comparison, alpha: float) -> Evidence | None:
    """The first and the last possible value."""
    cells = [c.support.start, c.support.stop - 1]
    if len(c.values) == 2:  # One count decides the other, and the rarer is the more telling.
        cells = [int(c.probabilities.argmin())]
    p = c.probabilities[cells]
    k = tails.outlier(c.counts[cells], c.n, p - 2 * c.tolerance, p + 2 * c.tolerance, alpha)
    return None if k is None else c.miscount(cells[k], cells[k] + 1)


def missing(c: Comparison, alpha: float) -> Evidence | None:
    """A value that never comes, though it should."""
    cell = int(np.argmax(np.where(c.counts == 0, c.probabilities, -1)))
    p = c.probabilities[cell] - 2 * c.tolerance
    if c.counts[cell] or p <= 0 or special.xlog1py(c.n, -p) >= np.log(alpha / len(c.values)):
        return None
    distinct = about(-np.expm1(special.xlog1py(c.n, -c.probabilities)).sum())
    lost = c.miscount(cell, cell + 1)
    sentence = f"There are {np.count_nonzero(c.counts):,} distinct values, not {distinct}. {lost.sentence}"
    return replace(lost, sentence=sentence)


def ks(c: Comparison, alpha: float) -> Evidence | None:
    """The discrete Kolmogorov-Smirnov test."""
    cell = int(np.abs(c.gaps).argmax())
    return c.miscount(0, cell + 1) if abs(c.gaps[cell]) > tails.dkw(c.n, alpha) + c.tolerance else None


def gross(c: Comparison, alpha: float) -> Evidence | None:
    """The KS test, with room for every fault that is not gross."""
    return ks(replace(c, tolerance=c.tolerance + GROSS), alpha)


def moments(c: Comparison, alpha: float) -> Evidence | None:
    """The mean and the variance, of values held to the law's bulk so that Bernstein's bound applies."""
    first, last = c.values[c.cdf.searchsorted([1e-6, 1 - 1e-6])].astype(float)
    if first == last:
        return None
    span = last - first
    position = (np.clip(c.values, first, last) - first) / span
    centre = np.sum(position * c.probabilities)
    squares = (position - centre) ** 2
    for name, term, variation in ("mean", position, 1), ("variance", squares, 2 * squares.max()):
        exact, seen = np.sum(term * c.probabilities), np.sum(term * c.counts) / c.n
        variance = np.sum((term - exact) ** 2 * c.probabilities)
        slack = c.tolerance * variation
        if abs(seen - exact) <= tails.bernstein(c.n, variance + 4 * slack, term.max(), alpha / 2) + slack:
            continue
        errors = (seen - exact) / np.sqrt((variance + slack) / c.n)
        mean = first + span * centre
        right = f"{mean:.6g}" if name == "mean" else f"{(span * exact**0.5) ** 2:.6g}"
        return Evidence(
            f"The {name} of {c.n:,} values is {abs(errors):,.0f} standard errors "
            f"{'above' if errors > 0 else 'below'} the exact {right}.",
            show=f"np.mean({c.subject})" if name == "mean" else f"np.mean(({c.subject} - {mean:.9g}) ** 2)",
            right=f"about {right}",
            plot=c.plot(),
        )
    return None


def g_statistic(c: Comparison) -> tuple[float, int]:
    """G, with Williams's correction, and its degrees of freedom, on pools that expect 100 or more.

    Each pool is held to the probability within the tolerance that suits it best.
    """
    counts, p = c.pooled(c.pools(100 / c.n + 2 * c.tolerance))
    freedom = len(p) - 1
    if not freedom:
        return 0.0, 0
    expected = np.clip(counts, c.n * (p - 2 * c.tolerance), c.n * (p + 2 * c.tolerance))
    williams = 1 + (np.sum(1 / p) - 1) / (6 * c.n * freedom)
    return 2 * special.kl_div(counts, expected).sum() / williams, freedom


def g_test(c: Comparison, alpha: float) -> Evidence | None:
    g, freedom = g_statistic(c)
    if not freedom or special.chdtrc(freedom, g) >= alpha:
        return None
    return _scatter(
        c, f"The counts stray from the exact law: G is {g:,.0f} on {freedom:,} degrees of freedom."
    )


def too_even(c: Comparison, alpha: float) -> Evidence | None:
    """Independent draws scatter. With few pools, though, hitting every count exactly is no rarity."""
    g, freedom = g_statistic(replace(c, tolerance=0.0))
    if freedom < 30 or special.chdtr(freedom, g) >= alpha:
        return None
    sentence = (
        f"The counts are too even for independent draws: G is {g:,.1f} on {freedom:,} degrees of freedom."
    )
    return _scatter(c, sentence)


def _scatter(c: Comparison, sentence: str) -> Evidence:
    show = f"np.unique({c.subject}, return_counts=True)[1][-16:]"
    right = "counts that scatter by about their square roots"
    return Evidence(sentence, show, right, c.plot_near(int(c.probabilities.argmax())))
