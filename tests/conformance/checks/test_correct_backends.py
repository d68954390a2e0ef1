from unittest import mock

import pytest

from conformance.stats.finding import ALPHA, MOST_FINDINGS, Finding
from tests.conformance.backends import correct
from tests.conformance.backends.planting import verdicts
from tests.conformance.backends.reference import Reference

DRAWS = 2**19


def outcomes(found, outcome):
    return {verdict.check.id: verdict.message for verdict in found if verdict.outcome == outcome}


def test_the_reference_passes_every_check_within_the_false_alarm_budget():
    with mock.patch.object(Finding, "__init__", autospec=True, side_effect=Finding.__init__) as made:
        # Its float64 arithmetic is right, but cannot give the last bit of float32 arithmetic.
        found = verdicts(Reference, DRAWS, lambda check: check.family != "stream.backends")
    assert outcomes(found, "fail") == outcomes(found, "unsupported") == {}
    assert 0 < made.call_count <= MOST_FINDINGS
    assert 2 * MOST_FINDINGS * ALPHA <= 1e-6


@pytest.mark.parametrize(
    ("adapter", "law"),
    [
        (correct.Rejecting, "nearest with rejection"),
        (correct.RoundingDown, "round down"),
        (correct.Float32, "nearest with clamp"),
        (correct.OtherConventions, "nearest with clamp"),
    ],
)
def test_a_correct_backend_passes_and_its_law_is_named(adapter, law):
    found = verdicts(adapter, DRAWS, lambda check: check.level != "stream")
    assert outcomes(found, "fail") == {}
    passed = outcomes(found, "pass")
    assert passed["uniform.law[bfloat16,100..101]"] == f"The law that fits is {law}."
    assert {id.partition(".")[0] for id in passed} >= {
        "uniform",
        "normal",
        "truncated_normal",
        "seed",
        "init",
    }
