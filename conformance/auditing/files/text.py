"""Decimal numbers as text: one a line, or in rows that commas or spaces separate."""

import tempfile
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from conformance.auditing.files import text_layout as layout
from conformance.auditing.files.stored import Reading, Unreadable, on_disk
from conformance.auditing.samples import Samples
from conformance.oracle.formats import FORMATS, Format

LONGEST_NUMBER = 200


def read_text(path: Path, reading: Reading, resources: ExitStack) -> Samples:
    """The numbers go to a temporary file as words, so that memory does not grow."""
    if reading.dtype is None and not reading.is_mask:
        raise Unreadable(path, f"is text, which does not say what format it holds: give {reading.option}")
    format = FORMATS.get(reading.dtype or "", FORMATS["float64"])
    words = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    remark = caveat = ""
    blocks = layout.blocks(path)
    for index, whole in enumerate(map(layout.with_booleans_as_digits, blocks) if reading.is_mask else blocks):
        block = whole if index else layout.without_header(whole)
        if not index:
            remark = f"{path} starts with a header, which is not audited." if block != whole else ""
            layout.refuse_row_numbers(block)
            if not reading.is_mask:
                layout.refuse_decimal_commas(block)
        layout.refuse_missing_values(block)
        values, units = _numbers(block)
        words.write(_rounded(block, values, units, format, reading.option).tobytes())
        if not (index or reading.is_mask) and _has_too_few_digits(values, units, format):
            advice = f"print with %.{17 if format.width > 32 else 9}g"
            caveat = f"{path} has too few digits to tell all {format.name} values apart: {advice}."
    if not (length := words.tell()):
        raise Unreadable(path, "is text that holds no number")
    words.seek(0)
    samples = on_disk(path, words, length, (length // format.dtype.itemsize,), format.dtype)
    return replace(samples, remark=remark, caveat=caveat)


def _numbers(block: layout.Block) -> tuple[np.ndarray, np.ndarray]:
    """Each number, and the worth of the last digit that was printed of it."""
    text = layout.spaced(block.text).lower()
    words, values = text.split(), None
    if "_" not in text and max(map(len, words), default=0) <= LONGEST_NUMBER:
        with suppress(ValueError), np.errstate(over="ignore"):
            values = (strings := np.array(words, "S")).astype(np.float64)
    if values is None:
        index = next(
            i for i, word in enumerate(words) if len(word) > LONGEST_NUMBER or not layout.is_number(word)
        )
        raise block.error_in_word(index, "is not a decimal number")
    exponent, point = np.strings.find(strings, b"e"), np.strings.find(strings, b".")
    length = np.strings.str_len(strings)
    zeros = length - np.strings.str_len(np.strings.lstrip(strings, b"+-0."))
    digits = np.where(exponent < 0, length, exponent) - zeros - (point >= zeros)
    with np.errstate(all="ignore"):
        return values, 10.0 ** (np.floor(np.log10(np.abs(values))) - digits + 1)


def _rounded(
    block: layout.Block, values: np.ndarray, units: np.ndarray, format: Format, option: str
) -> np.ndarray:
    """The values that were printed. To round those of a wider format would add a fault of our own."""
    rounded = format.array(values)
    with np.errstate(invalid="ignore"):
        off = np.abs(format.widen(rounded) - values) > units + np.abs(values) * 2.0**-50
    if off.any():
        raise block.error_in_word(int(off.argmax()), f"is no {format.name} value. Is {option} right?")
    return rounded


def _has_too_few_digits(values: np.ndarray, units: np.ndarray, format: Format) -> bool:
    some = np.isfinite(values) & (np.abs(values) > 1e-300)
    if not some.any():
        return False
    sizes, units = np.abs(values[some]), units[some]
    decades = 10.0 ** np.floor(np.log10(sizes))
    # A shortest form drops the digits that it does not need, so only the longest show what the file can hold.
    resolution = np.maximum(units.min(), decades * (units / decades).min())
    below = format.floor(sizes)
    return bool(np.any(resolution > 1.001 * (format.value(below + 1) - format.value(below))))
