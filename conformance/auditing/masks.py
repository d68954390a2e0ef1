"""Audit a mask, such as dropout's, as independent Bernoulli draws."""

import math
from dataclasses import replace

import numpy as np

from conformance.auditing.draws import add_halves
from conformance.auditing.result import Audit
from conformance.auditing.samples import Samples, if_few, in_format, is_words
from conformance.oracle.formats import widen
from conformance.stats import fit
from conformance.stats.comparison import Comparison
from conformance.stats.finding import ALPHA, Evidence, Finding, number
from conformance.stats.independence import Sequence

TOLERANCE = 2.0**-23
"""How far a source of 24 bits may move the rate."""


def audit_mask(samples: Samples, p: float, dtype: object) -> Audit:
    """`p` is the chance of a one. Dropout's output may stand for its mask, with `1 / p` for each one."""
    stored = samples.head().dtype
    if stored.kind not in "biu" or (is_words(stored) and dtype is not None):
        samples, format = in_format(samples, dtype)
        stored = format.dtype
    probabilities = np.array([1 - p, p])
    sequence = Sequence(np.arange(2.0), probabilities)
    ones, strays, one, stray = 0, 0, None, math.nan
    for chunk in samples.chunks():
        sequence.add(cells := _cells(chunk))
        kept = widen(chunk[cells == 1]).astype(np.float64)
        if one is None and len(kept):
            one = kept[0] if math.isclose(kept[0] * p, 1, rel_tol=2**-7) else 1.0
        others = kept[kept != one]
        stray = others[0] if len(others) and not strays else stray
        ones, strays = ones + len(kept), strays + len(others)
    add_halves(sequence, samples, _cells)

    n, values = samples.size, f"0 {{}} {number(one or 1)}"
    sentence = f"{strays:,} of {n:,} values are neither {values.format('nor')}, such as {number(stray)}."
    counts = Comparison(np.arange(2), np.array([n - ones, ones]), probabilities, TOLERANCE)
    roughly = replace(counts, tolerance=min(probabilities.min() / 4, fit.GROSS) / 2 + TOLERANCE * (0 < p < 1))
    findings = (
        Finding(
            "values", "must", Evidence(sentence) if strays else None, f"Every value is {values.format('or')}."
        ),
        Finding("rate", "must", fit.ends(roughly, ALPHA), f"The rate of ones is {ones / n:.6g}."),
        *sequence.findings(),
        Finding("law", "quality", fit.ends(counts, ALPHA), "The rate is p, within sampling error."),
    )
    remarks = if_few(samples)
    if not findings[1].ok and not fit.ends(replace(roughly, probabilities=probabilities[::-1]), ALPHA):
        remarks.append(f"p is the chance of a one, which dropout keeps. These fit p = {1 - p:.6g}.")
    return Audit(f"{n:,} {stored} values, against bernoulli with p = {p:.6g}", findings, tuple(remarks))


def _cells(chunk: np.ndarray) -> np.ndarray:
    if chunk.dtype.kind in "biu":
        return (chunk != 0).astype(np.uint16)
    # Without the sign bit, as dropout makes -0 of a negative value.
    return (chunk.view(f"u{chunk.itemsize}") << 1 != 0).astype(np.uint16)
