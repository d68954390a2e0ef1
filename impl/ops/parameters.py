"""The numbers that shape a sampler's law."""

from impl.arrays.kinds import has_derivative
from impl.core import arguments


def parameter(name: str, value: object, inward: int = 0) -> float:
    """As `arguments.real`. No derivative flows through a sampler, so a tensor that has one is refused."""
    if type(value) is not float:
        refuse_derivative(name, value)
    return arguments.real(name, value, inward)


def bounds(low: object, high: object) -> tuple[float, float]:
    """As `parameter`, for the two ends of a half-open range."""
    if not type(low) is type(high) is float:
        refuse_derivative("low", low)
        refuse_derivative("high", high)
    return arguments.half_open("low", low, "high", high)


def refuse_derivative(name: str, value: object) -> None:
    if has_derivative(value):
        raise ValueError(
            f"{name} requires grad or has a tangent, and no derivative flows through this call: pass "
            f"{name}.detach(), or draw standard noise and transform it, as in mean + std * impl.normal(...)"
        )
