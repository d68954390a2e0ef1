"""The verdicts on count vectors drawn from exact laws. A vector of 2^30 draws costs no more than any."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import special, stats

from conformance.oracle.distributions import Normal, Uniform
from conformance.stats import fit, independence, tails, verdicts
from conformance.stats.comparison import Comparison
from conformance.stats.histogram import Histogram
from conformance.stats.pairs import dependence, table_of

VECTORS = 200
SIZES = [1, 30, 10**3, 10**5, 2**22, 2**30]
CASES = {
    "uniform": (Uniform(), "bfloat16"),
    "uniform-narrow": (Uniform(100, 101), "bfloat16"),
    "uniform-float16": (Uniform(0.1, 0.3), "float16"),
    "normal": (Normal(1, 0.25), "bfloat16"),
    "truncated": (Normal(3, 0.5, 2.25, 9), "float16"),
    "far": (Normal(0, 1, 8, math.inf), "bfloat16"),
}


def drawn(rng, n, probabilities):
    counts = np.zeros(len(probabilities), np.int64)
    possible = probabilities > 1e-18
    counts[possible] = rng.multinomial(n, probabilities[possible] / probabilities[possible].sum())
    return counts


def trimmed(h, law):
    """Without the cells that are too rare to matter, which would take most of the time."""
    c = h.against(law)
    p = c.pooled(starts := c.pools(1e-10))[1]
    return c.values[starts], p / p.sum()


def laws_of(case):
    h = Histogram(*CASES[case])
    h.counts[h.nearest.probabilities.argmax()] = 1
    return h, list(h.laws())


@pytest.mark.parametrize("case", CASES)
def test_no_test_alarms_on_200_vectors_from_each_legitimate_law(case):
    """At a level of 0.02, a test alarms at most that often. At the suite's own, never."""
    rng, (h, laws), loose = np.random.default_rng(0), laws_of(case), 0.02
    tests = [fit.runs, fit.ends, fit.missing, fit.ks, fit.moments, fit.g_test, fit.too_even]
    for law in laws:
        values, p = trimmed(h, law)
        alarms = dict.fromkeys(tests, 0)
        for vector in range(VECTORS):
            c = Comparison(values, drawn(rng, SIZES[vector % len(SIZES)], p), p)
            for test in tests:
                if test(c, loose):
                    alarms[test] += 1
                    assert test(c, verdicts.ALPHA / 6) is None
        assert max(alarms.values()) <= stats.binom.isf(1e-6, VECTORS, loose), (law.name, alarms)


def test_the_g_tests_p_values_are_uniform():
    rng, (h, laws) = np.random.default_rng(0), laws_of("uniform")
    values, p = trimmed(h, laws[0])
    found = [fit.g_statistic(Comparison(values, drawn(rng, 2**20, p), p)) for _ in range(VECTORS)]
    assert stats.kstest([special.chdtrc(freedom, g) for g, freedom in found], "uniform").pvalue > 1e-4


def test_the_test_of_pairs_keeps_its_level():
    rng = np.random.default_rng(0)
    skewed = rng.dirichlet(np.full(16, 0.3))
    tables = [table_of(*rng.choice(16, (2, 10 ** (1 + k % 4)), p=skewed)) for k in range(VECTORS)]
    assert sum(bool(dependence(table, 0.02)) for table in tables) <= stats.binom.isf(1e-6, VECTORS, 0.02)


@pytest.mark.parametrize("cells", [2, 5, 1000])
def test_the_tests_of_order_keep_their_level(cells, monkeypatch):
    monkeypatch.setattr(independence, "ALPHA", 0.02)
    rng, alarms = np.random.default_rng(0), Counter()
    p = rng.dirichlet(np.ones(cells))
    for k in range(VECTORS):
        sequence = independence.Sequence(np.arange(cells, dtype=float), np.full(cells, 1 / cells))
        sequence.add(rng.choice(cells, 3 * 8 ** (k % 4), p=p).astype(np.uint16))
        alarms.update(finding.name for finding in sequence.findings() if not finding.ok)
    assert max(alarms.values(), default=0) <= stats.binom.isf(1e-6, VECTORS, 0.02)


def test_binomial_tails_are_exact():
    threshold = int(stats.binom.isf(1e-9, 10**6, 1e-5))
    assert tails.outlier(threshold, 10**6, 1e-5, 1e-5, 2e-9) is None
    assert tails.outlier(threshold + 1, 10**6, 1e-5, 1e-5, 2e-9) == 0
    assert tails.outlier([0], 30, 0.5, 0.5, 2.01 * 2.0**-30) == 0
    assert tails.outlier([0], 30, 0.5, 0.5, 1.99 * 2.0**-30) is None


def faults(h):
    judged = [verdicts.in_range, verdicts.shape, verdicts.scatter, verdicts.in_bounds, verdicts.ends]
    judged += [verdicts.resolution, verdicts.bias, verdicts.law]
    judged += [verdicts.both_tails] if verdicts.tail_points(h.distribution) else []
    return [str(finding) for verdict in judged if not (finding := verdict(h)).ok]


@pytest.mark.parametrize("case", CASES)
def test_every_verdict_accepts_every_legitimate_law(case):
    rng, (h, laws) = np.random.default_rng(1), laws_of(case)
    for law in laws:
        for n in 2, 10**3, 2**30:
            h.counts = drawn(rng, n, law.probabilities)
            assert faults(h) == [], (law.name, n)


@pytest.mark.parametrize(
    ("distribution", "dtype"),
    [
        (Uniform(), "float16"),
        (Uniform(), "float32"),
        (Uniform(-0.0366, 0.0366), "bfloat16"),
        (Uniform(100, 101), "float16"),
        (Normal(), "float16"),
        (Normal(1000, 1), "float16"),
    ],
    ids=str,
)
def test_24_bits_and_float32_arithmetic_pass_at_2_to_the_30_draws(distribution, dtype):
    """The source's own law is counted over all its 2^24 outputs."""
    source, h = Histogram(distribution, dtype), Histogram(distribution, dtype)
    _, shift, scale = distribution.standard()
    u = np.arange(2**24, dtype=np.float32) * np.float32(2.0**-24)
    unit = u if isinstance(distribution, Uniform) else special.ndtri(np.maximum(u, 2.0**-25))
    inside = source.grid.values[source.grid.inside(distribution)]
    x = np.clip(np.float32(shift) + np.float32(scale) * unit, *inside[[0, -1]].astype(np.float32))
    source.add(x.astype(dtype))
    h.counts = drawn(np.random.default_rng(0), 2**30, source.counts / source.n)
    assert faults(h) == []


def test_one_missing_value_shows_once_40_are_expected():
    h = Histogram(Uniform(), "bfloat16")
    cell = int(h.grid.values.searchsorted(0.003))
    n = round(40 / h.nearest.probabilities[cell])
    h.counts = drawn(np.random.default_rng(0), n, h.nearest.probabilities)
    h.counts[cell] = 0
    assert not verdicts.resolution(h).ok
    assert not verdicts.law(h).ok


def test_float16s_rounding_laws_are_told_apart_at_2_to_the_24_draws():
    h, rng = Histogram(Uniform(), "float16"), np.random.default_rng(0)
    for law in list(h.laws())[:2]:
        h.counts = drawn(rng, 2**24, law.probabilities)
        assert verdicts.law(h).law == law.name
