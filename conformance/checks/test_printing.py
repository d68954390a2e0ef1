"""Values print as the shortest decimal that reads back to them."""

from decimal import ROUND_DOWN, ROUND_UP, Context, Decimal

import numpy as np

from conformance.checks.support.require import unlike
from conformance.harness.backend import TIERS, Backend
from conformance.harness.call import Call
from conformance.harness.check import Failure, check, each
from conformance.oracle.formats import DTYPES_16BIT, FORMATS, widen

TYPES = each(dtype=DTYPES_16BIT)
FAMILIAR = [1, 0.1, -2.5, 100, 0.02, 0, -0.0, np.inf, -np.inf, np.nan]


def _printed(backend: Backend, dtype: str) -> tuple[np.ndarray, list[str]]:
    """Printing is slow, so the quick tier takes a sample of the patterns."""
    if (key := ("printed", dtype)) not in backend.cache:
        format = FORMATS[dtype]
        step = 1 if backend.draws > TIERS["quick"] else 7 if backend.conventions.stream else 67
        x = np.concatenate([format.array(FAMILIAR), format.patterns()[::step]])
        backend.cache[key] = x, list(backend.to_string(x))
    return backend.cache[key]


def _read(x: np.ndarray, texts: list[str]) -> np.ndarray:
    numbers = np.empty(len(texts))
    for at, text in enumerate(texts):
        try:
            numbers[at] = float(text)
        except ValueError:
            raise _failure(x, texts, np.array([at]), "which is no number", "a number") from None
    return numbers


def _failure(x: np.ndarray, texts: list[str], wrong: np.ndarray, why: str, right: str) -> Failure:
    at = wrong[0]
    sentence = f"{widen(x[at : at + 1])[0]} prints as {texts[at]}, {why} ({len(wrong):,} of {len(x):,} do)."
    return Failure(sentence, calls={"x": Call("to_string", x[at : at + 1])}, show="x[0]", right=right)


@check("print.number", "must", cases=TYPES)
def test_a_value_prints_as_a_number_near_it(backend: Backend, dtype: str) -> None:
    x, texts = _printed(backend, dtype)
    if len(texts) != len(x):
        raise Failure(f"{len(x):,} values print as {len(texts):,}.", calls={})
    # Four decimals are a common default.
    near = np.isclose(_read(x, texts), widen(x), rtol=0.01, atol=1e-4, equal_nan=True)
    if len(wrong := np.flatnonzero(~near)):
        raise _failure(x, texts, wrong, "which is another number", f"{widen(x)[wrong[0]]:.3g}")


@check("round_trip.text", "quality", cases=TYPES)
def test_every_pattern_reads_back_from_its_text(backend: Backend, dtype: str) -> str:
    x, texts = _printed(backend, dtype)
    if len(wrong := np.flatnonzero(unlike(FORMATS[dtype].array(_read(x, texts)), x))):
        raise _failure(x, texts, wrong, "which reads back as another value", "enough digits to read back")
    return f"All {len(x):,} values read back."


def _shortened(values: np.ndarray, digits: np.ndarray, dtype: str) -> np.ndarray:
    """For each value, a decimal of so many digits that reads back to it, or NaN if there is none."""
    found = np.full(len(values), np.nan)
    for mode in ROUND_DOWN, ROUND_UP:
        contexts = {n: Context(n, mode) for n in set(digits.tolist())}
        decimals = (
            contexts[n].create_decimal_from_float(v)
            for v, n in zip(values.tolist(), digits.tolist(), strict=True)
        )
        rivals = np.array(list(map(float, decimals)))
        found = np.where(unlike(FORMATS[dtype].array(rivals), values), found, rivals)
    return found


@check("print.shortest", "quality", cases=TYPES)
def test_no_shorter_decimal_would_do(backend: Backend, dtype: str) -> str:
    x, texts = _printed(backend, dtype)
    finite = np.flatnonzero(np.isfinite(_read(x, texts)))
    digits = np.array([len(Decimal(texts[at]).normalize().as_tuple().digits) for at in finite])
    long = finite[digits > 1]
    if len(wrong := long[np.isfinite(_shortened(widen(x[long]), digits[digits > 1] - 1, dtype))]):
        rivals = _shortened(widen(x[wrong[:1]]).repeat(17), np.arange(1, 18), dtype)
        right = f"{rivals[np.isfinite(rivals)][0]:.15g}"
        raise _failure(x, texts, wrong, f"where {right} would do", right)
    return f"All {len(x):,} values print in the fewest digits."
