"""An operator that returns a new array leaves its input as it was."""

import copy

import numpy as np

from conformance.checks.support.require import differences
from conformance.checks.support.rounding import ROUNDINGS, cast_call
from conformance.harness.backend import Backend
from conformance.harness.call import Call
from conformance.harness.check import Failure, check, each
from conformance.oracle.formats import FLOATS, FORMATS

VALUES = [3.001, -0.0, 1.1, 7, 1.1, 0.3]


@check(
    "cast.input",
    "must",
    cases=each(call={r: cast_call(FORMATS["float32"].array(VALUES), "bfloat16", r) for r in ROUNDINGS}),
)
@check("unique.input", "must", cases=each(call={d: Call("unique", FORMATS[d].array(VALUES)) for d in FLOATS}))
@check(
    "multinomial.input",
    "must",
    cases=each(
        call={
            name: Call("multinomial", np.array([3, 1, 2], np.float32), 2, seed=1, **keywords)
            for name, keywords in {"replacing": {}, "distinct": {"replacement": False}}.items()
        }
    ),
)
def test_the_input_is_left_as_it_was(backend: Backend, call: Call) -> None:
    before, after = call.args[0], backend.input_after(copy.deepcopy(call))
    if len(differences(before, after)):
        raise Failure(f"{call.method} changed its input from {before} to {after}.", calls={})
