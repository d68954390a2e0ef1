import numpy as np
import pytest
import torch

import impl
from conformance.oracle.philox import words
from impl.core import dtypes
from impl.maps.rounding import MODES
from tests.support.rounding import as_float64, assert_same_values, rounded

SIXTEEN_BIT = ["bfloat16", "float16"]


def awkward_values(dtype):
    """Random patterns, and sparse ones that lie on or beside ties, at every exponent."""
    random, width = np.random.default_rng(0), 8 * np.dtype(dtype).itemsize
    patterns = random.integers(0, 2**width, 1500, dtype=f"u{width // 8}")
    shifts = random.integers(0, width, (2, 1500)).astype(patterns.dtype)
    if dtype == "float64":
        patterns[::2] = impl.to_bits(random.normal(size=750) * 2.0 ** random.integers(-152, 130, 750))
    elif dtype in dtypes.INTEGERS:
        patterns[::2] >>= shifts[1, ::2]
    sparse = patterns >> shifts[0] << shifts[0]
    values = np.concatenate([patterns, sparse, sparse + 1, sparse - 1]).view(dtype)
    if dtype in dtypes.INTEGERS:
        return values
    with np.errstate(over="ignore"):
        ends = np.array([0, np.inf, 65504, 65519.99, 65520, 2.0**-25, 2.0**-134, 3.39e38, 3.4e38]).astype(
            dtype
        )
    return np.concatenate([values, ends, -ends])


@pytest.mark.parametrize("rounding", MODES)
@pytest.mark.parametrize(
    ("source", "dtype"),
    [
        *((source, dtype) for source in (*dtypes.WIDE_FLOATS, "int64") for dtype in dtypes.WIDE_FLOATS),
        *((source, "bfloat16") for source in ("uint64", "int32", "uint16", "int8")),
    ],
)
def test_cast_rounds_once(source, dtype, rounding):
    x = awkward_values(source)
    exact = x.tolist() if source in dtypes.INTEGERS else as_float64(x).tolist()
    noise = words("cast", len(x), seed=1, offset=2)
    expected = [rounded(value, dtype, rounding, word) for value, word in zip(exact, noise, strict=True)]
    stream = {"seed": 1, "offset": 2} if rounding == "stochastic" else {}
    assert_same_values(impl.cast(x, dtype, rounding, **stream), expected)


@pytest.mark.parametrize("wide", ["float32", "float64"])
@pytest.mark.parametrize("dtype", SIXTEEN_BIT)
def test_every_pattern_survives_a_wider_type(dtype, wide):
    x = impl.from_bits(np.arange(2**16), dtype)
    assert_same_values(impl.cast(x, wide), x)
    assert impl.cast(impl.cast(x, wide), dtype).tobytes() == x.tobytes()


@pytest.mark.parametrize("rounding", MODES)
@pytest.mark.parametrize("dtype", SIXTEEN_BIT)
def test_nan_stays_nan(dtype, rounding):
    x = impl.from_bits([0x7FFFFFFF, 0xFFFFFFFF, 0x7F800001, 0xFF800001] * 50, "float32")
    assert np.isnan(as_float64(impl.cast(x, dtype, rounding))).all()


def test_the_result_keeps_the_library_unless_a_torch_dtype_asks_for_a_tensor():
    assert impl.cast([1 + 2**-8 + 2**-30], "bfloat16").tolist() == [1.0078125]
    assert impl.cast(torch.tensor([True, False]), "float16").tolist() == [1, 0]
    assert impl.cast(np.ones(2), torch.bfloat16).dtype == torch.bfloat16
    assert impl.cast(torch.nn.Parameter(torch.ones(2)), np.float16).dtype == torch.float16
    assert impl.cast(torch.ones(2, 3, device="meta"), "bfloat16").is_meta


def test_unusual_sources_round_once_too():
    assert impl.cast(np.array([1.5], "float8_e4m3fn"), "bfloat16").tolist() == [1.5]
    assert impl.cast(torch.tensor([1.5]).to(torch.float8_e5m2), "bfloat16").tolist() == [1.5]
    assert impl.cast(np.array([1.5], ">f4"), "bfloat16").tolist() == [1.5]
    past_a_tie = np.longdouble(1 + 2**-8) + np.finfo(np.longdouble).eps
    assert impl.cast([past_a_tie, -past_a_tie], "bfloat16").tolist() == [1.0078125, -1.0078125]
    assert impl.cast([past_a_tie], "float64").tolist() == [float(past_a_tie)]


def test_out_may_share_memory_with_the_source():
    x = impl.normal(100_000, dtype="float32", seed=1)
    expected = impl.cast(x, "bfloat16")
    np.testing.assert_array_equal(impl.cast(x, out=x.view("bfloat16")[100_000:]), expected)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("integer", [int, np.int64])
def test_a_large_integer_among_floats_is_rounded_once(sign, integer):
    past_a_tie = integer(sign * (2**60 + 2**52 + 1))
    mixed, expected = [[0.5, past_a_tie], [2.0**60, 3]], [[0.5, sign * (2**60 + 2**53)], [2**60, 3]]
    assert impl.cast(mixed).astype(float).tolist() == expected
    assert impl.init.assign_(torch.empty(2, 2, dtype=torch.bfloat16), mixed).tolist() == expected
    assert impl.cast(mixed, "float64")[0, 1] == float(past_a_tie)
    with pytest.raises(ValueError, match="must be 'nearest' from a list"):
        impl.cast(mixed, "float64", "toward_zero")
