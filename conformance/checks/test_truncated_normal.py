"""`truncated_normal`. A case is named by its dtype, mean, std and window."""

from conformance.checks.support.draws import ELEMENTWISE, FAR_WINDOWS, WIDE_WINDOWS, WINDOWS
from conformance.checks.support.require import unless_refused
from conformance.checks.support.sampling import Draw, cases, holds, require_independence
from conformance.harness.backend import Backend
from conformance.harness.check import check
from conformance.stats import verdicts

NEAR = cases(WINDOWS, WIDE_WINDOWS)
EVERY_WINDOW = cases(WINDOWS, WIDE_WINDOWS, FAR_WINDOWS)


@check("truncated_normal.finite", "must", cases=NEAR)
def test_every_value_is_finite(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.finite, backend, draw)


@check("truncated_normal.range", "must", cases=NEAR)
def test_values_stay_in_the_window(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.in_range, backend, draw)


@check("truncated_normal.shape", "must", cases=NEAR)
def test_the_law_is_not_grossly_wrong(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.shape, backend, draw)


@check("truncated_normal.far", "must", cases=cases(FAR_WINDOWS))
def test_a_window_far_in_a_tail_is_right_or_refused(backend: Backend, draw: Draw) -> str:
    with unless_refused("a far window"):
        holds(verdicts.finite, backend, draw)
    return holds(verdicts.shape, backend, draw)


@check("truncated_normal.tails", "must", cases=cases(WIDE_WINDOWS))
def test_a_wide_window_has_the_normals_tails_and_no_strays(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.both_tails, backend, draw)


@check("truncated_normal.independence", "must")
def test_values_are_independent(backend: Backend) -> None:
    require_independence(backend, ELEMENTWISE["truncated_normal"])


@check("truncated_normal.bounds", "quality", cases=EVERY_WINDOW)
def test_no_value_passes_a_bound_as_a_real_number(backend: Backend, draw: Draw) -> str:
    holds(verdicts.finite, backend, draw)
    return holds(verdicts.in_bounds, backend, draw)


@check("truncated_normal.ends", "quality", cases=cases(WINDOWS, FAR_WINDOWS))
def test_the_first_and_last_values_have_their_share(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.ends, backend, draw)


@check("truncated_normal.law", "quality", cases=EVERY_WINDOW)
def test_every_value_has_its_exact_probability(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.law, backend, draw)
