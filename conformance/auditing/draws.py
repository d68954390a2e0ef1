"""Audit draws from a continuous distribution."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from conformance.auditing.result import Audit
from conformance.auditing.samples import CHUNK, Samples, if_few, if_widened, in_format
from conformance.oracle.distributions import Distribution, Uniform, is_bounded
from conformance.oracle.formats import widen
from conformance.stats import verdicts
from conformance.stats.finding import Finding, number
from conformance.stats.histogram import Histogram
from conformance.stats.independence import Sequence
from conformance.stats.pairs import MOST_PAIRS


def audit_draws(samples: Samples, distribution: Distribution, dtype: object) -> Audit:
    samples, format = in_format(samples, dtype)
    if isinstance(distribution, Uniform):
        low, high, largest = distribution.low, distribution.high, format.largest
        if max(-low, high) > largest:
            raise ValueError(
                f"low and high must be within {format.name}'s +-{largest:g}, got [{low:g}, {high:g})"
            )
    h = Histogram(distribution, format.name)
    sequence = Sequence(h.grid.values, h.nearest.probabilities)
    first, is_constant = samples.read(0, 1), True
    for chunk in samples.chunks():
        h.add(chunk)
        sequence.add(h.grid.cells(chunk))
        is_constant = is_constant and bool(np.all(format.bits(chunk) == format.bits(first)))
    add_halves(sequence, samples, h.grid.cells)

    shape = verdicts.shape(h)
    if shape.fault and is_constant and h.n:
        shape = replace(
            shape, fault=replace(shape.fault, sentence=f"Every value is {number(widen(first)[0])}.")
        )
    bounded, tailed = is_bounded(distribution), bool(verdicts.tail_points(distribution))
    findings: list[Finding] = [verdicts.finite(h), *[verdicts.in_range(h)] * bounded, shape]
    findings += [verdicts.both_tails(h)] if tailed else []
    findings += [*sequence.findings(), verdicts.scatter(h)]
    findings += [verdicts.in_bounds(h), verdicts.ends(h)] if bounded else []
    findings += [verdicts.resolution(h), verdicts.bias(h), verdicts.law(h)]
    remarks = [*if_few(samples), *([] if is_constant else if_widened(samples))]
    return Audit(
        f"{samples.size:,} {format.name} values, against {distribution}", tuple(findings), tuple(remarks)
    )


def add_halves(sequence: Sequence, samples: Samples, cells: Callable[[np.ndarray], np.ndarray]) -> None:
    """Pair the start with the middle, which no one chunk can."""
    if samples.size > CHUNK:
        half = samples.size // 2
        first, second = (cells(samples.read(at, at + min(half, MOST_PAIRS))) for at in (0, half))
        sequence.add_apart(half, first, second)
