"""`uniform_rows`: some rows of a dense draw."""

import numpy as np

from conformance.checks.support.require import require_values
from conformance.harness.backend import Backend
from conformance.harness.check import check, each
from conformance.oracle.formats import DTYPES_16BIT

RANGE = {"low": -0.5, "high": 2.0, "seed": 7}


@check(
    "uniform_rows.dense",
    "must",
    cases=each(dtype=DTYPES_16BIT, shape={"matrix": (50, 7), "cube": (50, 3, 5)}),
)
def test_the_rows_are_those_of_the_dense_draw(backend: Backend, dtype: str, shape: tuple[int, ...]) -> None:
    rows = [49, 0, 17, 18, 3]
    dense = backend.uniform(shape, dtype=dtype, **RANGE)
    x = backend.uniform_rows(rows, shape, dtype=dtype, **RANGE)
    require_values(x, dense[rows], f"The rows {rows} differ from the dense draw's")


@check("uniform_rows.sparse", "quality")
def test_a_row_of_a_huge_table_is_made_alone(backend: Backend) -> None:
    rows, width = [2**40 - 1, 2**33 + 1], 7
    x = backend.uniform_rows(rows, (2**40, width), **RANGE)
    expected = np.stack([backend.uniform(width, offset=row * width, **RANGE) for row in rows])
    require_values(x, expected, "The rows differ from the draws at their offsets")
