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
    *or_else: np.ndarray,
    by_bits: bool = False,
    any_dtype: bool = False,
) -> str:
    """`call(x)` gives the expected values. A failure is shown on one input, the one of most ordinary size."""
    y = np.asarray(backend.run(call(x)))
    y = require_form(y, expected.shape, y.dtype.name if any_dtype else expected.dtype.name)
    wrong = differences(y, expected) if by_bits else _wrong(y, expected, *or_else)
    if not len(wrong):
        return f"All {len(x):,} inputs are right."
    size = np.nan_to_num(np.abs(widen(x[wrong]).astype(float)), nan=0).clip(1e-300, 1e300)
    at = wrong[np.argsort(np.abs(np.log(size)), kind="stable")[:1]]
    given, seen, right = (_spelled(array[at], by_bits) for array in (x, y, expected))
    right = " or ".join(dict.fromkeys([right, *(_spelled(other[at], by_bits) for other in or_else)]))
    raise Failure(
        f"{len(wrong):,} of {len(x):,} are wrong: the {x.dtype} {given} gives {seen}, not {right}.",
        calls={"x": call(x[at])},
        show="x[0]",
        right=right,
    )


def require_in_place(
    backend: Backend,
    call: Callable[[np.ndarray], Call],
    picks: np.ndarray,
    pool: np.ndarray,
    *allowed: np.ndarray,
) -> None:
    """`call(pool[picks])` has one of the `allowed[picks]` at every position, in either memory order."""
    for order in "CF"[: 1 + (picks.ndim > 1)]:
        x = np.array(pool[picks], order=order)  # type: ignore[call-overload]
        y = require_form(backend.run(call(x)), x.shape, allowed[0].dtype.name).ravel()
        at = differences(y, allowed[0][picks.ravel()])
        if len(wrong := at[_wrong(y[at], *(answers[picks.ravel()[at]] for answers in allowed))]):
            given, seen, right = (_spelled(np.ravel(a)[wrong[:1]], False) for a in (x, y, allowed[0][picks]))
            where = f"{'column-major ' * (order == 'F')}shape {x.shape}"
            sentence = f"In {where}, the {given} at flat position {wrong[0]:,} gives {seen}, not {right}."
            raise Failure(sentence, show=f"x.ravel()[{wrong[0]}]", right=right)


def _wrong(y: np.ndarray, *allowed: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.all([unlike(y, answers) for answers in allowed], axis=0))


def _spelled(one: np.ndarray, with_bits: bool) -> str:
    value = widen(one)[0].item()
    return f"{value} ({one.view(f'u{one.itemsize}')[0]:#06x})" if with_bits or value != value else str(value)
