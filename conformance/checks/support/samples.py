"""Draw from any random operator, and require what must hold whatever its law.

Each `require_*` is one finding, and shares that finding's chance of a false alarm among its tests.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from conformance.adapter import VARIANTS
from conformance.checks.support.operators import RandomOperator, Shape
from conformance.checks.support.require import require, require_form
from conformance.harness.backend import Backend
from conformance.harness.call import Call
from conformance.harness.check import Failure
from conformance.oracle.coarse import CELLS, CoarseLaw
from conformance.oracle.formats import widen
from conformance.stats import fit, independence, pairs, places
from conformance.stats.comparison import Comparison
from conformance.stats.finding import ALPHA, Evidence, Finding, about, number
from conformance.stats.repeats import Repeats

BLOCK = 2**16
TAIL = 2**17
"""The costlier tests look at so many of a draw's last values."""
PERIOD = 2**12
"""A multiple of the usual vector and block sizes."""
PAIRS = 2**13


@dataclass(frozen=True)
class Sample:
    """The result of one call, as the cells of its law."""

    call: Call
    law: CoarseLaw
    cells: np.ndarray

    @property
    def origin(self) -> str:
        seed, offset = self.call.keywords["seed"], self.call.keywords.get("offset")
        return ("no seed" if seed is None else f"seed {seed}") + (f" and offset {offset:,}" if offset else "")

    @property
    def name(self) -> str:
        variant = f"the {self.call.method} draws of " if self.call.method in VARIANTS else ""
        return f"{variant}shape {self.cells.shape} with {self.origin}"

    def index(self, position: int) -> str:
        return f"[{', '.join(f'{i}' for i in np.unravel_index(position, self.cells.shape))}]"


class _Fault(NamedTuple):
    evidence: Evidence
    calls: Sequence[Call]


def sample_of(call: Call, result: np.ndarray, shape: Shape, dtype: str | None, law: CoarseLaw) -> Sample:
    """`call`'s result, if it has the right form and no impossible value."""
    x = require_form(result, shape, dtype, call).reshape(-1)
    cells = np.concatenate([law.cells(x[start : start + BLOCK]) for start in range(0, x.size, BLOCK)])
    sample = Sample(call, law, cells.reshape(shape))
    if cells.max() == CELLS:
        wrong = np.flatnonzero(cells == CELLS)
        value = float(widen(x[wrong[:1]])[0])
        cause = "were they written?" if value == 0 else "the law has no such value."
        sentence = (
            f"In {sample.name}, {len(wrong):,} of {x.size:,} values are impossible. "
            f"The first, at {sample.index(wrong[0])}, is {value:.6g}: {cause}"
        )
        right = f"from {law.least:.3g} to {law.most:.3g}"
        raise Failure(sentence, calls={"x": call}, show=f"x.ravel()[{wrong[0]}]", right=right)
    return sample


def draw(backend: Backend, op: RandomOperator, shape: Shape, seeds: Iterable[int | None]) -> list[Sample]:
    """A sample for each seed, of the nearest shape that the operator can make."""
    shape = op.fitted(shape)
    law, calls = op.law(backend, shape), [op.call(shape, seed) for seed in seeds]
    results = backend.run_all(calls)
    return [sample_of(call, x, shape, op.dtype, law) for call, x in zip(calls, results, strict=True)]


def seeds_needed(law: CoarseLaw, size: int) -> int:
    """How many samples of this size `require_random_positions` needs."""
    return places.rows_needed(law, size, ALPHA / 9)


def require_law(sample: Sample) -> None:
    _require(_within(sample, _gross(sample.cells, sample.law, ALPHA)))


def require_random_positions(samples: Sequence[Sample]) -> None:
    """From seed to seed, each position follows the law, and none copies another."""
    _require(_positions(samples, ALPHA / 9))


def require_random_ends(samples: Sequence[Sample]) -> None:
    """The first values of draws of many sizes follow the law, and so do the last."""
    ends = np.array([sample.cells.ravel()[[0, -1]] for sample in samples]).T
    faults = []
    if odd := places.odd_row(ends, samples[0].law, ALPHA):
        sentence = (
            f"The {('first', 'last')[odd.row]} value of a draw has a law of its own: {odd.count:,} of "
            f"{len(samples):,} are in its lowest {odd.exact:.0%}."
        )
        show = f"x.ravel()[{-odd.row}], y.ravel()[{-odd.row}]"
        faults = [
            _Fault(Evidence(sentence, show, "values of the same law as the others"), _calls(samples[-2:]))
        ]
    _require(faults)


def require_random_throughout(sample: Sample) -> None:
    """Every part of one large draw follows the law, and is independent of the other parts."""
    _require(_within(sample, itertools.chain(_parts(sample, ALPHA / 32), _distant_pairs(sample, ALPHA / 2))))
    last = sample.cells.ravel()[-TAIL:]
    sequence = independence.Sequence(sample.law.values, sample.law.probabilities)
    sequence.add(last.astype(np.uint16))
    for finding in sequence.findings():
        if fault := finding.fault:
            sentence = f"In the last {len(last):,} values of {sample.name}: {fault.sentence}"
            show = fault.show.replace("x.ravel()", f"x.ravel()[-{len(last)}:]")
            require(replace(finding, fault=replace(fault, sentence=sentence, show=show)), sample.call)


def require_no_repeat(samples: Sequence[Sample]) -> None:
    """No stretch of values comes twice, in one sample or in two."""
    _require(_repeats(samples, ALPHA))


def require_unrelated(samples: Sequence[Sample]) -> None:
    """Samples of one size follow the law, share no stretch, and are independent place by place."""
    alpha = ALPHA / 3
    laws = (
        fault
        for sample in samples
        for fault in _within(sample, _gross(sample.cells, sample.law, alpha / len(samples)))
    )
    _require(itertools.chain(laws, _repeats(samples, alpha), _dependent_samples(samples, alpha)))


def _require(faults: Iterable[_Fault]) -> None:
    evidence, calls = next(iter(faults), (None, ()))
    require(Finding("randomness", "must", evidence), *calls)


def _calls(samples: Sequence[Sample]) -> list[Call]:
    return [sample.call for sample in samples]


def _gross(cells: np.ndarray, law: CoarseLaw, alpha: float) -> Iterator[Evidence]:
    counts = np.bincount(cells.ravel()[:TAIL], minlength=len(law.probabilities))
    comparison = Comparison(law.values, counts, law.probabilities, law.tolerance, binned=not law.discrete)
    if found := fit.ks(comparison, alpha):
        yield replace(found, sentence=f"the law is grossly wrong. {found.sentence}")


def _within(sample: Sample, faults: Iterable[Evidence]) -> Iterator[_Fault]:
    return (_Fault(replace(f, sentence=f"In {sample.name}, {f.sentence}"), [sample.call]) for f in faults)


def _positions(samples: Sequence[Sample], alpha: float) -> Iterator[_Fault]:
    first, table = samples[0], np.stack([sample.cells.ravel() for sample in samples])
    where, calls = f"In shape {first.cells.shape},", _calls(samples[:2])

    def at(position: int, sentence: str) -> _Fault:
        show = f"x.ravel()[{position}], y.ravel()[{position}]"
        sentence = f"{where} the value at {first.index(position)} {sentence}"
        return _Fault(Evidence(sentence, show, "a random value for each seed"), calls)

    if (position := places.constant_column(table, first.law, alpha)) is not None:
        yield at(position, "hardly changes with the seed: is it drawn?")
    if twins := places.twin_columns(table, first.law, alpha):
        sentence = f"{where} the values at {' and '.join(map(first.index, twins))} are alike for every seed."
        yield _Fault(Evidence(sentence, f"x.ravel()[{list(twins)}]", "two unrelated values"), calls[:1])
    for fault in _gross(table, first.law, alpha):
        yield _Fault(replace(fault, sentence=f"{where} over {len(table)} seeds, {fault.sentence}"), calls[:1])
    if odd := places.odd_row(table.T, first.law, alpha):
        yield at(odd.row, f"has a law of its own: {_share(odd, len(table))}")
    for left in sorted({table.shape[1] % 2**k for k in range(2, 9)} - {0}):
        if odd := places.odd_row(table[:, -left:].reshape(1, -1), first.law, alpha / 8):
            yield at(
                table.shape[1] - left,
                f"and those after it have a law of their own: {_share(odd, len(table) * left)}",
            )
    classes = pairs.classes_of(first.law.probabilities)[table[: len(table) // 2 * 2, :4]]
    for position, column in enumerate(classes.T):
        if found := pairs.dependence(pairs.table_of(column[::2], column[1::2]), alpha):
            yield at(position, f"depends on that of the seed before: {found}.")


def _share(odd: places.OddRow, n: int) -> str:
    return (
        f"{odd.count:,} of {n:,} are under {number(odd.value)}, where the law gives {about(n * odd.exact)}."
    )


def _parts(sample: Sample, alpha: float) -> Iterator[Evidence]:
    cells, flat, law = sample.cells, sample.cells.ravel(), sample.law
    yield from _gross(cells, law, alpha)

    def odd_part(table: np.ndarray, name: str, show: str) -> Iterator[Evidence]:
        if table.size and (odd := places.odd_row(table, law, alpha)):
            sentence = f"{name.format(odd.row)} a law of its own: {_share(odd, table.shape[1])}"
            yield Evidence(
                sentence, f"np.mean({show.format(odd.row)} < {odd.value})", f"about {odd.exact:.2g}"
            )

    for period in 24, PERIOD:
        blocks = flat[: flat.size // period * period].reshape(-1, period)
        name = f"position {{}} of every {period:,} has"
        yield from odd_part(blocks[-2 * PERIOD // period * 256 :].T, name, f"x.ravel()[{{}}::{period}]")
    yield from odd_part(
        blocks, f"block {{:,}} of {PERIOD:,} values has", f"x.ravel()[{{}} * {PERIOD}:][:{PERIOD}]"
    )
    for axis in range(cells.ndim if cells.ndim > 1 and cells.size <= 2**22 else 0):
        slices = np.moveaxis(cells, axis, 0).reshape(cells.shape[axis], -1)
        yield from odd_part(slices, f"slice {{:,}} along axis {axis} has", f"x.take({{}}, {axis})")

    # Two rows or blocks side by side, to see one run into the next.
    for period in {2 * PERIOD, 2 * min(math.prod(cells.shape[-1:]), PERIOD)}:
        table = flat[: flat.size // period * period].reshape(-1, period)
        if twins := places.twin_columns(table, law, alpha):
            both = " and ".join(map(sample.index, twins))
            sentence = f"the values at {both} are alike, and so on every {period:,}."
            show = ", ".join(f"x.ravel()[{at}::{period}][:4]" for at in twins)
            yield Evidence(sentence, show, "unrelated values")


def _distant_pairs(sample: Sample, alpha: float) -> Iterator[Evidence]:
    """Neighbours along each axis, values a power of two or half the draw apart, and mirror images."""
    cells, flat = sample.cells, sample.cells.ravel()
    strides = {math.prod(cells.shape[axis:]) for axis in range(1, cells.ndim)}
    lags = sorted(strides | {2**k for k in range(6, flat.size.bit_length())} | {flat.size // 2})
    views = {}
    for lag in lags:
        starts = np.arange(min(2 * PAIRS, flat.size - lag) if lag < PAIRS else min(PAIRS, flat.size - lag))
        starts = starts[starts // lag % 2 == 0]
        views[f"values {lag:,} apart"] = (
            flat[starts],
            flat[starts + lag],
            f"x.ravel()[:6], x.ravel()[{lag}:][:6]",
        )
    half = min(PAIRS, flat.size // 2)
    views["the first values and the last"] = (
        flat[:half],
        flat[::-1][:half],
        "x.ravel()[:6], x.ravel()[::-1][:6]",
    )
    if cells.ndim == 2:
        above = np.triu_indices(min(*cells.shape, 128), 1)
        views["the matrix and its transpose"] = cells[above], cells[above[::-1]], "x[0, 1:7], x[1:7, 0]"
    classes = pairs.classes_of(sample.law.probabilities)
    for name, (first, second, show) in views.items():
        if found := pairs.dependence(pairs.table_of(classes[first], classes[second]), alpha / len(views)):
            yield Evidence(f"{name} depend on each other: {found}.", show, "unrelated values")


def _repeats(samples: Sequence[Sample], alpha: float) -> Iterator[_Fault]:
    law = samples[0].law
    starts = np.cumsum([0, *(sample.cells.size for sample in samples)])
    repeats = Repeats(law.probabilities)
    for sample, start in zip(samples, starts, strict=False):
        flat = sample.cells.ravel()
        for at in range(0, flat.size, BLOCK):
            repeats.add(flat[at : at + BLOCK], start + at)
    if not (twins := repeats.first(np.full(CELLS, law.ceiling), int(starts[-1]), alpha)):
        return
    owners = starts.searchsorted(twins, side="right") - 1
    (first, second), (a, b) = (samples[owner] for owner in owners), twins - starts[owners]
    before = [sample.cells.ravel()[at - min(a, b) : at] for sample, at in ((first, a), (second, b))]
    back = int(np.r_[before[0][::-1] != before[1][::-1], True].argmax())
    a, b = a - back, b - back
    elsewhere = "" if first is second else f" in another call, with {second.origin}"
    sentence = (
        f"In {first.name}, {back + repeats.length:,} or more values from {first.index(a)} "
        f"come again from {second.index(b)}{elsewhere}."
    )
    show = f"x.ravel()[{a}:{a + 6}], {'y' if elsewhere else 'x'}.ravel()[{b}:{b + 6}]"
    yield _Fault(
        Evidence(sentence, show, "two different stretches"), _calls([first, second][: 1 + bool(elsewhere)])
    )


def _dependent_samples(samples: Sequence[Sample], alpha: float) -> Iterator[_Fault]:
    classes = pairs.classes_of(samples[0].law.probabilities)
    for first, second in itertools.combinations(samples, 2):
        table = pairs.table_of(*(classes[sample.cells.ravel()[:PAIRS]] for sample in (first, second)))
        if found := pairs.dependence(table, alpha / len(samples) ** 2):
            sentence = f"Calls with {first.origin} and with {second.origin} depend on each other: {found}."
            evidence = Evidence(sentence, "x.ravel()[:6], y.ravel()[:6]", "unrelated values")
            yield _Fault(evidence, _calls([first, second]))
