"""Bare words, as `fwrite` leaves them."""

from dataclasses import replace
from pathlib import Path
from typing import IO

from conformance.auditing.files.stored import Reading, Unreadable, on_disk
from conformance.auditing.samples import Samples, dtype_named, from_words
from conformance.oracle.formats import FORMATS

DTYPES = (*FORMATS, "uint8")


def read_raw(path: Path, file: IO[bytes], reading: Reading) -> Samples:
    if reading.dtype is None:
        raise Unreadable(
            path,
            f"is of no kind that names its dtype. If it holds raw words, give {reading.option}",
        )
    dtype, length = dtype_named(reading.dtype), path.stat().st_size
    if length % dtype.itemsize:
        raise Unreadable(path, f"is cut off: {length:,} bytes are no whole number of {reading.dtype} words")
    stored = on_disk(path, file, length, (length // dtype.itemsize,), dtype)
    samples = stored.converted(lambda x: from_words(x.tobytes(), dtype, reading.byte_order))
    return replace(samples, byte_order=reading.byte_order)
