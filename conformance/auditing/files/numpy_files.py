"""`.npy` and `.npz` files. NumPy's own loader would read a member of an archive whole."""

import io
import lzma
import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from conformance.auditing.files.stored import Contents, Unreadable, on_disk
from conformance.auditing.samples import NotSamples, Samples

LONGEST_HEADER = 10_000
"""NumPy's own limit, which it applies only after it has read the header."""


def read_npy(path: Path, file: IO[bytes], length: int) -> Samples:
    try:
        with warnings.catch_warnings(action="ignore"):  # NumPy remarks on headers written by Python 2.
            old = np.lib.format.read_magic(file) == (1, 0)
            size = int.from_bytes(prefix := file.read(2 if old else 4), "little")
            if size > LONGEST_HEADER:
                raise ValueError(f"it claims {size:,} bytes")
            read = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
            shape, column_major, dtype = read(io.BytesIO(prefix + file.read(size)))
    except (
        ValueError,
        TypeError,
        IndexError,
        SyntaxError,
        RecursionError,
        MemoryError,
        tokenize.TokenError,
    ) as error:
        cut = str(error).startswith("EOF")
        cause = "is cut off in its header" if cut else f"has a damaged header ({error!s:.200})"
        raise Unreadable(path, cause) from None
    if dtype.hasobject:
        raise NotSamples("the array holds pickled objects, which are never loaded")
    if any(side < 0 for side in shape) or not dtype.itemsize or dtype.shape:
        raise Unreadable(path, f"has a damaged header (shape {shape} of {dtype})")
    samples = on_disk(path, file, length, shape, dtype)
    if (rest := length - file.tell() - samples.size * dtype.itemsize) > 0:
        advice = "If np.save wrote to it more than once, save the arrays as one, or with np.savez"
        raise Unreadable(path, f"has {rest:,} more bytes than its header says. {advice}")
    return replace(samples, column_major=column_major)


def read_npz(path: Path, archive: zipfile.ZipFile, resources: ExitStack) -> Contents:
    def member(info: zipfile.ZipInfo) -> Samples:
        # zipfile unpacks these methods, which NumPy never writes, with no limit on memory.
        if (
            info.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
            and info.file_size > 2**24 + 1000 * info.compress_size
        ):
            raise Unreadable(path, f"holds {info.filename!r} packed over a thousandfold: unpack it first")
        with as_archive(path):
            samples = read_npy(path, resources.enter_context(archive.open(info)), info.file_size)
        return replace(samples, read=as_archive(path)(samples.read))

    arrays = [info for info in archive.infolist() if is_array(info.filename)]
    return {info.filename.removesuffix(".npy"): partial(member, info) for info in arrays}


def is_array(member: str) -> bool:
    return member.endswith(".npy") and not member.startswith("__MACOSX/")


@contextmanager
def as_archive(path: Path) -> Iterator[None]:
    """Name the file in whatever zipfile and its codecs raise."""
    try:
        yield
    except Unreadable:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        EOFError,
        OSError,
        RuntimeError,
        ValueError,
        OverflowError,
    ) as error:
        raise Unreadable(path, f"is cut off or damaged ({error})") from None
