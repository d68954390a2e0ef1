"""The ways in which a check fails."""

import contextlib
from collections.abc import Iterator

import numpy as np

from conformance.adapter import Unsupported
from conformance.harness.backend import Backend
from conformance.harness.call import BackendError, Call, first_line
from conformance.harness.check import Failure
from conformance.oracle.formats import FORMATS, widen
from conformance.stats.comparison import Comparison
from conformance.stats.finding import ALPHA, Finding
from conformance.stats.fit import Test


def require(finding: Finding, *calls: Call) -> str:
    """The finding's note, if it is no fault. `calls`, by default the last one, made the samples x and y."""
    if fault := finding.fault:
        named = dict(zip("xy", calls, strict=False)) or None
        raise Failure(str(finding), plot=fault.plot, calls=named, show=fault.show, right=fault.right)
    return finding.note


def require_fit(test: Test, comparison: Comparison, *calls: Call) -> None:
    require(Finding(test.__name__, "quality", test(comparison, ALPHA)), *calls)


def require_form(
    x: np.ndarray, shape: tuple[int, ...], dtype: str | None, call: Call | None = None
) -> np.ndarray:
    """`x` as an array, if it has this shape and dtype. A dtype of None stands for any integer type."""
    x = np.asarray(x)
    if x.shape != shape or (x.dtype.name != dtype if dtype else x.dtype.kind not in "iu"):
        right = f"{dtype or 'integers'} of shape {shape}"
        raise Failure(
            f"The result is {x.dtype} of shape {x.shape}, not {right}.",
            calls={"x": call} if call else None,
            show="x.shape",
            right=right,
        )
    return x if x.flags.c_contiguous else x.copy()


def require_refusal(backend: Backend, call: Call, why: str) -> str:
    try:
        x = backend.run(call)
    except BackendError as error:
        return str(error).partition("\n")[0]
    sentence = f"{why}, yet the call returned {widen(np.asarray(x)).flat[0]:.6g}."
    raise Failure(sentence, show="x", right="an error")


def differences(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The flat positions at which the bits differ."""
    word = f"u{x.dtype.itemsize}"
    return np.flatnonzero(np.ascontiguousarray(x).view(word) != np.ascontiguousarray(y).view(word))


def require_same(backend: Backend, first: Call, second: Call, sentence: str, skip: int = 0) -> None:
    """Both calls give the same bits as far as the shorter goes, after `skip` values of the first."""
    x, y = backend.run_all([first, second])
    require_alike(x, y, (first, second), sentence, skip)


def require_alike(
    x: np.ndarray, y: np.ndarray, calls: tuple[Call, Call], sentence: str, skip: int = 0
) -> None:
    """`require_same`, for calls that have been made."""
    x, y = np.ravel(x)[skip:], np.ravel(y)
    size = min(x.size, y.size)
    assert size, "A call returned nothing."
    if len(wrong := differences(x[:size], require_form(y[:size], (size,), x.dtype.name))):
        at = wrong[0]
        raise Failure(
            f"{sentence}: {len(wrong):,} of {size:,} differ, first at position {at:,} "
            f"({widen(x[at : at + 1])[0]:.6g} and {widen(y[at : at + 1])[0]:.6g}).",
            calls={"x": calls[0], "y": calls[1]},
            show=f"x.ravel()[{skip + at}], y.ravel()[{at}]",
            right="equal values",
        )


def require_values(x: np.ndarray, expected: np.ndarray, sentence: str) -> None:
    """The last call's result `x` has the expected bits."""
    if len(wrong := differences(require_form(x, expected.shape, expected.dtype.name), expected)):
        seen, right = (widen(array.ravel()[wrong[:1]])[0] for array in (np.asarray(x), expected))
        raise Failure(
            f"{sentence}: position {wrong[0]:,} holds {seen}, not {right}.",
            show=f"x.ravel()[{wrong[0]}]",
            right=str(right),
        )


def unlike(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Where two arrays of any float formats hold different values. Zeros have signs, and NaNs are alike."""
    x, y = (widen(array) if array.dtype.name in FORMATS else array.astype(float) for array in (x, y))
    return ~((x == y) & (np.signbit(x) == np.signbit(y)) | np.isnan(x) & np.isnan(y))


@contextlib.contextmanager
def unless_flushing(backend: Backend) -> Iterator[None]:
    """Around checks of subnormals: a backend that documents flush-to-zero may fail them."""
    try:
        yield
    except Failure:
        if backend.conventions.flushes_subnormals:
            raise Unsupported("documents that it flushes subnormals to zero") from None
        raise


@contextlib.contextmanager
def unless_refused(what: str) -> Iterator[None]:
    """Around a call that a backend need not take, but must not get wrong in silence."""
    try:
        yield
    except BackendError as error:
        raise Unsupported(f"refuses {what}: {first_line(error)}") from None
