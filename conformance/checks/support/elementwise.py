"""Checks of functions that take one value to one value."""

from collections.abc import Callable

import numpy as np

from conformance.checks.support.require import differences, require_form, unlike
from conformance.harness.backend import Backend
from conformance.harness.call import Call
from conformance.harness.check import Failure
from conformance.oracle.formats import widen


def require_each(
    backend: Backend,
    call: Callable[[np.ndarray], Call],
    x: np.ndarray,
    expected: np.ndarray,
    *,
    by_bits: bool = False,
    any_dtype: bool = False,
) -> str:
    """`call(x)` gives the expected values. A failure is shown on one input, the one of most ordinary size."""
    y = np.asarray(backend.run(call(x)))
    y = require_form(y, expected.shape, y.dtype.name if any_dtype else expected.dtype.name)
    wrong = differences(y, expected) if by_bits else np.flatnonzero(unlike(y, expected))
    if not len(wrong):
        return f"All {len(x):,} inputs are right."
    size = np.nan_to_num(np.abs(widen(x[wrong]).astype(float)), nan=0).clip(1e-300, 1e300)
    at = wrong[np.argsort(np.abs(np.log(size)), kind="stable")[:1]]
    given, seen, right = (_spelled(array[at], by_bits) for array in (x, y, expected))
    raise Failure(
        f"{len(wrong):,} of {len(x):,} are wrong: the {x.dtype} {given} gives {seen}, not {right}.",
        calls={"x": call(x[at])},
        show="x[0]",
        right=right,
    )


def _spelled(one: np.ndarray, with_bits: bool) -> str:
    value = widen(one)[0].item()
    return f"{value} ({one.view(f'u{one.itemsize}')[0]:#06x})" if with_bits or value != value else str(value)
