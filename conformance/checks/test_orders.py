"""`permutation`, `shuffle` and `random_crop`: nothing is lost, and every outcome is as likely."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import permutations

import numpy as np

from conformance.checks.support.operators import ORDERS
from conformance.checks.support.require import require, require_form, require_values
from conformance.harness.backend import Backend
from conformance.harness.call import Call
from conformance.harness.check import Failure, check, each
from conformance.oracle.formats import DTYPES_16BIT, FORMATS, widen
from conformance.stats import pairs, tails
from conformance.stats.finding import ALPHA, Evidence, Finding
from conformance.stats.plot import Plot

SEEDS = range(1, 721)


def _order(backend: Backend, operator: str, n: int, seed: int) -> np.ndarray:
    return _complete(backend.run(ORDERS[operator].call(n, seed)), n)


def _complete(order: np.ndarray, n: int) -> np.ndarray:
    require_form(order, (n,), None)
    seen = np.zeros(n, bool)
    seen[order[(order >= 0) & (order < n)]] = True
    if not seen.all():
        sentence = f"Only {seen.sum():,} of the {n:,} elements are in the result."
        raise Failure(sentence, show=f"len(np.intersect1d(x, np.arange({n})))", right=str(n))
    return order


def _require_equal_chances(drawn: Sequence[Hashable], outcomes: Sequence[Hashable]) -> None:
    seen = Counter(drawn)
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


@check("permutation.sizes", "must", cases={"": {"operator": "permutation"}})
@check("shuffle.sizes", "must", cases={"": {"operator": "shuffle"}})
def test_at_any_size_every_element_can_go_anywhere(backend: Backend, operator: str) -> None:
    for n in 2, 4, 10, 16, 39, 257, 1027, 4101:
        calls = [ORDERS[operator].call(n, seed) for seed in range(1, 97)]
        orders = np.array([_complete(order, n) for order in backend.run_all(calls)])
        counts, p, fault = np.sum(orders < n // 2, axis=0), n // 2 / n, None
        if (k := tails.outlier(counts, len(calls), p, p, ALPHA)) is not None:
            sentence = f"Of {n:,} places, place {k:,} gets one of the first half for {counts[k]} of 96 seeds."
            fault = Evidence(sentence, f"x[{k}], y[{k}]", "any element")
        require(Finding("places", "must", fault), *calls[:2])
    # A permutation goes past the integers that float32 holds.
    n = min(backend.draws * (4 if operator == "permutation" else 1), 2**24) + 5
    some, order = np.arange(0, n, n // 2**16 + 1), _order(backend, operator, n, seed=1)
    _require_mixed(some, order[some], n)
    _require_no_sorted_block(order)


def _require_no_sorted_block(order: np.ndarray, block: int = 2**10) -> None:
    blocks = order[len(order) % block :].reshape(-1, block)
    rises, fault = np.count_nonzero(blocks[:, ::2] < blocks[:, 1::2], axis=1), None
    if (k := tails.outlier(rises, block // 2, 0.5, 0.5, ALPHA)) is not None:
        at = len(order) % block + k * block
        sentence = (
            f"Among {len(order):,}, {rises[k]} of the {block // 2} pairs of neighbours from place {at:,} "
            "rise: was that part shuffled?"
        )
        fault = Evidence(sentence, f"x[{at}:][:12]", "no pattern")
    require(Finding("blocks", "must", fault))


def _require_mixed(places: np.ndarray, origins: np.ndarray, n: int) -> None:
    fault = None
    if found := pairs.dependence(pairs.table_of(places * 16 // n, origins.astype(np.int64) * 16 // n), ALPHA):
        fault = Evidence(
            f"Among {n:,}, where one goes depends on where it was: {found}.", "x.ravel()[:12]", "any"
        )
    require(Finding("mixing", "must", fault))


@check("permutation.orders", "must", cases={"3": {"operator": "permutation"}})
@check("shuffle.orders", "must", cases={"3": {"operator": "shuffle"}})
def test_every_order_is_as_likely(backend: Backend, operator: str) -> None:
    results = backend.run_all([ORDERS[operator].call(3, seed) for seed in SEEDS])
    _require_equal_chances(
        [tuple(_complete(order, 3).tolist()) for order in results], list(permutations(range(3)))
    )


def _lengths(operator: str) -> dict[str, dict[str, object]]:
    return {
        name: {"operator": operator, "most": most} for name, most in {"medium": 2**16, "large": 2**24}.items()
    }


@check("permutation.bias", "must", cases=_lengths("permutation"))
@check("shuffle.bias", "must", cases=_lengths("shuffle"))
def test_there_is_no_bias_from_ties_or_positions(backend: Backend, operator: str, most: int) -> None:
    n = min(backend.draws // 4, most) // 16 * 16
    order = _order(backend, operator, n, seed=1).astype(np.int64)
    rises, fault = int(np.count_nonzero(order[::2] < order[1::2])), None
    if tails.outlier(rises, n // 2, 0.5, 0.5, ALPHA / 3) is not None:
        sentence = f"{rises:,} of {n // 2:,} pairs of neighbours rise, as when tied keys keep their order."
        fault = Evidence(sentence, "np.mean(x[::2] < x[1::2])", "about 0.5")
    elif found := pairs.dependence(pairs.table_of(np.arange(n) * 16 // n, order * 16 // n), ALPHA / 3):
        sentence = f"Where an element goes depends on where it was: {found}."
        fault = Evidence(sentence, f"np.histogram(x[:{n // 16}], 16)[0]", f"each about {n // 256}")
    elif found := pairs.dependence(pairs.table_of(*(order.reshape(-1, 2).T * 16 // n)), ALPHA / 3):
        fault = Evidence(f"Neighbours in the result depend on each other: {found}.", "x[:12]", "no pattern")
    require(Finding("bias", "must", fault))


@check("shuffle.slices", "must", cases=each(dtype=DTYPES_16BIT, axis=[0, 1, -1]))
def test_slices_move_whole_and_keep_their_bits(backend: Backend, dtype: str, axis: int) -> None:
    format = FORMATS[dtype]
    x = format.array(np.arange(256) - 100).reshape(32, 4, 2).swapaxes(0, axis).copy()
    shuffled = require_form(
        backend.shuffle(x.copy(), seed=1, **({"axis": axis} if axis else {})), x.shape, dtype
    )
    order = np.argsort(format.ordinals(shuffled).swapaxes(0, axis)[:, 0, 0])
    require_values(shuffled, x.take(np.argsort(order), axis), f"The slices along axis {axis} are torn")
    if np.array_equal(order, np.arange(32)):
        raise Failure("The 32 slices are still in their order.", right="another order")


SLICED = [
    ((5, 2**16 + 3), 0),
    ((2**16 + 3, 3), 0),
    ((301, 9, 33), 0),
    ((4101, 39), 1),
    ((3, 4101), 1),
    ((9, 301, 33), 1),
    ((9, 33, 301), -1),
]


@check(
    "shuffle.shapes",
    "must",
    cases={"x".join(map(str, s)) + f",{a}": {"shape": s, "axis": a} for s, a in SLICED},
)
def test_slices_of_any_size_move_whole_and_far(backend: Backend, shape: tuple[int, ...], axis: int) -> None:
    x, n = np.arange(np.prod(shape), dtype=np.float32).reshape(shape), shape[axis]
    for order in "CF":
        given = np.array(x, order=order)  # type: ignore[call-overload]
        shuffled = require_form(
            backend.shuffle(given, seed=1, **({"axis": axis} if axis else {})), shape, "float32"
        )
        places = np.argsort(np.argsort(np.moveaxis(shuffled, axis, 0).reshape(n, -1)[:, 0]))
        require_values(shuffled, x.take(places, axis), f"The slices along axis {axis} of {shape} are torn")
        _require_mixed(np.arange(n), places, n)


MOVED = ["bfloat16", "float16", "float32", "float64", "uint8", "int32", "int64"]


@check("shuffle.dtypes", "must", cases={dtype: {"dtype": dtype, "method": "shuffle"} for dtype in MOVED})
@check(
    "random_crop.dtypes", "must", cases={dtype: {"dtype": dtype, "method": "random_crop"} for dtype in MOVED}
)
def test_values_of_any_type_are_moved_bit_for_bit(backend: Backend, dtype: str, method: str) -> None:
    row = np.frombuffer(np.random.default_rng(0).bytes(2**12), dtype).copy()
    if dtype in FORMATS:  # What becomes of a NaN's payload or a subnormal is the business of other checks.
        row[np.isnan(widen(row)) | FORMATS[dtype].is_subnormal(row)] = -0.0
    x = np.tile(row, (5, 1))
    y = (
        backend.shuffle(x.copy(), seed=1)
        if method == "shuffle"
        else backend.random_crop(x, (4, len(row)), seed=1)
    )
    require_values(y, x[: 5 if method == "shuffle" else 4], "The rows were all alike, yet one has changed")


@check("random_crop.windows", "must", cases={"": {"shape": (5, 3, 2), "size": (3, 2, 2)}})
@check(
    "random_crop.windows",
    "must",
    cases={
        "square": {"shape": (5, 5), "size": (3, 3)},
        "cube": {"shape": (3, 3, 3), "size": (2, 2, 2)},
        "line": {"shape": (9,), "size": (3,)},
    },
)
def test_every_window_is_as_likely(backend: Backend, shape: tuple[int, ...], size: tuple[int, ...]) -> None:
    corners = _corners(
        backend, FORMATS["bfloat16"].array(np.arange(np.prod(shape)).reshape(shape)), size, SEEDS
    )
    _require_equal_chances(corners, list(np.ndindex(*np.subtract(shape, size) + 1)))


@check("random_crop.sizes", "must")
def test_a_window_of_any_size_reaches_every_part_of_the_input(backend: Backend) -> None:
    for shape, size in (
        ((7,), (7,)),
        ((2**17 + 5,), (1,)),
        ((301, 301), (40, 40)),
        ((4, 40, 3, 50), (4, 9, 3, 11)),
    ):
        x, places = np.arange(np.prod(shape), dtype=np.float32).reshape(shape), np.subtract(shape, size) + 1
        corners = np.array(_corners(backend, x, size, SEEDS[:256]))
        counts, p, fault = np.sum(corners < places // 2, axis=0), places // 2 / places, None
        if (k := tails.outlier(counts, len(corners), p, p, ALPHA / 2)) is not None:
            sentence = (
                f"On axis {k} of {shape}, {counts[k]} of {len(corners)} windows start in the first half."
            )
            fault = Evidence(sentence, "x.ravel()[0]", "windows from anywhere")
        elif len(moving := (corners * 16 // places).T[places > 1]) == 2 and (
            found := pairs.dependence(pairs.table_of(*moving), ALPHA / 2)
        ):
            fault = Evidence(f"In {shape}, a window's starts on two axes depend on each other: {found}.")
        require(Finding("corners", "must", fault))


def _corners(backend: Backend, x: np.ndarray, size: tuple[int, ...], seeds: range) -> list[tuple[int, ...]]:
    """Where each seed's window starts. `x` holds 0, 1, 2 and so on."""
    calls, corners = [Call("random_crop", x, size, seed=seed) for seed in seeds], []
    for call, crop in zip(calls, backend.run_all(calls), strict=True):
        backend.last_call = call
        first = int(np.nan_to_num(float(require_form(crop, size, x.dtype.name).flat[0])).clip(0, x.size - 1))
        corner = np.minimum(np.unravel_index(first, x.shape), np.subtract(x.shape, size))
        require_values(
            crop, x[tuple(map(slice, corner, corner + size))], "The crop is no window of the input"
        )
        corners.append(tuple(corner.tolist()))
    return corners
