import importlib

import numpy as np
import pytest

from conformance.checks.catalogue import all_checks
from conformance.harness.call import BackendError
from conformance.harness.check import family_of
from conformance.oracle.formats import widen
from tests.conformance.backends.planting import PLANTED, verdicts

for area in "laws", "parameters", "paths", "initializers", "discrete", "seeds", "sizes", "rounding", "values":
    importlib.import_module(f"tests.conformance.backends.faulty_{area}")


def widened(result):
    if isinstance(result, tuple):
        return tuple(map(widened, result))
    return widen(result) if isinstance(result, np.ndarray) else result


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_fault_is_caught_by_its_checks_and_named(name):
    adapter, sentences, draws = PLANTED[name]
    found = verdicts(adapter, draws, lambda check: check.id in sentences)
    assert {verdict.check.id: verdict.outcome for verdict in found} == dict.fromkeys(sentences, "fail")
    for verdict in found:
        assert sentences[verdict.check.id] in verdict.message
        failure = verdict.failure
        if verdict.check.family.endswith(".input"):  # No result shows that.
            continue
        try:
            results = {name: widened(call.on(adapter())) for name, call in failure.calls.items()}
        except BackendError:
            assert "raised" in verdict.message
        else:
            with np.errstate(all="ignore"):
                assert eval(failure.show, {"np": np, **results}) is not None


def test_every_check_is_shown_able_to_fail():
    caught = {family_of(id) for _, sentences, _ in PLANTED.values() for id in sentences}
    assert caught == {check.family for check in all_checks()}
