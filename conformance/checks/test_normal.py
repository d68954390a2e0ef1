"""`normal`. A case is named by its dtype, mean and std."""

from conformance.checks.support.draws import NORMAL
from conformance.checks.support.sampling import Draw, cases, draw_of, holds, require_independence
from conformance.harness.backend import Backend
from conformance.harness.check import check
from conformance.oracle.formats import DTYPES_16BIT
from conformance.stats import verdicts

NORMALS = cases(NORMAL)


@check("normal.finite", "must", cases=NORMALS)
def test_every_value_is_finite(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.finite, backend, draw)


@check("normal.shape", "must", cases=NORMALS)
def test_the_law_is_not_grossly_wrong(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.shape, backend, draw)


@check("normal.tails", "must", cases=NORMALS)
def test_both_tails_hold_their_share(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.both_tails, backend, draw)


@check(
    "normal.independence", "must", cases=cases({dtype: draw_of("normal", dtype) for dtype in DTYPES_16BIT})
)
def test_values_are_independent(backend: Backend, draw: Draw) -> None:
    require_independence(backend, draw)


@check("normal.resolution", "quality", cases=NORMALS)
def test_no_likely_value_is_missing(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.resolution, backend, draw)


@check("normal.bias", "quality", cases=NORMALS)
def test_the_mean_and_variance_are_right(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.bias, backend, draw)


@check("normal.law", "quality", cases=NORMALS)
def test_every_value_has_its_exact_probability(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.law, backend, draw)
