"""Values that are read a stretch at a time, and the format that they are in."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

import numpy as np

from conformance.oracle.formats import DTYPES_16BIT, FORMATS, Format

if TYPE_CHECKING:
    import torch

CHUNK = 2**22
FEW = 10_000

Block = tuple[slice, ...]


class NotSamples(TypeError):
    """Values of a type that the audit does not judge, such as a checkpoint's step count."""


@dataclass(frozen=True)
class Samples:
    shape: tuple[int, ...]
    read: Callable[[int, int], np.ndarray]
    """The values from one position up to another, as a flat array in this machine's byte order."""
    column_major: bool = False
    """Positions count along the first axis first."""
    byte_order: str | None = None
    """For raw words, which do not say so themselves, the order that they were read in."""
    caveat: str = ""
    """How the way in which they were saved may be to blame for a fault."""
    remark: str = ""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def head(self) -> np.ndarray:
        if not self.size:
            raise ValueError("there are no samples to audit: the array is empty")
        return self.read(0, min(self.size, FEW))

    def chunks(self, size: int = CHUNK) -> Iterator[np.ndarray]:
        for start in range(0, self.size, size):
            yield self.read(start, min(start + size, self.size))

    def converted(self, convert: Callable[[np.ndarray], np.ndarray]) -> Samples:
        return replace(self, read=lambda start, stop: convert(self.read(start, stop)))

    def row_major(self) -> Samples:
        """Column-major values are loaded whole."""
        if not self.column_major:
            return self
        return in_memory(self.read(0, self.size).reshape(self.shape, order="F"))


def in_memory(x: object) -> Samples:
    """An array or a torch tensor, of any strides and on any device, in row-major order."""
    if not hasattr(x, "is_meta"):
        array = np.atleast_1d(np.asarray(x))
        return from_blocks(array.shape, array.__getitem__)
    tensor = cast("torch.Tensor", x)
    if tensor.is_meta or tensor.is_nested or str(tensor.layout) != "torch.strided":
        raise ValueError(f"the tensor must be dense and hold values, got {tensor.layout} on {tensor.device}")
    whole = (tensor.full_tensor() if hasattr(tensor, "full_tensor") else tensor).detach()
    whole = whole if whole.ndim else whole.reshape(1)
    return from_blocks(tuple(whole.shape), lambda block: _as_array(whole[block]))


def from_blocks(shape: tuple[int, ...], take: Callable[[Block], np.ndarray]) -> Samples:
    """The values of something that can be sliced, copying little more than are asked for."""

    def read(start: int, stop: int, outer: Block = ()) -> np.ndarray:
        row = math.prod(shape[len(outer) + 1 :])
        rows = range(start // row, (stop - 1) // row + 1)
        if row <= stop - start:
            return native(
                take((*outer, slice(rows.start, rows.stop))).reshape(-1)[start % row :][: stop - start]
            )
        return np.concatenate(
            [read(max(start - i * row, 0), min(stop - i * row, row), (*outer, slice(i, i + 1))) for i in rows]
        )

    return Samples(shape, read)


def native(x: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(x, x.dtype.newbyteorder("=") if x.dtype.kind in "fiu" else None)


def _as_array(tensor: torch.Tensor) -> np.ndarray:
    import torch

    if tensor.dtype == torch.bfloat16:
        return tensor.cpu().view(torch.int16).numpy().view(FORMATS["bfloat16"].dtype)
    try:
        return tensor.numpy(force=True)
    except TypeError:
        raise no_format(tensor.dtype) from None


def no_format(stored: object) -> NotSamples:
    return NotSamples(f"the samples must be one of {', '.join(FORMATS)}, got {stored}")


def in_format(samples: Samples, dtype: object) -> tuple[Samples, Format]:
    """The samples as they were drawn. `dtype` names that format, if they were widened or viewed as words."""
    format = FORMATS[_format_name(samples.head().dtype, dtype)]
    return samples.converted(lambda x: _narrowed(x, format)), format


def dtype_named(name: str) -> np.dtype:
    return FORMATS[name].dtype if name in FORMATS else np.dtype(name)


def from_words(data: bytes, dtype: np.dtype, byte_order: str) -> np.ndarray:
    """As many whole words as `data` holds."""
    words = np.dtype(f"u{dtype.itemsize}").newbyteorder(byte_order)  # type: ignore[arg-type]
    return native(np.frombuffer(data, words, len(data) // dtype.itemsize)).view(dtype)


def is_words(stored: np.dtype) -> bool:
    return stored.itemsize == 2 and stored.kind in "iuV" and stored.name not in FORMATS and not stored.names


def _format_name(stored: np.dtype, dtype: object) -> str:
    if stored.name not in FORMATS and not is_words(stored):
        raise no_format(stored)
    if dtype is None:
        if stored.name in FORMATS:
            return stored.name
        if stored.kind == "V":  # What NumPy makes of a bfloat16 array that it has saved.
            return "bfloat16"
        raise NotSamples(
            f"the samples are {stored}: if they are bit patterns, give the dtype that they encode"
        )
    name = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")
    narrower = [n for n, f in FORMATS.items() if n == stored.name or f.width < 8 * stored.itemsize]
    if name not in (allowed := DTYPES_16BIT if is_words(stored) else narrower):
        raise ValueError(f"dtype must be {' or '.join(allowed)} for {stored} samples, got {dtype!r}")
    return name


def _narrowed(x: np.ndarray, format: Format) -> np.ndarray:
    if x.dtype.itemsize == format.dtype.itemsize:
        return x.view(format.dtype)
    if not _fits(x, format):
        raise ValueError(
            f"dtype is {format.name}, but some of the {x.dtype} samples are not {format.name} values"
        )
    return format.array(FORMATS[x.dtype.name].widen(x))


def _fits(x: np.ndarray, format: Format) -> bool:
    wide = FORMATS[x.dtype.name].widen(x)
    below, fraction = format.split(wide[np.isfinite(wide)])
    return not fraction.any() and bool(np.all(below <= format.top))


def if_few(samples: Samples) -> list[str]:
    return [f"With only {samples.size:,} values, only large faults can show."] if samples.size < FEW else []


def if_widened(samples: Samples) -> list[str]:
    head = samples.head()
    if head.itemsize > 2 and (half := next((n for n in DTYPES_16BIT if _fits(head, FORMATS[n])), None)):
        return [f"These look like widened {half} values. If they are, give {half} as the dtype."]
    return []
