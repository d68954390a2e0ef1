"""`multinomial`, with weights in the dtype that names the case."""

import numpy as np

from conformance.checks.support.require import require_fit, require_form
from conformance.harness.backend import Backend
from conformance.harness.check import Failure, check, each
from conformance.oracle.formats import DTYPES_16BIT, FORMATS, widen
from conformance.stats import fit
from conformance.stats.comparison import Comparison

DTYPES = (*DTYPES_16BIT, "float32")
TOLERANCE = 2.0**-20
# Some frameworks hold a number for every sample and class.
MOST_CELLS = 2**23
WEIGHTS = {
    "1000-equal": np.ones(1000),
    "rising": np.arange(32.0),
    "two-rows": np.array([[8.0, 4, 2, 1], [0.1, 0.2, 0.3, 0.4]]),
}
WEIGHTINGS = each(dtype=DTYPES, weights=WEIGHTS)


def _classes(backend: Backend, weights: np.ndarray, n: int, **keywords: bool) -> np.ndarray:
    x = require_form(backend.multinomial(weights, n, seed=1, **keywords), (*weights.shape[:-1], n), None)
    if not 0 <= x.min() <= x.max() < weights.shape[-1]:
        sentence = f"The classes run from {x.min()} to {x.max()}, of {weights.shape[-1]}."
        raise Failure(sentence, show="x.min(), x.max()", right=f"from 0 to {weights.shape[-1] - 1}")
    return x.astype(np.int64)


def _comparison(x: np.ndarray, weights: np.ndarray, subject: str) -> Comparison:
    counts = np.bincount(x, minlength=len(weights))
    return Comparison(np.arange(len(weights)), counts, weights / weights.sum(), TOLERANCE, subject)


def _rows(backend: Backend, dtype: str, weights: np.ndarray) -> list[Comparison]:
    stored = FORMATS[dtype].array(weights)
    x = _classes(backend, stored, min(MOST_CELLS // weights.size, 2**18))
    rows = zip(np.atleast_2d(x), np.atleast_2d(widen(stored)), strict=True)
    return [_comparison(row, w, f"x[{i}]" if x.ndim > 1 else "x") for i, (row, w) in enumerate(rows)]


@check("multinomial.shape", "must", cases=WEIGHTINGS)
def test_the_law_is_not_grossly_wrong(backend: Backend, dtype: str, weights: np.ndarray) -> None:
    for row in _rows(backend, dtype, weights):
        require_fit(fit.gross, row)


@check("multinomial.law", "quality", cases=WEIGHTINGS)
def test_every_class_has_its_exact_probability(backend: Backend, dtype: str, weights: np.ndarray) -> None:
    for row in _rows(backend, dtype, weights):
        require_fit(fit.every_test, row)


@check("multinomial.zero", "must", cases=each(dtype=DTYPES))
def test_a_class_of_weight_zero_is_never_drawn(backend: Backend, dtype: str) -> None:
    x = _classes(backend, FORMATS[dtype].array([0, 0.1, 0, 0.7, 0]), 2**20)
    if wrong := np.count_nonzero(x % 2 == 0):
        sentence = f"Classes of weight 0 are drawn {wrong:,} times in {x.size:,}."
        raise Failure(sentence, show="np.bincount(x)", right="0 for the classes 0, 2 and 4")


@check("multinomial.distinct", "must", cases=each(dtype=DTYPES))
def test_without_replacement_no_class_comes_twice(backend: Backend, dtype: str) -> None:
    x = _classes(backend, FORMATS[dtype].array(np.arange(32.0)), 31, replacement=False)
    if not np.array_equal(np.sort(x), np.arange(1, 32)):
        sentence = "Drawing all 31 classes of positive weight does not give each once."
        raise Failure(sentence, show="np.sort(x)", right="1 to 31")


@check("multinomial.pairs", "quality", cases=each(dtype=DTYPES))
def test_without_replacement_each_draw_follows_the_weights_left(backend: Backend, dtype: str) -> None:
    w = np.array([1.0, 2.0, 5.0])
    x = _classes(backend, FORMATS[dtype].array(np.tile(w, (2**12, 1))), 2, replacement=False)
    chances = np.outer(w / (w.sum() - w), w) * (1 - np.eye(3))
    require_fit(fit.every_test, _comparison(x @ [3, 1], chances.ravel(), "(x @ [3, 1])"))
