"""Audit an array or a tensor."""

import math
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from conformance.adapter import Level
from conformance.oracle.distributions import Distribution, Uniform, is_bounded, named
from conformance.oracle.formats import DTYPES_16BIT, FORMATS
from conformance.stats import verdicts
from conformance.stats.finding import Finding
from conformance.stats.histogram import Histogram
from conformance.stats.independence import Sequence
from conformance.stats.pairs import MOST_PAIRS

CHUNK = 2**22
FEW = 10_000


class Samples(Protocol):
    """Values in one format, read a stretch at a time."""

    @property
    def size(self) -> int: ...

    def read(self, start: int, stop: int) -> np.ndarray: ...


@dataclass(frozen=True, repr=False)
class Audit:
    """The findings on some samples. `ok` is true when there is no fault at either level."""

    subject: str
    findings: tuple[Finding, ...]
    remarks: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.faults()

    @property
    def law(self) -> str | None:
        """The name of the rounding law that fits, legitimate or faulty, if any does."""
        return next((finding.law for finding in self.findings if finding.law), None)

    def faults(self, level: Level = "quality") -> list[Finding]:
        """The findings that failed, at `level` or at a more basic one."""
        if level not in ("must", "quality"):
            raise ValueError(f"level must be 'must' or 'quality', got {level!r}")
        return [f for f in self.findings if not f.ok and f.level in ("must", level)]

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        count = len(self.faults())
        lines = [f"{self.subject}: {'ok' if self.ok else f'{count} of {len(self.findings)} findings fail'}"]
        lines += [f"  {'ok' if f.ok else 'FAIL':4}  {f.level:7}  {f.name:10}  {f}" for f in self.findings]
        return "\n".join([*lines, *self.remarks])


@dataclass(frozen=True)
class InMemory:
    """An array or a torch tensor, of any strides and on any device, in row-major order."""

    x: Any

    @classmethod
    def of(cls, x: Any) -> "InMemory":
        if not hasattr(x, "is_meta"):
            return cls(np.asarray(x))
        if x.is_meta or str(x.layout) != "torch.strided":
            raise ValueError(f"the tensor must be dense and hold values, got {x.layout} on {x.device}")
        return cls((x.full_tensor() if hasattr(x, "full_tensor") else x).detach())

    @property
    def size(self) -> int:
        return math.prod(self.x.shape)

    def read(self, start: int, stop: int) -> np.ndarray:
        return _stretch(self.x, start, stop)


def audit(
    x: Any, distribution: str, *, dtype: str | None = None, closed: bool = False, **parameters: float | None
) -> Audit:
    """Judge the samples `x`, in row-major order, as independent draws from a distribution.

    `distribution` is "uniform" (with `low`, `high`), "normal" (`mean`, `std`) or "truncated_normal" (all
    four), with `impl`'s defaults. `closed` allows a uniform sample to equal `high`. `dtype` names the format
    that the samples were drawn in, if they have since been widened or viewed as 16-bit integers.
    """
    return audit_samples(InMemory.of(x), described(distribution, closed, parameters), dtype)


def described(name: str, closed: bool, parameters: dict[str, Any]) -> Distribution:
    numbers = {}
    for keyword, value in parameters.items():
        if value is None:
            continue
        if not hasattr(value, "__float__") or math.prod(getattr(value, "shape", ())) != 1:
            raise TypeError(f"{keyword} must be a number, got {value!r}")
        numbers[keyword] = float(value)
    distribution = named(name, **numbers)
    return replace(distribution, closed=closed) if isinstance(distribution, Uniform) else distribution


def audit_samples(samples: Samples, distribution: Distribution, dtype: str | None) -> Audit:
    if not samples.size:
        raise ValueError("there are no samples to audit: the array is empty")
    head = samples.read(0, min(samples.size, FEW))
    dtype = _format_name(head.dtype, dtype)
    if isinstance(distribution, Uniform):
        low, high, largest = distribution.low, distribution.high, FORMATS[dtype].largest
        if max(-low, high) > largest:
            raise ValueError(f"low and high must be within {dtype}'s +-{largest:g}, got [{low:g}, {high:g})")

    def read(start: int, stop: int) -> np.ndarray:
        return _narrowed(samples.read(start, min(stop, samples.size)), dtype)

    h = Histogram(distribution, dtype)
    sequence = Sequence(h.grid.values, h.nearest.probabilities)
    for start in range(0, samples.size, CHUNK):
        h.add(chunk := read(start, start + CHUNK))
        sequence.add(h.grid.cells(chunk))
    if samples.size > CHUNK:
        half = samples.size // 2
        starts = [read(at, at + min(half, MOST_PAIRS)) for at in (0, half)]
        sequence.add_apart(half, h.grid.cells(starts[0]), h.grid.cells(starts[1]))

    bounded, tailed = is_bounded(distribution), bool(verdicts.tail_points(distribution))
    findings = [verdicts.finite(h), *[verdicts.in_range(h)] * bounded, verdicts.shape(h)]
    findings += [verdicts.both_tails(h)] if tailed else []
    findings += [*sequence.findings(), verdicts.scatter(h)]
    findings += [verdicts.in_bounds(h), verdicts.ends(h)] if bounded else []
    findings += [verdicts.resolution(h), verdicts.bias(h), verdicts.law(h)]
    subject = f"{samples.size:,} {dtype} values, against {distribution}"
    return Audit(subject, tuple(findings), _remarks(head, dtype))


def _stretch(x: Any, start: int, stop: int) -> np.ndarray:
    """Elements `start` to `stop`, copying little more than those."""
    row = math.prod(x.shape[1:])
    if row > CHUNK:
        rows = range(start // row, (stop - 1) // row + 1)
        return np.concatenate(
            [_stretch(x[i], max(start - i * row, 0), min(stop - i * row, row)) for i in rows]
        )
    rows = x[start // row : (stop - 1) // row + 1] if x.ndim else x
    flat = rows.reshape(-1)[start % row :][: stop - start]
    if isinstance(flat, np.ndarray):
        return np.ascontiguousarray(flat, flat.dtype.newbyteorder("=") if flat.dtype.kind in "fiu" else None)
    import torch

    flat = flat.cpu().contiguous()
    if flat.is_floating_point() and str(flat.dtype).removeprefix("torch.") not in FORMATS:
        raise _no_format(flat.dtype)
    return (
        flat.view(torch.int16).numpy().view(FORMATS["bfloat16"].dtype)
        if flat.dtype == torch.bfloat16
        else flat.numpy()
    )


def _no_format(stored: Any) -> TypeError:
    return TypeError(f"the samples must be one of {', '.join(FORMATS)}, got {stored}")


def _is_words(stored: np.dtype) -> bool:
    return stored.itemsize == 2 and stored.kind in "iuV" and stored.name not in FORMATS and not stored.names


def _format_name(stored: np.dtype, dtype: Any) -> str:
    if stored.name not in FORMATS and not _is_words(stored):
        raise _no_format(stored)
    if dtype is None:
        if stored.name in FORMATS:
            return stored.name
        if stored.kind == "V":  # What NumPy makes of a bfloat16 array that it has saved.
            return "bfloat16"
        raise TypeError(
            f"the samples are {stored}: if they are bit patterns, give the dtype that they encode"
        )
    name = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")
    allowed = (
        DTYPES_16BIT
        if _is_words(stored)
        else [n for n, f in FORMATS.items() if n == stored.name or f.width < 8 * stored.itemsize]
    )
    if name not in allowed:
        raise ValueError(f"dtype must be {' or '.join(allowed)} for {stored} samples, got {dtype!r}")
    return name


def _narrowed(x: np.ndarray, dtype: str) -> np.ndarray:
    format = FORMATS[dtype]
    if x.dtype.itemsize == format.dtype.itemsize:
        return x.view(format.dtype)
    if not _fits(x, dtype):
        raise ValueError(f"dtype is {dtype}, but some of the {x.dtype} samples are not {dtype} values")
    return format.array(FORMATS[x.dtype.name].widen(x))


def _fits(x: np.ndarray, dtype: str) -> bool:
    wide = FORMATS[x.dtype.name].widen(x)
    return not FORMATS[dtype].split(wide[np.isfinite(wide)])[1].any()


def _remarks(head: np.ndarray, dtype: str) -> tuple[str, ...]:
    remarks = [f"With only {len(head):,} values, only large faults can show."] if len(head) < FEW else []
    if dtype not in DTYPES_16BIT and (
        half := next((name for name in DTYPES_16BIT if _fits(head, name)), None)
    ):
        remarks.append(f"These look like widened {half} values. If they are, give {half} as the dtype.")
    return tuple(remarks)
