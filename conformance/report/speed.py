"""The speed files that the benchmarks write."""

import math
from dataclasses import dataclass
from pathlib import Path

from conformance.records import read_record

FORMAT = 1


@dataclass(frozen=True)
class Row:
    case: str
    elements: int
    seconds: float
    peer: str
    peer_seconds: float

    def __post_init__(self) -> None:
        if min(self.seconds, self.peer_seconds) <= 0:
            raise ValueError(f"the times of {self.case!r} must be positive")

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


@dataclass(frozen=True)
class Speed:
    hardware: str
    versions: dict[str, str]
    rows: list[Row]


def read(path: Path) -> Speed:
    return read_record(path, Speed, FORMAT)


def duration(seconds: float) -> str:
    unit, scale = next((pair for pair in [("s", 1), ("ms", 1e3)] if seconds * pair[1] >= 0.9995), ("µs", 1e6))
    return f"{seconds * scale:.3g} {unit}"


def bar_width(ratio: float) -> int:
    """Pixels on a log scale, for a ratio or its inverse."""
    return min(150, max(1, round(50 * abs(math.log10(ratio)))))
