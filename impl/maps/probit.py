"""The standard normal's inverse CDF, in one piece from the centre to 6.4 sigma."""

from collections.abc import Sequence

from impl.formats import FLOAT32
from impl.maps.lanes import Lane

# Minimax fits, lowest power first. The first is -log2(1 + f) / f for 1 + f in [sqrt(1/2), sqrt(2)], whose
# product with f is within 3.1e-7. The ratio of the other two is z / x as a function of
# t = -log2(1 - x*x) in [0, 32.2], within a relative 1.4e-7. It has no negative term to cancel.
_LOG2 = (
    *(-1.442699670791626, 0.7213758826255798, -0.48046499490737915, 0.35896167159080505),
    *(-0.297262966632843, 0.27269962430000305, -0.17063531279563904),
)
_NUMERATOR = (8027452.5, 2025361.9, 280135.78, 25776.71, 1513.2057, 29.471819)
_DENOMINATOR = (6404979.5, 453737.22, 101034.555, 5051.641, 250.93372, 1.0)


def probit(centred: Lane, tails: Lane, unit: int) -> Lane:
    """`z * 2**unit`, from `x = 2u - 1` given as `centred = x * 2**unit`, `tails = (1 - x*x) * 4**unit`.

    The caller computes each from the integer word, so the centre and both tails keep their accuracy.
    """
    t = _minus_log2(tails, 2 * unit)
    return centred * (_polynomial(t, _NUMERATOR) / _polynomial(t, _DENOMINATOR))


def _minus_log2(y: Lane, unit: int) -> Lane:
    """`-log2(y / 2**unit)`."""
    bits = y.view("i32")
    exponent = (bits - FLOAT32.encode(0.7071067811865476)) >> FLOAT32.mantissa_bits
    f = (bits - (exponent << FLOAT32.mantissa_bits)).view("f32") - 1.0
    return _polynomial(f, _LOG2) * f + (unit - exponent).to("f32")


def _polynomial(x: Lane, coefficients: Sequence[float]) -> Lane:
    total = x * coefficients[-1] + coefficients[-2]
    for coefficient in reversed(coefficients[:-2]):
        total = total * x + coefficient
    return total
