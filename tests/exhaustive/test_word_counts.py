"""All 2**32 words go through each map, and each value's count is held to its exact probability."""

import numpy as np
import pytest

from conformance.oracle.distributions import named
from conformance.oracle.laws import exact_law
from impl.maps import samplers
from tests.support.digests import digest, pinned
from tests.support.formats import NARROW, every_value
from tests.support.laws import CASES, NARROW_CASES
from tests.support.rounding import as_float64
from tests.support.words import count_patterns


def float32_error(case, edges):
    """How far float32 arithmetic may move each edge between two values: 8 roundings, or 4 for uniform."""
    if case.law().map.function is samplers.look_up:
        return 0
    if case.sampler == "uniform":
        origin, roundings = np.clip(0, case.parameters["low"], case.parameters["high"]), 4
    else:
        origin, roundings = case.parameters["mean"], 8
    return 2.0**-24 * (roundings * np.abs(edges - origin) + np.abs(edges) + abs(origin))


def narrow_law(distribution, dtype):
    """As `exact_law`: each value has the reals nearest to it, and the outermost in range have the rest."""
    values = as_float64(every_value(dtype))
    values = np.unique(values[np.isfinite(values) & (values >= distribution.low)])
    values = values[values <= distribution.high if distribution.closed else values < distribution.high]
    edges = np.concatenate([[distribution.low], (values[:-1] + values[1:]) / 2, [distribution.high]])
    return values, distribution.mass(edges[:-1], edges[1:])


@pytest.mark.parametrize("case", CASES + NARROW_CASES, ids=str)
def test_each_value_is_right_to_two_words_and_the_float32_error_at_its_edges(case):
    by_pattern = count_patterns(case.law())
    distribution = named(case.sampler, **case.parameters)
    values, probabilities = (narrow_law if case.dtype in NARROW else exact_law)(distribution, case.dtype)
    drawn = as_float64(every_value(case.dtype)[np.flatnonzero(by_pattern)])
    assert np.isfinite(drawn).all()
    assert distribution.low <= drawn.min()
    assert drawn.max() <= distribution.high if distribution.closed else drawn.max() < distribution.high

    counts = np.bincount(np.searchsorted(values, drawn), by_pattern[by_pattern > 0], len(values))
    edges = (values[:-1] + values[1:]) / 2
    slack = float32_error(case, edges)
    allowed = 1 + 2**32 * np.maximum(
        distribution.mass(edges - slack, edges), distribution.mass(edges, edges + slack)
    )
    error = np.abs(np.cumsum(counts - 2**32 * probabilities))[:-1]
    print(f"\n{case}: CDF error {error.max() / 2**32:.2e}, {error.max():.1f} words; {digest(by_pattern)}")
    assert (error <= allowed).all()
    assert digest(by_pattern) == pinned("word_counts")[str(case)]
