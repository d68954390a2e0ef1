"""float8, float6 and float4, on few kernels. tests/exhaustive has every format and mode."""

import math

import numpy as np
import pytest
import torch

import impl
from impl.core.formats import FORMATS
from tests.support.digests import narrow_digests, pinned
from tests.support.formats import NARROW, assert_casts_as_gfloat, every_value, hard_inputs, reference
from tests.support.rounding import as_float64, assert_same_values

E4M3, FNUZ, E2M1 = "float8_e4m3fn", "float8_e4m3fnuz", "float4_e2m1fn"


@pytest.mark.parametrize(
    ("source", "dtype", "rounding", "saturate"),
    [
        ("float32", E4M3, "nearest", None),
        ("float32", E4M3, "stochastic", None),
        ("float32", FNUZ, "toward_zero", False),
        ("float32", "float8_e5m2", "nearest", True),
        ("float64", E4M3, "nearest", None),
        ("float64", E2M1, "nearest", True),
    ],
)
def test_ties_and_ends_round_as_gfloat_does(source, dtype, rounding, saturate):
    assert_casts_as_gfloat(hard_inputs(dtype, source), dtype, rounding, saturate)


@pytest.mark.parametrize("dtype", NARROW)
def test_the_hosts_rounding_is_gfloats(dtype):
    x = hard_inputs(dtype, "float64")
    x = x[abs(x) < 1e300]
    patterns = np.array([FORMATS[dtype].encode(each) for each in x.tolist()], np.uint8)
    assert_same_values(patterns.view(dtype), reference(x, dtype))


@pytest.mark.parametrize("dtype", [FNUZ, E2M1])
def test_widening_and_unique_see_every_pattern(dtype):
    x = every_value(dtype)
    assert_same_values(impl.cast(x), x)
    values, counts = impl.unique(x, return_counts=True)
    assert values.dtype == dtype
    np.testing.assert_equal((as_float64(values), counts), np.unique(as_float64(x), return_counts=True))


@pytest.mark.parametrize(
    ("last", "saturate", "message"),
    [(math.nan, True, "a NaN"), (-math.inf, None, "an infinity"), (1, False, "neither")],
)
def test_a_format_without_nan_refuses_before_it_writes_or_draws(last, saturate, message):
    x, out, generator = np.ones(200_000, np.float32), np.zeros(200_000, E2M1), impl.Generator(0)
    x[-1] = last
    with pytest.raises(ValueError, match=message):
        impl.cast(x, rounding="stochastic", saturate=saturate, out=out, generator=generator)
    assert not impl.to_bits(out).any()
    assert generator.get_state() == impl.Generator(0).get_state()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: impl.cast(1.0, E4M3, saturate="yes"), TypeError, "saturate must be"),
        (lambda: impl.cast(torch.ones(2), E2M1), TypeError, "torch has no dtype"),
        (lambda: impl.cast(every_value(FNUZ), E2M1), ValueError, "a NaN"),
        (lambda: impl.cast(math.nan, E2M1), ValueError, "a NaN"),
        (lambda: impl.normal(2, dtype=E2M1, device="cpu"), TypeError, "torch has no dtype"),
        (lambda: impl.to_torch(every_value(E2M1)), TypeError, "torch has no dtype"),
        (lambda: impl.uniform(2, high=7, dtype=E2M1), ValueError, "past the largest"),
        (lambda: impl.uniform(2, dtype=E4M3, diag_num=1, diag_val=math.inf), ValueError, "past the largest"),
        (lambda: impl.init.constant_(np.empty(2, E4M3), math.inf), ValueError, "past the largest"),
        (lambda: impl.init.constant_(np.empty(2, E2M1), math.nan), ValueError, "no NaN"),
        (lambda: impl.init.assign_(np.empty(1, E2M1), torch.tensor([math.nan])), ValueError, "value holds"),
        (lambda: impl.from_bits(np.uint8([16]), E2M1), ValueError, "fit in 4 bits"),
        (lambda: impl.from_bits([-1], E2M1), ValueError, "fit in 4 bits"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("dtype", NARROW)
def test_each_value_prints_as_a_decimal_that_reads_back(dtype):
    x = every_value(dtype)
    assert_same_values(reference([float(impl.to_string(x[i, ...])) for i in range(len(x))], dtype), x)


def test_printing_is_shortest():
    assert impl.to_string(np.array([0.1, -448, np.nan], E4M3)).strip("[]").split() == ["0.1", "-450", "nan"]


@pytest.mark.parametrize("dtype", NARROW)
def test_bits_arrays_and_tensors_share_memory(dtype):
    x = every_value(dtype)
    bits = impl.to_bits(x)
    assert (bits.dtype, bits.tolist()) == (np.uint8, list(range(len(x))))
    assert np.shares_memory(impl.from_bits(bits, dtype), x)
    assert_same_values(impl.from_bits(bits.tolist(), dtype), x)
    if len(x) == 256:
        assert_same_values(impl.to_torch(x).float(), x)
        assert np.shares_memory(impl.to_numpy(impl.to_torch(x)), x)


def test_an_array_that_torch_cannot_hold_is_still_cast_to_a_tensor():
    assert_same_values(impl.cast(every_value(E2M1), torch.bfloat16).float(), every_value(E2M1))


def test_gradients_pass_through_saturation():
    x = torch.tensor([0.1, 1e30], requires_grad=True)
    y = impl.cast(x, torch.float8_e5m2, saturate=True).float()
    (2 * y).sum().backward()
    assert (y.tolist(), x.grad.tolist()) == ([0.09375, 57344], [2, 2])


def test_a_draw_is_the_float32_draw_rounded_and_its_zero_is_no_nan():
    drawn = impl.normal(5000, std=0.01, dtype=FNUZ, seed=0)
    assert_same_values(drawn, reference(impl.normal(5000, std=0.01, dtype="float32", seed=0), FNUZ))


def test_override_and_the_initializers_fill_float8():
    torch.manual_seed(0)
    with impl.init.override():
        drawn = torch.empty(64, dtype=torch.float8_e4m3fnuz).normal_(0, 0.01)
    assert len(impl.unique(drawn)) > 8
    assert impl.init.eye_(drawn.view(8, 8)).float().equal(torch.eye(8))


def test_a_seed_keeps_its_bits():
    assert narrow_digests([E4M3], ["whole"]).items() <= pinned("narrow").items()
