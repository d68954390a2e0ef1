"""What a verdict says, and the chance that it accuses a correct sampler."""

from dataclasses import dataclass

from conformance.adapter import Level
from conformance.stats.plot import Plot

ALPHA = 1e-10
"""The chance of a false alarm in one finding. A finding that runs several tests divides it among them."""
MOST_FINDINGS = 4600
"""How many findings a whole run may use. That keeps it under 1e-6, with a factor of two in hand for the
G-test, whose tails alone are approximate."""


@dataclass(frozen=True)
class Evidence:
    """A fault in words, with an expression over the samples `x` that shows it, and its right value."""

    sentence: str
    show: str = "x"
    right: str = ""
    plot: Plot | None = None


@dataclass(frozen=True)
class Finding:
    name: str
    level: Level
    fault: Evidence | None
    note: str = ""
    """What holds when there is no fault."""
    law: str | None = None
    """The name of the law that fits, in the finding about it."""

    @property
    def ok(self) -> bool:
        return self.fault is None

    def __str__(self) -> str:
        return self.fault.sentence.strip() if self.fault else self.note


def number(value: float) -> str:
    """A value in a sentence or on an axis."""
    return str(int(value)) if abs(value) < 2**53 and value == int(value) else f"{value:.6g}"


def about(count: float) -> str:
    """An expected count."""
    if count >= 10:
        return f"about {count:,.0f}"
    return f"about {count:.2g}" if count >= 1e-6 else "none"
