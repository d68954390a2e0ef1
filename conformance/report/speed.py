"""The speed files that the benchmarks write."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from conformance.results.records import read_record

FORMAT = 1
BANDS = {10**4: "under 10,000 elements", 10**7: "from 10,000 to 10 million", math.inf: "from 10 million up"}
# A case is bfloat16 unless its name has a dtype, or it is one of these.
_OWN_DTYPES = {"randint": "int64", "permutation": "int64", "bernoulli": "bool"}
_OWN_DTYPES |= {"init.fans": "", "init.calculate_gain": ""}


@dataclass(frozen=True)
class Row:
    case: str
    elements: int
    seconds: float
    peer: str
    peer_seconds: float
    headline: bool = False
    other_peers: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if min(self.seconds, self.peer_seconds, *self.other_peers.values()) <= 0:
            raise ValueError(f"the times of {self.case!r} must be positive")

    @property
    def operator(self) -> str:
        """The first word of the case, such as "cast" for "cast stochastic, array" and "mul_ then cast"."""
        return re.split("[ ,]", re.sub("^mul_ then (stochastic )?", "", self.case))[0]

    @property
    def dtype(self) -> str:
        call, *factors = self.case.split(", ")
        return next((name for name in factors if "float" in name), _OWN_DTYPES.get(call, "bfloat16"))

    @property
    def name(self) -> str:
        """The case without its dtype."""
        return ", ".join(part for part in self.case.split(", ") if part != self.dtype)

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds

    @property
    def other_ratios(self) -> dict[str, float]:
        return {peer: seconds / self.seconds for peer, seconds in self.other_peers.items()}

    @property
    def worst_ratio(self) -> float:
        return min([self.ratio, *self.other_ratios.values()])


@dataclass(frozen=True)
class Speed:
    hardware: str
    versions: dict[str, str]
    rows: list[Row]
    commit: str | None = None
    date: str | None = None

    @property
    def headline(self) -> list[Row]:
        return [row for row in self.rows if row.headline]

    @property
    def by_operator(self) -> dict[str, list[Row]]:
        """Every row: operators by name, and each one's cases by name and size."""
        groups: dict[str, list[Row]] = {}
        for row in sorted(self.rows, key=lambda row: (row.operator.lower(), row.case, row.elements)):
            groups.setdefault(row.operator, []).append(row)
        return groups

    @property
    def losses(self) -> list[Row]:
        """The rows in which some peer is faster, worst first."""
        return sorted((row for row in self.rows if row.worst_ratio < 1), key=lambda row: row.worst_ratio)

    @property
    def losses_by_size(self) -> dict[str, tuple[int, int]]:
        """For each band of sizes that has rows, in how many a peer is faster, and how many there are."""
        rows, lost = (Counter(map(_band, some)) for some in (self.rows, self.losses))
        return {band: (lost[band], rows[band]) for band in BANDS.values() if rows[band]}


def _band(row: Row) -> str:
    return next(name for end, name in BANDS.items() if row.elements < end)


def read(path: Path) -> Speed:
    return read_record(path, Speed, FORMAT)


def duration(seconds: float) -> str:
    unit, scale = next((pair for pair in [("s", 1), ("ms", 1e3)] if seconds * pair[1] >= 0.9995), ("µs", 1e6))
    return f"{seconds * scale:.3g} {unit}"


def times(ratio: float) -> str:
    return f"{ratio:.3g}\N{MULTIPLICATION SIGN}" if ratio < 100 else f"{ratio:,.0f}\N{MULTIPLICATION SIGN}"


def who_is_faster(ratio: float, peer: str) -> str:
    """`ratio` is the peer's time over ours."""
    if times(ratio) == times(1) or times(1 / ratio) == times(1):
        return f"level with {peer}"
    if ratio > 1:
        return f"impl is {times(ratio)} as fast as {peer}"
    return f"{peer} is {times(1 / ratio)} as fast as impl"
