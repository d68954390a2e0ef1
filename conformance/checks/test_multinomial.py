"""`multinomial`, with weights in the dtype that names the case."""

import math

import numpy as np

from conformance.checks.support.require import require_fit, require_form
from conformance.harness.backend import TIERS, Backend
from conformance.harness.check import Failure, check, each
from conformance.oracle.formats import FLOATS, FORMATS, widen
from conformance.stats import fit
from conformance.stats.comparison import Comparison

TOLERANCE = 2.0**-20
# Some frameworks hold a number for every sample and class.
MOST_CELLS = 2**23
WEIGHTS = {
    "1000-equal": np.ones(1000),
    "rising": np.arange(32.0),
    "two-rows": np.array([[8.0, 4, 2, 1], [0.1, 0.2, 0.3, 0.4]]),
    "long-tail": np.r_[2000, np.ones(4100)],
    "large-sum": np.array([2.0, 1, 1, 2]) * 2**14,
    "small-sum": np.array([2.0, 1, 1, 2]) / 2**13,
}
WEIGHTINGS = each(dtype=FLOATS, weights=WEIGHTS)


def _classes(backend: Backend, weights: np.ndarray, n: int, seed: int = 1, **keywords: bool) -> np.ndarray:
    x = require_form(backend.multinomial(weights, n, seed=seed, **keywords), (*weights.shape[:-1], n), None)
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


@check("multinomial.zero", "must", cases=each(dtype=FLOATS))
def test_a_class_of_weight_zero_is_never_drawn(backend: Backend, dtype: str) -> None:
    x = _classes(backend, FORMATS[dtype].array([0, 0.1, 0, 0.7, 0]), 2**20)
    if wrong := np.count_nonzero(x % 2 == 0):
        sentence = f"Classes of weight 0 are drawn {wrong:,} times in {x.size:,}."
        raise Failure(sentence, show="np.bincount(x)", right="0 for the classes 0, 2 and 4")


@check("multinomial.classes", "must", cases=each(dtype=FLOATS))
def test_each_row_draws_from_its_own_weights_to_the_last_class(backend: Backend, dtype: str) -> None:
    for call, (rows, classes) in enumerate(
        [(1, 1), (3, 2), (301, 37), (301, 37), (5, 4101), (9, 2**16 + 3), (2, 2**20 + 3)]
    ):
        only = np.roll(classes - 1 - np.arange(rows) * (classes * 3 // 8 | 1) % classes, call)
        x = _classes(backend, FORMATS[dtype].array(np.arange(classes) == only[:, None]), 5)
        if len(wrong := np.flatnonzero((x != only[:, None]).any(axis=1))):
            row = wrong[0]
            sentence = (
                f"Of {classes:,} classes, row {row} has only {only[row]:,}, yet draws {x[row].tolist()}."
            )
            raise Failure(sentence, show=f"x[{row}]", right=f"all {only[row]}")
    # A class that is skipped may still be found when it is the only one.
    for rows, classes in (1, 1027), (5, 4101), (2, 2**15 + 39):
        ends, weights = np.c_[:rows, classes - 1 - np.arange(rows)], np.zeros((rows, classes))
        np.put_along_axis(weights, ends, 1, axis=1)
        x = _classes(backend, FORMATS[dtype].array(weights), 64)
        for row, both in enumerate(ends.tolist()):
            if (seen := np.unique(x[row]).tolist()) != both:
                sentence = f"Of {classes:,} classes, row {row} has only {both}, yet 64 draws give {seen}."
                raise Failure(sentence, show=f"np.unique(x[{row}])", right=str(both))


@check("multinomial.rare", "quality", cases=each(dtype=FLOATS))
def test_rare_classes_are_drawn(backend: Backend, dtype: str) -> None:
    """In the thorough tier, each is e^-20 times as likely as the first."""
    classes, calls = 2**12, backend.draws // 2**18 + 1
    per_call = MOST_CELLS // classes // (8 if backend.draws <= TIERS["quick"] else 1)
    rarity = max(math.exp(-20), 64 / (classes * calls * per_call))
    weights = FORMATS[dtype].array(np.r_[1, np.full(classes - 1, rarity)] * 2**15)
    rare = sum(np.count_nonzero(_classes(backend, weights, per_call, seed)) for seed in range(1, calls + 1))
    p = 1 - 2**15 / widen(weights).sum()
    counts = np.array([calls * per_call - rare, rare])
    require_fit(fit.ends, Comparison(np.arange(2), counts, np.array([1 - p, p]), p / 8, "(x > 0)"))


@check("multinomial.distinct", "must", cases=each(dtype=FLOATS))
def test_without_replacement_no_class_comes_twice(backend: Backend, dtype: str) -> None:
    faint = 2**15 * np.array([0, 0, 1, math.exp(-20), 0, 0])
    rows = np.array([np.roll(np.arange(37.0) % 3, row) for row in range(301)])
    for weights in np.arange(32.0), faint, rows:
        positive = np.nonzero(weights)[-1].reshape(*weights.shape[:-1], -1)
        x = _classes(backend, FORMATS[dtype].array(weights), positive.shape[-1], replacement=False)
        if not np.array_equal(np.sort(x), positive):
            sentence = f"Drawing all {positive.shape[-1]} classes of positive weight does not give each once"
            weightless = np.any(np.take_along_axis(weights, x, axis=-1) == 0)
            sentence += ": a class of weight 0 is drawn." if weightless else "."
            raise Failure(sentence, show="np.sort(x)", right="the classes of positive weight")


@check("multinomial.order", "must", cases={dtype: {"dtype": dtype, "test": fit.gross} for dtype in FLOATS})
@check(
    "multinomial.pairs",
    "quality",
    cases={dtype: {"dtype": dtype, "test": fit.every_test} for dtype in FLOATS},
)
def test_without_replacement_each_draw_follows_the_weights_left(
    backend: Backend, dtype: str, test: fit.Test
) -> None:
    w = np.array([1.0, 2.0, 5.0])
    x = _classes(backend, FORMATS[dtype].array(np.tile(w, (2**14, 1))), 2, replacement=False)
    chances = np.outer(w / (w.sum() - w), w) * (1 - np.eye(3))
    require_fit(test, _comparison(x @ [3, 1], chances.ravel(), "(x @ [3, 1])"))


@check("multinomial.many", "must", cases=each(dtype=FLOATS))
def test_without_replacement_any_number_of_draws_come_in_the_order_drawn(
    backend: Backend, dtype: str
) -> None:
    for rows, classes, n in (
        (512, 8, 8),
        (512, 100, 1),
        (512, 100, 40),
        (512, 300, 300),
        (64, 2**12 + 4, 1500),
        (1, 2**17 + 4, 4101),
    ):
        w = np.tile([1.0, 4.0], classes // 2)
        x = _classes(backend, FORMATS[dtype].array(np.tile(w, (rows, 1))), n, replacement=False)
        if np.any(np.diff(np.sort(x)) == 0):
            raise Failure(
                f"In {n:,} draws from {classes:,} classes, one comes twice.",
                show="len(np.unique(x[0]))",
                right=str(n),
            )
        # So few draws hardly change the weights that are left.
        first = x[:, : max(min(classes // 64, n), 1)].ravel()
        kinds, subject = (
            first % 2 + 2 * (first >= classes // 2),
            f"(x[:, :{first.size // rows}] % 2 + 2 * (x[:, :{first.size // rows}] >= {classes // 2}))",
        )
        require_fit(fit.gross, _comparison(kinds, np.array([1.0, 4, 1, 4]), subject))


@check("multinomial.crowded", "must", cases=each(dtype=FLOATS))
def test_without_replacement_heavy_classes_may_lie_side_by_side(backend: Backend, dtype: str) -> None:
    for start in 0, 8000:
        heavy = (np.arange(2**13 + 5) - start) // 128 == 0
        x = _classes(backend, FORMATS[dtype].array(np.where(heavy, 2.0**8, 2.0**-14)), 100, replacement=False)
        # A draw is light with a chance under 1e-4.
        if (light := np.count_nonzero(~heavy[x])) > 8:
            sentence = (
                f"128 neighbours hold nearly all the weight, yet {light} of 100 draws are of other classes."
            )
            raise Failure(sentence, show="np.sort(x)", right=f"from {start} to {start + 127}")
