import itertools
import math
import subprocess
import sys
from fractions import Fraction

import gfloat
import mpmath
import numpy as np
import pytest
import randomgen

from conformance.oracle import philox
from conformance.oracle.distributions import Gamma, Normal, Uniform
from conformance.oracle.formats import DTYPES_16BIT, FORMATS
from conformance.oracle.grid import Bins, every_value
from conformance.oracle.laws import exact_law, faulty_laws, legitimate_laws
from conformance.oracle.unique import unique
from tests.conformance.backends.arithmetic import wide
from tests.conformance.backends.reference import GFLOAT


def test_the_checks_and_the_audit_do_not_import_impl():
    code = "import sys, conformance.cli.audit, conformance.checks.catalogue as c; c.all_checks()"
    code += "; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "conformance.checks.test_stream" in modules
    assert not {"impl", "torch", "numba"} & set(modules)


@pytest.mark.parametrize("dtype", DTYPES_16BIT)
def test_every_pattern_decodes_and_encodes(dtype):
    format = FORMATS[dtype]
    x = format.patterns()
    np.testing.assert_array_equal(format.widen(x), wide(x))
    numbers = x[~np.isnan(wide(x))]
    assert format.array(format.widen(numbers)).tobytes() == numbers.tobytes()


@pytest.mark.parametrize("dtype", GFLOAT)
def test_rounding_agrees_with_gfloat(dtype):
    format, rng = FORMATS[dtype], np.random.default_rng(0)
    below = np.r_[rng.integers(-format.top, format.top, 20_000), -3:3, format.top - 1]
    x = format.value(below) + rng.choice([0, 0.25, 0.5, 0.75], len(below)) * (
        format.value(below + 1) - format.value(below)
    )
    x = np.r_[x, format.largest * np.array([1 + 2.0**-30, 1.01, -1.01, 4, -4])]
    for method, mode in (
        (format.nearest, gfloat.RoundMode.TiesToEven),
        (format.floor, gfloat.RoundMode.TowardNegative),
    ):
        np.testing.assert_array_equal(format.value(method(x)), gfloat.round_ndarray(GFLOAT[dtype], x, mode))


def test_the_oracle_is_the_same_under_flush_to_zero():
    torch = pytest.importorskip("torch")
    format = FORMATS["bfloat16"]
    torch.set_flush_denormal(True)
    try:
        values, p = exact_law(Uniform(0, 4 * 2.0**-133), "bfloat16")
        decoded = format.widen(format.patterns()[:4])
    finally:
        torch.set_flush_denormal(False)
    assert (values[p > 0] / 2.0**-133).tolist() == (decoded / 2.0**-133).tolist() == [0, 1, 2, 3]
    assert p[p > 0].tolist() == [0.125, 0.25, 0.25, 0.375]


def test_each_law_on_a_range_of_two_values():
    grid, distribution = every_value(FORMATS["bfloat16"]), Uniform(100, 101)
    laws = {}
    for law in *legitimate_laws(distribution, grid), *faulty_laws(distribution, grid):
        laws.setdefault(
            law.name,
            dict(
                zip(grid.values[law.probabilities > 0], law.probabilities[law.probabilities > 0], strict=True)
            ),
        )
    assert laws["nearest with clamp"] == {100: 0.25, 100.5: 0.75}
    assert laws["nearest with rejection"] == pytest.approx({100: 1 / 3, 100.5: 2 / 3})
    assert laws["round down"] == laws["nearest with the top wrapped to the bottom"] == {100: 0.5, 100.5: 0.5}
    assert laws["nearest unclamped"] == {100: 0.25, 100.5: 0.5, 101: 0.25}


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [("bfloat16", -0.0366, 0.0366), ("bfloat16", -3e38, 1e38), ("float16", 0.1, 0.3)],
)
def test_the_uniform_law_agrees_with_fractions(dtype, low, high):
    values, p = exact_law(Uniform(low, high), dtype)
    inside = (low <= values) & (values < high)
    edges = [
        Fraction(low),
        *(Fraction(a + b) / 2 for a, b in itertools.pairwise(values[inside])),
        Fraction(high),
    ]
    exact = [float((b - a) / (edges[-1] - edges[0])) for a, b in itertools.pairwise(edges)]
    np.testing.assert_allclose(p[inside], exact, rtol=1e-12)
    assert not p[~inside].any()


NORMALS = [
    Normal(),
    Normal(-100, 3),
    Normal(0, 1, -2, 2),
    Normal(0, 1, 8, 9),
    Normal(0, 1, -math.inf, -50),
    Normal(0, 1e6, 1, 1.5),
    Normal(0.1, 0.02, 0, 1e-3),
]


def tail(d, x):
    """Signed so that the window's side keeps its digits."""
    z = (mpmath.mpf(x) - d.mean) / d.std
    return -mpmath.ncdf(-z) if d.low > d.mean else mpmath.ncdf(z)


@pytest.mark.parametrize("d", NORMALS, ids=str)
@pytest.mark.parametrize("dtype", DTYPES_16BIT)
def test_the_normal_law_agrees_with_mpmath_even_for_rare_values(d, dtype):
    values, p = exact_law(d, dtype)
    inside = np.flatnonzero((d.low <= values) & (values <= d.high))
    edges = np.r_[d.low, (values[inside][1:] + values[inside][:-1]) / 2, d.high]
    likely = np.flatnonzero(p[inside] > 1e-50)
    with mpmath.workdps(90):
        for k in {*likely[:: len(likely) // 25 + 1], likely[-1], p[inside].argmax()}:
            exact = (tail(d, edges[k + 1]) - tail(d, edges[k])) / (tail(d, d.high) - tail(d, d.low))
            assert p[inside[k]] == pytest.approx(float(exact), rel=1e-8, abs=0)


@pytest.mark.parametrize("d", [*NORMALS, Uniform(-5, 10), Gamma(0.5, 3)], ids=str)
def test_the_quantile_inverts_the_cdf(d):
    u = np.array([2.0**-33, 1e-3, 0.4, 0.5, 0.9, 1 - 2.0**-33])
    np.testing.assert_allclose(d.mass(-np.inf, d.quantile(u)), u, rtol=1e-6, atol=2e-9 * (d.high - d.low < 2))
    assert d.mass(d.upper_quantile(1e-3), np.inf) == pytest.approx(1e-3, rel=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "d", [Uniform(), Uniform(0.1, 0.3), Uniform(100, 100.001), Uniform(-3e38, 3e38), Normal(5, 0.1)], ids=str
)
def test_wide_values_fall_in_the_bin_that_holds_them(d, dtype):
    format = FORMATS[dtype]
    grid = Bins(format, d)
    ordinals = np.r_[grid.starts, grid.starts[1:] - 1, format.top]
    x = format.pack(np.abs(ordinals), ordinals < 0)
    np.testing.assert_array_equal(grid.cells(x), grid.cell(ordinals))
    assert grid.cells(format.array([np.nan, -np.inf])).tolist() == [grid.size] * 2


def test_a_range_without_a_value_is_refused():
    with pytest.raises(ValueError, match=r"enclose a bfloat16 value, got \[1.001, 1.002\)"):
        exact_law(Uniform(1.001, 1.002), "bfloat16")


@pytest.mark.parametrize(("counter", "key", "block"), philox.KNOWN_ANSWERS)
def test_philox_gives_the_published_answers(counter, key, block):
    assert tuple(philox.philox(counter, key)) == block


def test_the_words_agree_with_randomgen():
    seed, offset, call = 2**63 + 12345, 2**34 - 6, 5
    counter = (philox.OPERATORS["normal"] << 56 | call) << 64 | offset // 4
    expected = randomgen.Philox(key=seed, counter=counter - 1, number=4, width=32).random_raw(52)[2:]
    np.testing.assert_array_equal(philox.words("normal", 50, seed=seed, offset=offset, call=call), expected)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_unique_agrees_with_numpy_in_float64(axis):
    pool = [-np.inf, -1.5, -0.0, 0.0, 2.0, *([np.nan] if axis is None else [])]
    x = np.random.default_rng(0).choice(pool, (60, 2))
    for seen, right in zip(
        unique(FORMATS["bfloat16"].array(x), axis), np.unique(x, True, True, True, axis), strict=True
    ):
        np.testing.assert_array_equal(wide(seen), right)
