"""The picture that goes with a statistical failure."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Plot:
    """Seen against exact probabilities, at 64 or fewer points: single values or bins, where the fault is."""

    labels: Sequence[str]
    seen: Sequence[float]
    exact: Sequence[float]
    axis: str = "value"

    def __post_init__(self) -> None:
        if not 0 < len(self.labels) == len(self.seen) == len(self.exact):
            raise ValueError("a plot needs one seen and one exact probability for each of its labels")
        if not all(0 <= p <= 1 + 1e-9 for p in (*self.seen, *self.exact)):
            raise ValueError("a plot's probabilities must lie between 0 and 1")
