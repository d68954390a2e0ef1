"""All 2**32 float32 inputs, to both 16-bit types, against gfloat."""

import gfloat
import numpy as np
import pytest
from gfloat.formats import format_info_bfloat16, format_info_binary16

import impl
from conformance.oracle.philox import words as stream_words
from tests.support.rounding import as_float64, assert_same_values
from tests.support.words import every_word

FORMATS = {"bfloat16": format_info_bfloat16, "float16": format_info_binary16}
MODES = {"nearest": gfloat.RoundMode.TiesToEven, "toward_zero": gfloat.RoundMode.TowardZero}
PIECE = 2**20


def reference(x, dtype, mode):
    with np.errstate(all="ignore"):
        return gfloat.round_ndarray(FORMATS[dtype], as_float64(x), mode)


@pytest.mark.parametrize("rounding", MODES)
@pytest.mark.parametrize("dtype", FORMATS)
def test_every_input_rounds_as_gfloat_does(dtype, rounding):
    """Rounding is monotone, so a run of inputs with one result is right if both its ends are."""
    for words in every_word("cpu", PIECE):
        x = words.numpy().view(np.float32)
        result = impl.cast(x, dtype, rounding)
        changes = np.flatnonzero(np.diff(impl.to_bits(result)))
        ends = np.concatenate([[0, 1], changes, changes + 1, [PIECE - 1]])
        assert_same_values(result[ends], reference(x[ends], dtype, MODES[rounding]))


@pytest.mark.parametrize("dtype", FORMATS)
def test_every_input_rounds_stochastically_as_its_word_says(dtype):
    thresholds = 2.0**32 - stream_words("cast", PIECE, seed=1)
    largest = FORMATS[dtype].max
    for words in every_word("cpu", PIECE):
        x = words.numpy().view(np.float32)
        result = impl.cast(x, dtype, "stochastic", seed=1)
        down = impl.cast(abs(x), dtype, "toward_zero")
        low, high = (impl.cast(impl.from_bits(impl.to_bits(down) + up, dtype), "float32") for up in (0, 1))
        with np.errstate(all="ignore"):
            fraction = (abs(x).astype(np.float64) - low) / (high - low)
        expected = impl.to_bits(down) + (fraction * 2.0**32 >= thresholds) | (impl.to_bits(x) >> 16 & 0x8000)
        expected = np.where(abs(x) < largest, expected, impl.to_bits(impl.cast(x, dtype)))
        assert np.array_equal(impl.to_bits(result), expected)
