"""Hold a backend's `unique`, in any of its forms, to the oracle's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from conformance.checks.support.require import differences
from conformance.harness.backend import Backend
from conformance.harness.call import Call
from conformance.harness.check import Failure
from conformance.oracle.formats import widen
from conformance.oracle.unique import Unique, ascending, has_nan, keys_of, unique

PARTS = ("index", "inverse", "counts")
SHOWN = 12


def require_unique(
    backend: Backend, x: np.ndarray, parts: Sequence[str] = (), *, method: str = "unique", **keywords: Any
) -> dict[str, np.ndarray]:
    """Call `method` for the values and these `parts`, and return them by name if they are right.

    What the keywords leave open follows the backend's conventions. The Array API leaves the order open.
    """
    asked = {f"return_{part}": True for part in parts} if method in ("unique", "unique_consecutive") else {}
    result = backend.run(Call(method, x, **asked, **keywords))
    if parts and not (isinstance(result, tuple) and len(result) == 1 + len(parts)):
        raise Failure(f"The result is not a tuple of the values and the {', '.join(parts)}.")
    seen = dict(zip(("values", *parts), map(np.asarray, result if parts else [result]), strict=True))

    axis, order, merges = keywords.get("axis"), "any", [False]
    if method == "unique":
        order = {True: "sorted", False: "first", None: backend.conventions.order}[keywords.get("sorted")]
        merges = [keywords.get("equal_nan", backend.conventions.merges_nan)]
        if axis is not None and "equal_nan" not in keywords and has_nan(x, axis).any():
            order, merges = "any", [*merges, not merges[0]]  # No framework says where such slices go.
        if axis is not None and x.ndim > 2 and not backend.conventions.stream:
            order = "any"  # Nor in which order the elements of a slice are compared.
    elif method == "unique_consecutive":
        order = "consecutive"
        merges += [True] * (backend.conventions.merges_nan and not backend.conventions.stream)
    answers = [unique(x, axis, equal_nan=merge, order=order.replace("any", "sorted")) for merge in merges]
    faults = [_wrong_part(x, axis, seen, answer, order == "any") for answer in answers]
    if all(faults):
        raise _failure(x, seen, str(faults[0]), answers[0])
    return seen


def require_first_bits(x: np.ndarray, seen: dict[str, np.ndarray], expected: Unique) -> None:
    if len(wrong := differences(seen["values"], expected.values)):
        bits = [array.view(f"u{x.itemsize}")[wrong[0]] for array in (seen["values"], expected.values)]
        sentence = f"Of {_listed(x)}, a value has the bits {bits[0]:#06x}, and first came as {bits[1]:#06x}."
        raise Failure(sentence, show="x, np.signbit(x)", right=_listed(expected.values))


def _wrong_part(
    x: np.ndarray, axis: int | None, seen: dict[str, np.ndarray], right: Unique, any_order: bool
) -> str | None:
    """NaNs that stay apart are interchangeable, as are the two zeros."""
    values = seen["values"]
    if values.dtype != x.dtype or values.shape != right.values.shape:
        return "values"
    keys, given = keys_of(values, axis), keys_of(x, axis)
    walk = ascending(keys) if any_order else np.arange(len(keys))
    if not np.array_equal(keys[walk], keys_of(right.values, axis)):
        return "values"
    plain = ~has_nan(right.values, axis)

    def is_right(part: str, found: np.ndarray) -> bool:
        if found.dtype.kind not in "iu" or found.size != getattr(right, part).size:
            return False
        if part == "counts":
            return np.array_equal(found[walk], right.counts)
        if part == "index":
            return np.array_equal(found[walk][plain], right.index[plain]) and np.array_equal(
                np.sort(found), np.sort(right.index)
            )
        return (
            bool(np.all((found >= 0) & (found < len(keys))))
            and np.array_equal(keys[found], given)
            and is_right("counts", np.bincount(found, minlength=len(keys)))
        )

    return next((part for part in PARTS if part in seen and not is_right(part, seen[part].reshape(-1))), None)


def _failure(x: np.ndarray, seen: dict[str, np.ndarray], part: str, answer: Unique) -> Failure:
    found, right = seen[part], getattr(answer, part)
    if part == "values" and found.dtype != x.dtype:
        sentence = f"The values are {found.dtype}, not the input's {x.dtype}."
    elif x.size <= SHOWN:
        sentence = f"Of {_listed(x)}, the {part} should be {_listed(right)}, not {_listed(found)}."
    elif found.size != right.size:
        sentence = f"Of {x.size:,} elements, the {part} should number {right.size:,}, not {found.size:,}."
    else:
        sentence = (
            f"Of {x.size:,} elements, with {len(answer.index):,} distinct, the result has wrong {part}."
        )
    return Failure(
        sentence, show=f"x[{list(seen).index(part)}]" if len(seen) > 1 else "x", right=_listed(right)
    )


def _listed(x: np.ndarray) -> str:
    text = np.array2string(
        widen(np.atleast_1d(x)), separator=", ", threshold=32, formatter={"float": _number}
    )
    return " ".join(text.split())


def _number(value: np.floating) -> str:
    return "-nan" if np.isnan(value) and np.signbit(value) else f"{value:.4g}"
