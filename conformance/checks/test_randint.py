"""`randint`: its range, and no bias in the leading or the trailing digits."""

from collections.abc import Iterator

import numpy as np

from conformance.checks.support.require import require_fit
from conformance.checks.support.sampling import Draw, cases, chunks, require_independent_classes, shared
from conformance.harness.backend import Backend
from conformance.harness.check import Failure, check
from conformance.stats import fit
from conformance.stats.comparison import Comparison

BINS = 192
BOUNDS = {
    "0..10": (0, 10),
    "-96..96": (-96, 96),
    "5..6": (5, 6),
    "0..2": (0, 2),
    "-7..-2": (-7, -2),
    "0..3x2^14": (0, 3 * 2**14),
    "-3x2^30..3x2^30": (-3 * 2**30, 3 * 2**30),
    "2^55..2^55+192": (2**55, 2**55 + 192),
    "0..3x2^26": (0, 3 * 2**26),
    "0..3x2^29": (0, 3 * 2**29),
    "0..3x2^40": (0, 3 * 2**40),
    "0..3x2^61": (0, 3 * 2**61),
}
DRAWS = {name: Draw("randint", None, {"low": a, "high": b}, effort=1 / 4) for name, (a, b) in BOUNDS.items()}


def _above_low(backend: Backend, draw: Draw) -> Iterator[np.ndarray]:
    low, high = draw.keywords["low"], draw.keywords["high"]
    for _, x in chunks(backend, draw):
        if not low <= int(x.min()) <= int(x.max()) < high:
            sentence = f"The values run from {x.min()} to {x.max()}, outside [{low}, {high})."
            raise Failure(sentence, show="x.min(), x.max()", right=f"from {low} to {high - 1}")
        yield x.astype(np.int64) - low


@shared
def _digits(backend: Backend, draw: Draw) -> list[Comparison]:
    """Counts in equal parts of the range, and of the remainders by the number of parts."""
    low, span = draw.keywords["low"], draw.keywords["high"] - draw.keywords["low"]
    bins = min(span, BINS)
    leading, trailing = np.zeros((2, bins), np.int64)
    for x in _above_low(backend, draw):
        leading += np.bincount(x // (span // bins), minlength=bins)
        trailing += np.bincount(x % bins, minlength=bins)
    equal = np.full(bins, 1 / bins)
    return [
        Comparison(low + span // bins * np.arange(bins), leading, equal, binned=span > bins),
        Comparison(np.arange(bins), trailing, equal, subject=f"((x - {low}) % {bins})"),
    ]


@check("randint.shape", "must", cases=cases(DRAWS))
def test_values_stay_in_range_and_are_not_grossly_uneven(backend: Backend, draw: Draw) -> None:
    leading, trailing = _digits(backend, draw)
    require_fit(fit.gross, leading)
    require_fit(fit.missing, leading)
    require_fit(fit.missing, trailing)
    # Scaling too few random bits spreads the favoured values over the range, where a CDF hides them.
    if len(trailing.counts) == BINS:
        thirds, subject = trailing.counts.reshape(-1, 3).sum(axis=0), f"((x - {draw.keywords['low']}) % 3)"
        require_fit(fit.gross, Comparison(np.arange(3), thirds, np.full(3, 1 / 3), subject=subject))


@check("randint.law", "quality", cases=cases(DRAWS))
def test_there_is_no_modulo_bias(backend: Backend, draw: Draw) -> None:
    for digits in _digits(backend, draw):
        require_fit(fit.every_test, digits)


@check("randint.independence", "must")
def test_values_are_independent(backend: Backend) -> None:
    require_independent_classes(_above_low(backend, DRAWS["-96..96"]), np.full(BINS, 1 / BINS))
