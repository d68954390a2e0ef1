"""The formats below 16 bits against gfloat: all 2**32 float32 inputs, and every other kind of source."""

import numpy as np
import pytest

import impl
from impl.maps.casts import rounding_program
from impl.maps.rounding import MODES
from tests.support.formats import (
    NARROW,
    assert_casts_as_gfloat,
    every_value,
    hard_inputs,
    reference,
    saturations,
)
from tests.support.rounding import as_float64, assert_same_values
from tests.support.words import fed, run

PIECE = 2**18
WORD = 0x9E3779B9
FLOAT32_INFINITY = 0x7F800000
RULES = [(dtype, saturate) for dtype in NARROW for saturate in saturations(dtype)]


def distinct_programs(rounding):
    """Settings of `saturate` that run the same kernel need one proof."""
    return {rounding_program("float32", *rule[:1], rounding, rule[1]).map: rule for rule in RULES}.values()


def ends_of_runs(round_piece, has_nan):
    """The first and last input of each run of float32 patterns with one result, and those results."""
    patterns, out = np.arange(PIECE, dtype=np.uint32), np.empty(PIECE, np.uint8)
    inputs, results = [], []
    for start in range(0, 2**32, PIECE):
        if has_nan or start % 2**31 < FLOAT32_INFINITY:
            round_piece(patterns.view(np.float32), out)
            changes = np.flatnonzero(out[1:] != out[:-1])
            ends = np.concatenate([[0, 1, PIECE - 1], changes, changes + 1])
            inputs.append(patterns[ends])
            results.append(out[ends])
        patterns += PIECE
    return np.concatenate(inputs).view(np.float32), np.concatenate(results)


@pytest.mark.parametrize(
    ("rounding", "dtype", "saturate"),
    [(rounding, *rule) for rounding in ("nearest", "toward_zero") for rule in distinct_programs(rounding)],
)
def test_every_float32_rounds_as_gfloat_does(rounding, dtype, saturate):
    """gfloat's rounding is monotone, so a run of inputs with one result is right if both its ends are."""
    x, results = ends_of_runs(
        lambda x, out: impl.cast(x, rounding=rounding, saturate=saturate, out=out.view(dtype)),
        NARROW[dtype].num_nans,
    )
    assert_same_values(results.view(dtype), reference(x, dtype, rounding, saturate))


@pytest.mark.parametrize("dtype", NARROW)
def test_every_float32_rounds_stochastically_as_a_word_says(dtype):
    """With one word for all, this too is monotone."""
    program, words = fed(rounding_program("float32", dtype, "stochastic")), np.full(PIECE, WORD, np.uint32)
    x, results = ends_of_runs(lambda x, out: run(program, words, out, x), NARROW[dtype].num_nans)
    assert_same_values(results.view(dtype), reference(x, dtype, "stochastic", None, WORD))


@pytest.mark.parametrize(("dtype", "saturate"), [*RULES, ("bfloat16", True), ("float16", True)])
def test_wide_sources(dtype, saturate):
    with np.errstate(over="ignore"):
        float32, float64 = (np.tile(hard_inputs(dtype, source), 4) for source in ("float32", "float64"))
    for rounding in MODES:
        assert_casts_as_gfloat(float32, dtype, rounding, saturate)
        if saturate is None or rounding == "nearest":
            assert_casts_as_gfloat(float64, dtype, rounding, saturate)
    if saturate is None:
        integers = np.append(np.arange(-70000, 70000), [2**63 - 1, -(2**63)])
        for x in (every_value("bfloat16"), every_value("float16"), integers):
            assert_casts_as_gfloat(x, dtype, "nearest", None)


@pytest.mark.parametrize("word", [0, 1, 2**31, 2**32 - 256, 2**32 - 1])
@pytest.mark.parametrize("dtype", NARROW)
def test_all_32_bits_of_a_word_count(dtype, word):
    x = np.arange(0, FLOAT32_INFINITY, 2**17 + 1, dtype=np.uint32).view(np.float32)
    program, words = fed(rounding_program("float32", dtype, "stochastic")), np.full(len(x), word, np.uint32)
    assert_same_values(
        run(program, words, np.empty(len(x), dtype), x), reference(x, dtype, "stochastic", None, word)
    )


@pytest.mark.parametrize("source", NARROW)
def test_narrow_sources(source):
    for dtype in ("bfloat16", "float8_e4m3fn"):
        assert_casts_as_gfloat(every_value(source), dtype, "nearest", None)
    any_byte = np.arange(256, dtype=np.uint8).view(source)
    assert_same_values(impl.cast(any_byte, "float64"), as_float64(any_byte))
