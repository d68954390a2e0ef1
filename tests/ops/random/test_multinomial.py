import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import impl
from impl.arrays.view import describe
from impl.backends.cpu.random.categorical import draw_classes
from tests.ops.random import fed, reference

REFERENCES = {True: reference.with_replacement, False: reference.without_replacement}


def check_against_reference(weights, samples, replacement):
    expected = REFERENCES[replacement](weights.astype(np.float64).tolist(), samples, 8)
    assert impl.multinomial(weights, samples, replacement, seed=8).tolist() == expected


@pytest.mark.parametrize("replacement", [True, False])
@pytest.mark.parametrize(
    ("rows", "classes", "samples"),
    [
        (1, 1, 1),
        (9000, 7, 3),
        (40, 300, 25),
        (3, 1025, 24),
        (2, 1024, 683),
        (1, 70_000, 1),
        (2, 40_000, 26_000),
    ],
)
def test_samples_are_those_of_the_definition(rows, classes, samples, replacement):
    weights = impl.gamma((rows, classes), alpha=0.2, dtype="float64", seed=0)
    weights[:, 1::3] = 0
    check_against_reference(weights, samples, replacement)


def test_threads_share_the_samples_of_long_rows():
    check_against_reference(np.array([[1, 0, 2, 9], [0, 5, 5, 0], [3, 3, 1, 1]]), 50_001, True)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64", "int64", "bool"])
@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(data=st.data())
def test_any_weights_that_a_dtype_holds(dtype, data):
    unsigned = f"u{np.dtype(dtype).itemsize}"
    past = {"int64": 2**63, "bool": 2}.get(dtype) or int(np.array(np.inf, dtype).view(unsigned))
    patterns = data.draw(st.lists(st.integers(0, past - 1), min_size=30, max_size=90).filter(any))
    weights = np.array([patterns], unsigned).view(dtype)
    check_against_reference(weights, 40, True)
    check_against_reference(weights, np.count_nonzero(patterns), False)


@pytest.mark.parametrize(
    ("dtype", "unit"), [("float64", 5e-324), ("float64", 2.0**1021), ("float32", 2.0**-149)]
)
@pytest.mark.parametrize("replacement", [True, False])
def test_the_scale_changes_nothing_even_with_flush_to_zero(dtype, unit, replacement):
    weights = np.tile([7.0, 0, 1, 6, -0.0, 4], (500, 1))
    scaled = (weights * unit).astype(dtype)
    torch.set_flush_denormal(True)
    try:
        drawn = impl.multinomial(scaled, 4, replacement, seed=1)
    finally:
        torch.set_flush_denormal(False)
    assert np.array_equal(drawn, impl.multinomial(weights, 4, replacement, seed=1))


@pytest.mark.parametrize("word", [0, 2**32 - 1])
def test_extreme_words_skip_zero_weights_and_ties_go_to_the_lower_class(word):
    def draw(weights, samples, replacement=True):
        drawn = np.empty(samples, np.int64)
        draw_classes(fed.words(0, word), (0, 0), describe(np.array(weights)), replacement, describe(drawn))
        return drawn

    for samples in (1, 5000):
        assert set(draw([0, 0, 0.1, 0, 0.7, 0, 0], samples)) == {4 if word else 2}
    for samples in (5, 70):
        assert draw([0, 3] * 100, samples, False).tolist() == list(range(1, 2 * samples, 2))


def test_a_thousand_equal_bfloat16_weights_are_drawn_equally():
    drawn = impl.multinomial(torch.full((1000,), 0.001, dtype=torch.bfloat16), 10**6, seed=0)
    assert stats.chisquare(drawn.bincount(minlength=1000).numpy()).pvalue > 1e-6


def test_without_replacement_each_sequence_has_its_probability():
    weights, rows = np.array([5, 1, 3, 0.5]), 200_000
    first, second = impl.multinomial(np.tile(weights, (rows, 1)), 2, False, seed=0).T
    pairs, total = list(itertools.permutations(range(4), 2)), weights.sum()
    seen = [np.sum((first == a) & (second == b)) for a, b in pairs]
    expected = [rows * weights[a] / total * weights[b] / (total - weights[a]) for a, b in pairs]
    assert stats.chisquare(seen, expected).pvalue > 1e-6


def test_weights_in_other_forms():
    weights = np.arange(12).reshape(3, 4)
    expected = impl.multinomial(weights, 4, seed=1).tolist()
    tensor = torch.tensor(weights, dtype=torch.float32, requires_grad=True)
    for form in (np.asfortranarray(weights), weights.astype(">f8"), tensor, tensor.to(torch.float8_e4m3fn)):
        drawn = impl.multinomial(form, 4, seed=1)
        assert drawn.tolist() == expected
        assert torch.is_tensor(drawn) == torch.is_tensor(form)


def test_out_may_be_the_weights():
    weights = np.arange(1, 5001).reshape(-1, 5)
    room = np.append(weights, [0] * 5).reshape(-1, 5)
    impl.multinomial(room[:-1], 5, out=room[1:], seed=1)
    assert np.array_equal(room[1:], impl.multinomial(weights, 5, seed=1))


@pytest.mark.parametrize("bad", [-1.0, -5e-324, np.nan, np.inf, -np.inf])
def test_the_first_bad_weight_is_named(bad):
    weights = np.ones((700, 1000))
    weights[[432, 650], 999] = bad
    with pytest.raises(
        ValueError, match=rf"weights must be finite and not negative; got {bad} at \[432, 999\]"
    ):
        impl.multinomial(weights, 1)
