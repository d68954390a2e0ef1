"""The findings on a histogram. A statistical one fails only when every legitimate law is rejected."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from conformance.oracle.coarse import GROSS
from conformance.oracle.distributions import Distribution, Normal, interval, reach
from conformance.oracle.grid import rounded_bounds
from conformance.oracle.laws import COARSE_GRID, faulty_laws
from conformance.stats import fit, tails
from conformance.stats.comparison import Comparison
from conformance.stats.finding import ALPHA, Evidence, Finding, number
from conformance.stats.histogram import Histogram

SLIGHT = 2.0**-9
"""A CDF that is off by no more than this is a matter of quality."""
TAIL_SIGMAS = (2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9, 10)
UNREACHABLE_SIGMAS = 7
"""No source of 32 bits gets this far, so the tolerance does not excuse a value that does."""


def finite(h: Histogram) -> Finding:
    sentence = f"{h.not_finite:,} of {h.n + h.not_finite:,} values are NaN or infinite."
    fault = Evidence(sentence, "np.mean(~np.isfinite(x))", "0") if h.not_finite else None
    return Finding("finite", "must", fault, "Every value is finite.")


def in_range(h: Histogram) -> Finding:
    """Within the bounds, or within the bounds as the format rounds them."""
    d, format = h.distribution, h.grid.format
    exact, rounded = (
        format.inside(*bounds, d.closed) for bounds in [(d.low, d.high), rounded_bounds(d, format)]
    )
    first, last = h.grid.cell([min(exact[0], rounded[0]), max(exact[1], rounded[1])])
    where = interval(d) if exact == rounded else f"{interval(d)} with its bounds rounded to {format.name}"
    return Finding(
        "range", "must", _outside(h, slice(first, last + 1), where), f"No value is outside {where}."
    )


def in_bounds(h: Histogram) -> Finding:
    where = interval(h.distribution)
    fault = _outside(h, h.grid.inside(h.distribution), where)
    return Finding("bounds", "quality", fault, f"No value is outside {where}, as real numbers.")


def shape(h: Histogram) -> Finding:
    """The CDF is that of the continuous law, but for sampling error, rounding and a coarse source."""
    if not h.n:
        return Finding("shape", "must", _NOTHING)
    steps = h.distribution.mass(np.r_[-np.inf, h.grid.values], np.r_[h.grid.values, np.inf])
    cdf, below = np.cumsum(steps)[:-1], np.cumsum(np.r_[0, h.counts])
    distance = np.maximum(below[1:] / h.n - cdf, cdf - below[:-1] / h.n).max()
    # A source of few bits shows in the share of the typical value drawn, and may be off by as much.
    sizes = np.sort(h.counts[h.counts > 0])
    typical = sizes[np.cumsum(sizes).searchsorted(h.n / 2)] / h.n
    slack = steps.max() + min(SLIGHT + steps.max() + 2 * typical, GROSS) + h.distribution.tolerance
    used = np.flatnonzero((h.counts > 0) | (steps[1:] > 1 / h.n))
    counts, p = np.r_[below[used], below[used + 1]], np.r_[cdf[used], cdf[used]]
    if tails.outlier(counts, h.n, p - slack, p + slack, ALPHA) is not None:
        c = _closest(h)
        fault = c.miscount(0, int(np.abs(c.gaps).argmax()) + 1)
        sentence = f"The law is grossly wrong: its KS distance is {distance:.3g}, past {slack:.2g}."
        return Finding("shape", "must", replace(fault, sentence=f"{sentence} {fault.sentence}"))
    return Finding("shape", "must", None, f"The KS distance from the continuous law is {distance:.3g}.")


def both_tails(h: Histogram) -> Finding:
    """Each tail holds from half to twice its due."""
    fault = _under_every_law(h, partial(_tails, h.distribution))
    if fault and h.n:
        sentence = f"{fault.sentence} {_extremes(h)}"
        fault = replace(fault, sentence=sentence, show=f"{fault.show}, x.min(), x.max()")
    return Finding("tails", "must", fault, "Both tails hold their share.")


def ends(h: Histogram) -> Finding:
    return Finding(
        "ends", "quality", _under_every_law(h, fit.ends), "The first and last values have their share."
    )


def resolution(h: Histogram) -> Finding:
    note = f"No likely value is missing: {np.count_nonzero(h.counts):,} are distinct."
    return Finding("resolution", "quality", _under_every_law(h, fit.missing), note)


def bias(h: Histogram) -> Finding:
    return Finding(
        "bias", "quality", _under_every_law(h, fit.moments), "The mean and the variance are right."
    )


def scatter(h: Histogram) -> Finding:
    # Counts that hug any one law are too even, so here every law is a chance of a false alarm.
    laws = list(h.laws()) if h.n else []
    faults = (fit.too_even(h.against(law), ALPHA / len(laws)) for law in laws)
    return Finding("scatter", "must", next(filter(None, faults), None), "The counts scatter as they should.")


def law(h: Histogram) -> Finding:
    """Every value has its exact probability. Either way, the finding names the law that fits."""
    if not h.n:
        return Finding("law", "quality", _NOTHING)
    for candidate in h.laws():
        if not fit.every_test(h.against(candidate), ALPHA):
            return Finding("law", "quality", None, f"The law that fits is {candidate.name}.", candidate.name)
    fault = fit.every_test(_closest(h), ALPHA)
    assert fault
    name = _faulty_name(h)
    verdict = f"The law that fits is {name}." if name else "No known law fits."
    return Finding("law", "quality", replace(fault, sentence=f"{fault.sentence} {verdict}"), law=name)


def tail_points(d: Distribution) -> list[tuple[float, bool, float]]:
    """Where tails are measured, as (sigmas, upper, point). Near a bound, there is an end and not a tail."""
    if not isinstance(d, Normal):
        return []
    return [
        (sigmas, upper, point)
        for sigmas in TAIL_SIGMAS
        for upper, point in zip((False, True), reach(d, special.ndtr(-sigmas)), strict=True)
        if (d.high - point if upper else point - d.low) > d.std / 2
    ]


_NOTHING = Evidence("There is no finite value to judge.", "np.isfinite(x).sum()", "every value")


def _under_every_law(h: Histogram, test: fit.Test) -> Evidence | None:
    if not h.n:
        return _NOTHING
    if not all(test(h.against(candidate), ALPHA) for candidate in h.laws()):
        return None
    return test(_closest(h), ALPHA)


def _closest(h: Histogram) -> Comparison:
    """The fairest yardstick: nearest with clamp, unless another legitimate law is much closer."""
    comparisons = [h.against(candidate) for candidate in h.laws()]
    distances = np.array([np.abs(c.counts / c.n - c.probabilities).sum() for c in comparisons])
    return comparisons[int(np.argmax(distances <= 1.5 * distances.min()))]


def _faulty_name(h: Histogram) -> str | None:
    if h.own_law:
        others = Histogram(h.distribution, h.grid.format.name).laws()
        if name := next((o.name for o in others if not fit.every_test(h.against(o), ALPHA)), None):
            return f"{name}, not the stream's {h.nearest.name}"
    for candidate in faulty_laws(h.distribution, h.grid):
        if not fit.every_test(h.against(candidate), ALPHA):
            return candidate.name
    # Arithmetic in 16 bits bends a grid in too many ways to list, but leaves holes among the values drawn.
    drawn = np.flatnonzero(h.counts)
    between = slice(drawn[0], drawn[-1] + 1)
    holes = (h.counts[between] == 0) & (h.n * h.nearest.probabilities[between] > 40)
    return f"{COARSE_GRID} of {len(drawn):,} values" if np.count_nonzero(holes) >= 16 else None


def _tails(d: Distribution, c: Comparison, alpha: float) -> Evidence | None:
    points = tail_points(d)
    cuts = c.values.searchsorted([point for _, _, point in points])
    spans = [
        slice(cut, len(c.values)) if upper else slice(0, cut)
        for (_, upper, _), cut in zip(points, cuts, strict=True)
    ]
    counts = [c.counts[span].sum() for span in spans]
    p = np.array([c.probabilities[span].sum() for span in spans])
    excused = np.array([sigmas < UNREACHABLE_SIGMAS or c.tolerance > GROSS for sigmas, _, _ in points])
    k = tails.outlier(counts, c.n, p / 2 - c.tolerance, 2 * p + c.tolerance * excused, alpha)
    if k is None:
        return None
    fault = c.miscount(spans[k].start, spans[k].stop)
    verdict = "A tail is too heavy." if counts[k] > c.n * p[k] else "A tail is thin or missing."
    return replace(fault, sentence=f"{verdict} {fault.sentence}", plot=c.plot())


def _extremes(h: Histogram) -> str:
    first, last = h.grid.values[np.flatnonzero(h.counts)[[0, -1]]]
    return f"The values run from {number(first)} to {number(last)}." if h.grid.format.width == 16 else ""


def _outside(h: Histogram, cells: slice, where: str) -> Evidence | None:
    below, above = int(h.counts[: cells.start].sum()), int(h.counts[cells.stop :].sum())
    if not below + above:
        return None
    c = h.against(h.nearest)
    edge = h.grid.values[cells.stop - 1 if above else cells.start]
    terms = [f"(x < {h.grid.values[cells.start].item()!r})"] if below else []
    terms += [f"(x >= {h.grid.values[cells.stop].item()!r})"] if above else []
    sentence = f"{below + above:,} of {h.n:,} values are outside {where}. {_extremes(h)}".strip()
    plot = c.plot_near(int(c.values.searchsorted(edge)))
    return Evidence(sentence, f"np.sum({' | '.join(terms)}), x.min(), x.max()", "a count of 0", plot)
