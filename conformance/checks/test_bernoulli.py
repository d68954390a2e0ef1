"""`bernoulli`, as it makes the mask for a 16-bit tensor."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from conformance.checks.support.draws import ELEMENTWISE
from conformance.checks.support.require import require, require_fit, require_form
from conformance.checks.support.sampling import Draw, cases, chunks, require_independent_classes, shared
from conformance.checks.support.shapes import SMALL
from conformance.harness.backend import Backend
from conformance.harness.check import Failure, check
from conformance.oracle.coarse import GROSS
from conformance.oracle.formats import DTYPES_16BIT, FORMATS, widen
from conformance.stats import fit, pairs
from conformance.stats.comparison import Comparison
from conformance.stats.finding import ALPHA, Evidence, Finding


def _rates(*rates: float) -> dict[str, Draw]:
    return {f"{dtype},{p:g}": Draw("bernoulli", dtype, {"p": p}) for dtype in DTYPES_16BIT for p in rates}


RATES = cases(
    _rates(0.0001, 0.001, 0.1, 0.5, 0.9, 0.999),
    {name: replace(draw, effort=2) for name, draw in _rates(1e-5, 0.99999).items()},
)


def _masks(backend: Backend, draw: Draw) -> Iterator[np.ndarray]:
    format = FORMATS[str(draw.dtype)]
    for _, x in chunks(backend, draw):
        ones = format.bits(x) == format.bits(format.array(1.0))
        if others := np.count_nonzero((format.bits(x) << 1 != 0) ^ ones):
            raise Failure(f"{others:,} values are neither 0 nor 1.", show="np.unique(x)", right="[0, 1]")
        yield ones


@shared
def _counts(backend: Backend, draw: Draw) -> Comparison:
    ones, n = np.array([(np.count_nonzero(mask), mask.size) for mask in _masks(backend, draw)]).sum(axis=0)
    p = draw.keywords["p"]
    return Comparison(np.arange(2), np.array([n - ones, ones]), np.array([1 - p, p]), tolerance=2.0**-23)


# Long, and with seeds of their own, because a comparison the wrong way round errs once in 2^24.
CERTAIN = {
    name: replace(draw, effort=8, seed=100 * place)
    for place, (name, draw) in enumerate(_rates(0.0, 1.0).items(), 1)
}


@check("bernoulli.certain", "must", cases=cases(CERTAIN))
def test_rates_of_zero_and_one_are_certain(backend: Backend, draw: Draw) -> None:
    counts, p = _counts(backend, draw).counts, int(draw.keywords["p"])
    if wrong := counts[1 - p]:
        raise Failure(f"At a rate of {p}, {wrong:,} values are {1 - p}.", show=f"np.sum(x != {p})", right="0")
    for shape in SMALL:
        x = require_form(backend.run(draw.call(shape)), shape, draw.dtype)
        if np.any(widen(x) != p):
            raise Failure(
                f"At a rate of {p}, shape {shape} holds other values.", show=f"np.sum(x != {p})", right="0"
            )


@check("bernoulli.rate", "must", cases=RATES)
def test_the_rarer_outcome_is_within_a_quarter_of_its_rate(backend: Backend, draw: Draw) -> None:
    counts = _counts(backend, draw)
    require_fit(fit.ends, replace(counts, tolerance=min(counts.probabilities.min() / 4, GROSS) / 2))


@check("bernoulli.law", "quality", cases=RATES)
def test_the_rate_is_not_rounded(backend: Backend, draw: Draw) -> None:
    require_fit(fit.ends, _counts(backend, draw))


@check("bernoulli.independence", "must")
def test_values_are_independent(backend: Backend) -> None:
    require_independent_classes(_masks(backend, ELEMENTWISE["bernoulli"]), np.full(2, 0.5))
    # A sparse mask often has a kernel of its own, and only all of its pairs hold enough rare ones.
    for p in 0.01, 0.1, 0.99:
        masks = _masks(backend, Draw("bernoulli", "bfloat16", {"p": p}, effort=1 / 2))
        tables = [pairs.table_of(*mask.view(np.uint8).reshape(-1, 2).T) for mask in masks]
        fault = None
        if found := pairs.dependence(np.sum(tables, axis=0), ALPHA):
            sentence = f"At a rate of {p}, values 1 apart depend on each other: {found}."
            fault = Evidence(sentence, "np.corrcoef(x[::2], x[1::2])[0, 1]", "about 0")
        require(Finding("neighbours", "must", fault))
