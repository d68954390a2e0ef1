"""The stream as docs/stream.md defines it, against independent implementations."""

import math

import mpmath
import numpy as np
import pytest
import randomgen
from scipy import special

import impl
from impl.core import dtypes
from impl.core.layout import StreamIndexing
from impl.maps import probit
from impl.maps.samplers import WORDS
from impl.ops.random.laws import draw_array
from impl.ops.random.normal import normal_law, truncated_normal_law
from tests.support.rounding import as_float64
from tests.support.words import fed, run
from tools import fit_probit


def philox_words(key, number, first, count):
    counter = ((number << 64 | first // 4) - 1) % 2**128  # randomgen steps before its first block.
    generator = randomgen.Philox(key=key, counter=counter, number=4, width=32)
    return generator.random_raw(first % 4 + count)[first % 4 :].astype(np.uint32)


@pytest.mark.parametrize("first", [0, 1, 3, 2**34 - 401, 2**64 - 1000])
@pytest.mark.parametrize(("key", "number"), [(0, 0), (2**64 - 1, 2**64 - 1), (0x123456789, 3 << 56 | 2**33)])
def test_words_are_philox_4x32_10(key, number, first):
    words = draw_array(WORDS, (key, number), (1000,), "uint32", StreamIndexing(first))
    np.testing.assert_array_equal(words, philox_words(key, number, first, 1000))


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-1, 0), (-0.3, 2.1), (100, 101), (-7, -5)])
def test_uniform_is_measured_from_the_point_nearest_zero(low, high):
    words = philox_words(5, 0, 0, 10_000).astype(np.int64)
    anchor = min(max(low, 0), high)
    crossing = (anchor - low) / (high - low) * 2**32
    origin = min(math.floor(crossing), 2**32 - 1)
    fraction = np.float32(round((0.5 - crossing + origin) * 2**24) / 2**24)
    expected = ((words - origin).astype(np.float32) + fraction) * np.float32((high - low) / 2**32) + anchor
    seen = impl.uniform(10_000, low=low, high=high, seed=5, dtype="float32")
    np.testing.assert_array_equal(seen, expected.clip(low, np.nextafter(np.float32(high), -np.inf)))


def test_float64_takes_two_words_an_element():
    high, low = philox_words(9, 0, 6, 200).astype(object).reshape(-1, 2).T
    expected = ((high << 32 | low) / 2**64).astype(np.float64)
    np.testing.assert_allclose(impl.uniform(100, dtype="float64", seed=9, offset=3), expected, rtol=2**-51)


def test_bernoulli_compares_the_word():
    expected = philox_words(2, 3 << 56, 0, 100_000) < round(0.001 * 2**32)
    for dtype in dtypes.SEARCHABLE:
        np.testing.assert_array_equal(
            impl.bernoulli(100_000, p=0.001, seed=2, dtype=dtype), expected.astype(dtype)
        )
    assert impl.bernoulli(1000, p=1).all()
    assert not impl.bernoulli(1000, p=0).any()


def words_of_every_size():
    distances = np.unique(np.geomspace(1, 2**31, 200_000).astype(np.int64)) - 1
    return np.concatenate([distances, 2**31 - 1 - distances, 2**31 + distances, 2**32 - 1 - distances])


def through(law, words):
    return as_float64(run(fed(law), words.astype(np.uint32), np.empty(len(words), np.float32)))


def test_normal_has_float32_accuracy_from_the_centre_to_the_ends():
    words = words_of_every_size()
    z = through(normal_law("float32", 0.0, 1.0), words)
    np.testing.assert_allclose(z, special.ndtri((words + 0.5) / 2**32), rtol=6 * 2.0**-24)
    np.testing.assert_array_equal(z, -through(normal_law("float32", 0.0, 1.0), 2**32 - 1 - words))


@pytest.mark.parametrize(
    ("low", "high"), [(-2, 2), (-2.05, 2.05), (-3, 3), (0, math.inf), (-math.inf, 0), (-1, 0), (-30, 0.4)]
)
def test_truncated_normal_has_float32_accuracy(low, high):
    words = words_of_every_size()
    z = through(truncated_normal_law("float32", 0.0, 1.0, float(low), float(high)), words)
    start, stop = special.ndtr(low), special.ndtr(high)
    below, above = (words + 0.5) / 2**32, (2**32 - words - 0.5) / 2**32
    under, over = start + below * (stop - start), special.ndtr(-high) + above * (stop - start)
    expected = np.copysign(special.ndtri(np.minimum(under, over)), under - over)
    np.testing.assert_allclose(z, expected, rtol=8 * 2.0**-24, atol=1e-14)


@pytest.mark.parametrize(
    ("low", "high"),
    [(-math.inf, math.inf), (-2, 2), (-1e-9, 3e-9), (3, math.inf), (-9, -8), (2, 2 + 1e-6), (50, math.inf)],
)
def test_float64_truncated_normal_inverts_the_cdf(low, high):
    upper, lower = philox_words(4, 2 << 56, 0, 100).astype(object).reshape(-1, 2).T
    seen = impl.truncated_normal(50, low=low, high=high, dtype="float64", seed=4)
    with mpmath.workdps(50):
        start, stop, *reached = (mpmath.ncdf(-x) for x in (low, high, *seen.tolist()))
        for word, x, beyond in zip(upper << 32 | lower, seen, reached, strict=True):
            density = mpmath.npdf(x) / (start - stop)
            error = (start - beyond) / (start - stop) - (word + mpmath.mpf(0.5)) / 2**64
            assert abs(error) < 1e-14 + 8 * density * np.spacing(abs(x))


def test_the_probit_table_is_what_its_script_makes():
    np.testing.assert_array_equal(probit.cubics(), fit_probit.table().view(np.uint32).reshape(-1))


def test_a_diagonal_counts_flat_positions_of_the_whole_array():
    keywords = {"seed": 1, "diag_num": 4, "diag_step": 5, "diag_val": -3}
    expected = impl.uniform(25, seed=1)
    expected[:19:6] = -3
    np.testing.assert_array_equal(impl.uniform((5, 5), **keywords), expected.reshape(5, 5))
    np.testing.assert_array_equal(impl.uniform(18, offset=7, **keywords), expected[7:])
    turned = impl.uniform(out=np.empty((5, 5), "bfloat16").T, **keywords)
    np.testing.assert_array_equal(turned, expected.reshape(5, 5))
    assert impl.uniform((), diag_num=1, diag_val=7, device="cpu") == 7


@pytest.mark.parametrize("dtype", dtypes.WIDE_FLOATS)
def test_a_law_without_spread_gives_its_value_rounded(dtype):
    value = impl.cast(np.full(3, 0.1), dtype)
    np.testing.assert_array_equal(impl.uniform(3, low=0.1, high=0.1, dtype=dtype), value)
    np.testing.assert_array_equal(impl.normal(3, mean=0.1, std=0, dtype=dtype), value)
    np.testing.assert_array_equal(impl.truncated_normal(3, mean=0.1, std=0, dtype=dtype), value)
    np.testing.assert_array_equal(
        impl.truncated_normal(3, mean=0.1, std=0, low=0, high=1, dtype=dtype), value
    )
    assert (impl.truncated_normal(3, low=2, high=2, dtype=dtype) == 2).all()
