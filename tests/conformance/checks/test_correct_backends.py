from unittest import mock

import pytest

from conformance.stats.finding import ALPHA, MOST_FINDINGS, Finding
from tests.conformance.backends import correct
from tests.conformance.backends.planting import verdicts
from tests.conformance.backends.reference import Reference

DRAWS = 2**19


SHORTER = (
    "size.long",
    "seed.successive",
    "seed.repeat",
    "cast.long",
    "bernoulli.certain",
    "unique.long",
    "permutation.sizes",
    "unique.counts",
)


def run(adapter, wanted):
    """The long draws are cut short, as these backends are slow."""
    found = verdicts(adapter, DRAWS, lambda check: wanted(check) and check.family not in SHORTER)
    return found + verdicts(adapter, 2**14, lambda check: wanted(check) and check.family in SHORTER)


def _in_bfloat16_if_general(check):
    op = check.case.get("op")
    return op is None or (op.dtype == "bfloat16" and not op.operator.startswith(("kaiming", "lecun")))


def outcomes(found, outcome):
    return {verdict.check.id: verdict.message for verdict in found if verdict.outcome == outcome}


def test_the_reference_passes_every_check_within_the_false_alarm_budget():
    with mock.patch.object(Finding, "__init__", autospec=True, side_effect=Finding.__init__) as made:
        # Its float64 arithmetic is right, but cannot give the last bit of float32 arithmetic.
        found = run(Reference, lambda check: check.family != "stream.backends")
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
    found = run(adapter, lambda check: check.level != "stream" and _in_bfloat16_if_general(check))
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


@pytest.mark.parametrize("adapter", [correct.ChannelsLast, correct.DeclaresChannelsLast])
def test_weights_may_have_their_inputs_last(adapter):
    found = verdicts(adapter, DRAWS, lambda check: check.family in ("init.fans", "init.range", "init.scale"))
    assert {verdict.outcome for verdict in found} == {"pass"}


def test_a_declared_flush_to_zero_fails_no_must_check():
    families = ("subnormal", "underflow", "patterns", "sources")
    found = run(correct.Flushing, lambda check: any(name in check.family for name in families))
    assert outcomes(found, "fail") == {}
    assert "documents" in outcomes(found, "unsupported")["unique.subnormals[bfloat16]"]
    assert "unique.patterns[bfloat16,index]" in outcomes(found, "pass")
