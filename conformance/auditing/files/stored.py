"""What the readers of every kind of file share."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

import numpy as np

from conformance.auditing.samples import Samples, native

Contents = Mapping[str, Callable[[], Samples]]
"""A file's tensors by name, each opened on demand. The one array of a file without names is called ""."""


class Unreadable(ValueError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} {cause}")


@dataclass(frozen=True)
class Reading:
    """What the user says of files that do not describe themselves."""

    dtype: str | None = None
    byte_order: Literal["little", "big"] = "little"
    option: str = "--dtype"
    """The option that gives `dtype`."""
    is_mask: bool = False


def on_disk(path: Path, file: IO[bytes], length: int, shape: tuple[int, ...], dtype: np.dtype) -> Samples:
    """The values that start at the file's present position. `length` is that of the whole file."""
    offset, size = file.tell(), math.prod(shape)
    if (needed := offset + size * dtype.itemsize) > length:
        raise Unreadable(path, f"is cut off: {size:,} values need {needed:,} bytes, and it has {length:,}")

    def read(start: int, stop: int) -> np.ndarray:
        file.seek(offset + start * dtype.itemsize)
        if len(data := file.read((stop - start) * dtype.itemsize)) < (stop - start) * dtype.itemsize:
            raise Unreadable(path, f"is cut off before its value {stop:,}")
        return native(np.frombuffer(data, dtype))

    return Samples(shape, read)
