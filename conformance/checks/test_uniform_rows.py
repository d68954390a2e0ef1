"""`uniform_rows`: some rows of a dense draw."""

import numpy as np

from conformance.checks.support.require import require_form, require_values, unless_refused
from conformance.harness.backend import Backend
from conformance.harness.check import Failure, check, each
from conformance.oracle.formats import DTYPES_16BIT

RANGE = {"low": -0.5, "high": 2.0, "seed": 7}


@check(
    "uniform_rows.dense",
    "must",
    cases=each(
        dtype=DTYPES_16BIT,
        shape={"matrix": (50, 7), "cube": (50, 3, 5), "wide": (50, 4101), "tall": (2**16 + 50, 3)},
    ),
)
def test_the_rows_are_those_of_the_dense_draw(backend: Backend, dtype: str, shape: tuple[int, ...]) -> None:
    rows = [shape[0] - 1, 0, 17, 18, 3, 17]
    dense = backend.uniform(shape, dtype=dtype, **RANGE)
    for some in rows, [7], [4, 6, 5, 7], list(range(shape[0]))[::-1]:
        x = backend.uniform_rows(some, shape, dtype=dtype, **RANGE)
        require_values(x, dense[some], f"The rows {some[:6]} differ from the dense draw's")


@check("uniform_rows.sparse", "quality")
def test_a_row_of_a_huge_table_is_made_alone(backend: Backend) -> None:
    rows, width = [2**40 - 1, 2**33 + 1], 7
    x = backend.uniform_rows(rows, (2**40, width), **RANGE)
    expected = np.stack([backend.uniform(width, offset=row * width, **RANGE) for row in rows])
    require_values(x, expected, "The rows differ from the draws at their offsets")


@check("uniform_rows.far", "must")
def test_the_rows_of_a_huge_table_all_differ(backend: Backend) -> None:
    rows = [5, *(row + 2**bit for bit in range(16, 48) for row in (5, 6))]
    with unless_refused("a table of 2^56 values"):
        x = require_form(backend.uniform_rows(rows, (2**50, 64), **RANGE), (len(rows), 64), "bfloat16")
    firsts: dict[bytes, int] = {}
    for at, row in enumerate(x):
        if (first := firsts.setdefault(row.tobytes(), at)) != at:
            sentence = f"The rows {rows[first]:,} and {rows[at]:,} are alike: does the index wrap, or round?"
            raise Failure(sentence, show=f"x[{first}, :4], x[{at}, :4]", right="unrelated rows")
