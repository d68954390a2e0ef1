"""Whether every place in a table of independent samples is as random as any other.

A table holds the cells of a `CoarseLaw`. Each test gives false evidence with a chance of `alpha` at most.
"""

import math
from typing import NamedTuple

import numpy as np

from conformance.oracle.coarse import CoarseLaw
from conformance.stats import tails


class OddRow(NamedTuple):
    """In `row`, `count` values lie under `value`, which should have the share `exact` below it."""

    row: int
    value: float
    count: int  # type: ignore[assignment]
    exact: float


def rows_needed(law: CoarseLaw, columns: int, alpha: float) -> int:
    """With so many rows, chance makes no two columns alike, and none constant."""
    return 1 + math.ceil(math.log(alpha / columns**2) / math.log(law.ceiling))


def constant_column(table: np.ndarray, law: CoarseLaw, alpha: float) -> int | None:
    if len(table) < (rows := rows_needed(law, table.shape[1], alpha)):
        return None
    constant = (table[:rows] == table[0]).all(axis=0)
    return int(constant.argmax()) if constant.any() else None


def twin_columns(table: np.ndarray, law: CoarseLaw, alpha: float) -> tuple[int, int] | None:
    if len(table) < (rows := rows_needed(law, table.shape[1], alpha)):
        return None
    columns = np.ascontiguousarray(table[:rows].T).view(f"V{rows}").ravel()
    _, firsts, kinds = np.unique(columns, return_index=True, return_inverse=True)
    again = np.flatnonzero(firsts[kinds] != np.arange(len(columns)))
    return (int(firsts[kinds[again[0]]]), int(again[0])) if len(again) else None


def odd_row(table: np.ndarray, law: CoarseLaw, alpha: float) -> OddRow | None:
    """A row with the wrong share of low, middle or high values."""
    cdf = np.cumsum(law.probabilities)
    cuts = np.unique(cdf.searchsorted([1 / 8, 1 / 2, 7 / 8]).clip(0, len(cdf) - 2))
    for cut in cuts.tolist():
        counts = np.add.reduce((table <= cut).view(np.uint8), axis=1, dtype=np.uint32)
        rows, p = [int(counts.argmin()), int(counts.argmax())], cdf[cut]
        share = alpha / len(cuts) / len(table)
        k = tails.outlier(counts[rows], table.shape[1], p - law.tolerance, p + law.tolerance, share)
        if k is not None:
            return OddRow(rows[k], float(law.values[cut + 1]), int(counts[rows[k]]), float(p))
    return None
