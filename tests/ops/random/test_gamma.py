import ml_dtypes
import numpy as np
import pytest
from scipy import special, stats

import impl
from tests.ops.random import reference

ALPHAS = [0.02, 0.5, 0.999, 1, 1.001, 2.5, 100, 1e6]


@pytest.mark.parametrize("alpha", [*ALPHAS, 1e13, 1e300])
def test_values_agree_with_the_method_on_libm(alpha):
    drawn = impl.gamma(5000, alpha=alpha, beta=0.3, dtype="float64", seed=9)
    np.testing.assert_allclose(drawn, reference.gamma(5000, alpha, 0.3, 9), rtol=1e-12)


@pytest.mark.parametrize("alpha", ALPHAS)
def test_the_law_and_its_tails(alpha):
    shares = special.gammainc(alpha, 3 * impl.gamma(2**19, alpha=alpha, beta=3, dtype="float64", seed=0))
    edges = [0, 1e-4, 1e-3, *np.linspace(0.01, 0.99, 99), 1 - 1e-3, 1 - 1e-4, 1]
    assert stats.chisquare(np.histogram(shares, edges)[0], 2**19 * np.diff(edges)).pvalue > 1e-6


@pytest.mark.parametrize("alpha", [1e11, 2e12, 1e24])
def test_a_huge_alpha_keeps_its_spread(alpha):
    drawn = impl.gamma(2**17, alpha=alpha, dtype="float64", seed=0)
    assert stats.kstest((drawn - alpha) / alpha**0.5, "norm").pvalue > 1e-6


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
@pytest.mark.parametrize(("alpha", "beta"), [(0.01, 1), (2, 1), (2, 1e-4), (1, 1e-38), (3, 1e40)])
def test_narrow_dtypes_round_the_float64_draw_once_and_clamp(dtype, alpha, beta):
    limits = ml_dtypes.finfo(np.dtype(dtype))
    wide = impl.gamma(50_000, alpha=alpha, beta=beta, dtype="float64", seed=2)
    expected = impl.cast(wide.clip(float(limits.smallest_subnormal), float(limits.max)), dtype)
    assert impl.gamma(50_000, alpha=alpha, beta=beta, dtype=dtype, seed=2).tobytes() == expected.tobytes()


@pytest.mark.parametrize("alpha", [5e-324, 1e-300, 1e-5, 1, 1.7e308])
@pytest.mark.parametrize("beta", [5e-324, 1, 1.7e308])
def test_extreme_parameters_stay_positive_and_finite(alpha, beta):
    drawn = impl.gamma(2000, alpha=alpha, beta=beta, dtype="float64", seed=0)
    assert np.all((drawn > 0) & (drawn < np.inf))


@pytest.mark.parametrize(("alpha", "lower_rate"), [(0.002, 2.0**-1000), (2, 2.0**23)])
def test_nothing_underflows_before_the_rate_applies(alpha, lower_rate):
    rates = lower_rate, lower_rate * 2.0**1000
    large, small = (impl.gamma(9999, alpha=alpha, beta=rate, dtype="float64", seed=0) for rate in rates)
    np.testing.assert_allclose(small, np.ldexp(large, -1000), rtol=0, atol=5e-324)
    assert len(np.unique(large)) > 9000
