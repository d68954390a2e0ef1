"""What is timed, and the ratio that it is held to."""

from collections.abc import Callable
from dataclasses import dataclass, fields

PEERS = ("torch", "numpy", "jax")
LIBRARIES = ("impl", *PEERS)
BASELINE = "baseline"


@dataclass(frozen=True)
class Case:
    operator: str
    elements: int
    container: str = "tensor"
    """What `impl` is given: a "tensor" or an "array". Each peer gets its own kind."""
    dtype: str = "bfloat16"
    layout: str = "contiguous"
    data: str = "weight-like"
    device: str = "cpu"

    @property
    def name(self) -> str:
        """The operator, and each factor that is not the default."""
        factors = [(getattr(self, field.name), field.default) for field in fields(self)[2:]]
        return ", ".join([self.operator, *[value for value, default in factors if value != default]])


@dataclass(frozen=True)
class Line:
    """Ratios of a peer's time to ours: the least that is acceptable, and the goal."""

    must: float
    aim: float | None = None
    against: tuple[str, ...] = PEERS
    from_baseline: Callable[[float], float | None] | None = None
    """Where a baseline was timed, what replaces `must`, given the baseline's own ratio. None is no line."""


@dataclass(frozen=True)
class Entry:
    case: Case
    line: Line | None = None
    headline: bool = False


def size_name(elements: int) -> str:
    powers = {base**power: f"{base}^{power}" for base in (2, 10) for power in range(2, 40)}
    return powers.get(elements, str(elements))


def label(name: str, elements: int) -> str:
    """What `--only` searches."""
    return f"{name} @ {size_name(elements)}"
