"""`permutation`, `shuffle` and `random_crop`: nothing is lost, and every outcome is as likely."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from itertools import permutations, product

import numpy as np

from conformance.checks.support.require import require, require_form, require_values
from conformance.harness.backend import Backend
from conformance.harness.check import Failure, check, each
from conformance.oracle.formats import DTYPES_16BIT, FORMATS
from conformance.stats import pairs, tails
from conformance.stats.finding import ALPHA, Evidence, Finding
from conformance.stats.plot import Plot

SEEDS = range(1, 361)


def _order(backend: Backend, operator: str, n: int, seed: int) -> np.ndarray:
    order = (
        backend.permutation(n, seed=seed)
        if operator == "permutation"
        else backend.shuffle(np.arange(n), seed=seed)
    )
    if not np.array_equal(np.sort(require_form(order, (n,), None)), np.arange(n)):
        sentence = (
            f"Only {len(np.intersect1d(order, np.arange(n))):,} of the {n:,} elements are in the result."
        )
        raise Failure(sentence, show=f"len(np.intersect1d(x, np.arange({n})))", right=str(n))
    return order


def _require_equal_chances(outcome: Callable[[int], Hashable], outcomes: Sequence[Hashable]) -> None:
    seen = Counter(map(outcome, SEEDS))
    counts, p = np.array([seen[o] for o in outcomes]), 1 / len(outcomes)
    fault = None
    if (k := tails.outlier(counts, len(SEEDS), p, p, ALPHA)) is not None:
        sentence = (
            f"Of {len(SEEDS)} seeds, {counts[k]} give {outcomes[k]}, and not about {len(SEEDS) * p:.0f}."
        )
        plot = Plot(list(map(str, outcomes)), (counts / len(SEEDS)).tolist(), [p] * len(outcomes), "outcome")
        fault = Evidence(sentence, right="each outcome as often, over many seeds", plot=plot)
    require(Finding("outcomes", "must", fault))


@check("permutation.complete", "must", cases=each(n=[0, 1, 1000, 2**17 + 1]))
def test_every_index_comes_once(backend: Backend, n: int) -> None:
    _order(backend, "permutation", n, seed=1)


@check("permutation.orders", "must", cases={"3": {"operator": "permutation"}})
@check("shuffle.orders", "must", cases={"3": {"operator": "shuffle"}})
def test_every_order_is_as_likely(backend: Backend, operator: str) -> None:
    orders = list(permutations(range(3)))
    _require_equal_chances(lambda seed: tuple(_order(backend, operator, 3, seed).tolist()), orders)


@check("permutation.bias", "quality", cases={"large": {"operator": "permutation"}})
@check("shuffle.bias", "quality", cases={"large": {"operator": "shuffle"}})
def test_there_is_no_bias_from_ties_or_positions(backend: Backend, operator: str) -> None:
    n = min(backend.draws // 4, 2**24) // 16 * 16
    order = _order(backend, operator, n, seed=1).astype(np.int64)
    rises, fault = int(np.count_nonzero(order[::2] < order[1::2])), None
    if tails.outlier(rises, n // 2, 0.5, 0.5, ALPHA / 2) is not None:
        sentence = f"{rises:,} of {n // 2:,} pairs of neighbours rise, as when tied keys keep their order."
        fault = Evidence(sentence, "np.mean(x[::2] < x[1::2])", "about 0.5")
    elif found := pairs.dependence(pairs.table_of(np.arange(n) * 16 // n, order * 16 // n), ALPHA / 2):
        sentence = f"Where an element goes depends on where it was: {found}."
        fault = Evidence(sentence, f"np.histogram(x[:{n // 16}], 16)[0]", f"each about {n // 256}")
    require(Finding("bias", "quality", fault))


@check("shuffle.slices", "must", cases=each(dtype=DTYPES_16BIT, axis=[0, 1]))
def test_slices_move_whole_and_keep_their_bits(backend: Backend, dtype: str, axis: int) -> None:
    format = FORMATS[dtype]
    x = format.array(np.arange(256) - 100).reshape(32, 4, 2).swapaxes(0, axis).copy()
    shuffled = require_form(
        backend.shuffle(x.copy(), seed=1, **({"axis": 1} if axis else {})), x.shape, dtype
    )
    order = np.argsort(format.ordinals(shuffled).swapaxes(0, axis)[:, 0, 0])
    require_values(shuffled, x.take(np.argsort(order), axis), f"The slices along axis {axis} are torn")
    if np.array_equal(order, np.arange(32)):
        raise Failure("The 32 slices are still in their order.", right="another order")


@check("random_crop.windows", "must")
def test_every_window_is_as_likely(backend: Backend) -> None:
    x = FORMATS["bfloat16"].array(np.arange(30).reshape(5, 3, 2))

    def corner(seed: int) -> tuple[int, int]:
        crop = require_form(backend.random_crop(x, (3, 2, 2), seed=seed), (3, 2, 2), "bfloat16")
        row, column = divmod(int(crop[0, 0, 0]) // 2, 3)
        row, column = min(row, 2), min(column, 1)
        require_values(crop, x[row : row + 3, column : column + 2], "The crop is no window of the input")
        return row, column

    _require_equal_chances(corner, list(product(range(3), range(2))))
