"""Maps from a value of any real type to a float format, with one rounding."""

from impl.formats import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, Format
from impl.maps import Inputs
from impl.maps.lanes import Lane, where
from impl.maps.rounding import normalised, pack, round_float32, sign_of, unpack


def from_float(inputs: Inputs, source: Format, fmt: Format, mode: str) -> Lane:
    bits = inputs.source
    if source.width == 16:
        bits, source = _widened(bits.to("u32"), source), FLOAT32
    magnitude = bits & (source.sign_bit - 1)
    if source == fmt:
        return bits
    if fmt == FLOAT64:
        bits, magnitude, finite = bits.to("u64") << 32, magnitude.to("u64"), _as_float64(magnitude)
    elif source == FLOAT32:
        finite = round_float32(magnitude, fmt, mode, inputs.word)
    else:
        finite = pack(*unpack(magnitude, source), fmt, mode, inputs.word)
    return sign_of(bits, fmt) | where(
        magnitude < source.infinity, finite, _infinity_or_nan(magnitude, source, fmt)
    )


def from_integer(inputs: Inputs, fmt: Format, mode: str) -> Lane:
    signed = inputs.source.kind[0] == "i"
    wide = inputs.source.to("i64" if signed else "u64")
    magnitude = (where(wide < 0, 0 - wide, wide) if signed else wide).view("u64")
    rounded = pack(*normalised(magnitude, magnitude.view("i64").like(63)), fmt, mode, inputs.word)
    return sign_of(wide.view("u64"), fmt) | rounded if signed else rounded


def _widened(bits: Lane, fmt: Format) -> Lane:
    """A 16-bit pattern as the float32 pattern of the same value."""
    if fmt == BFLOAT16:
        return bits << 16
    magnitude = bits & (FLOAT16.sign_bit - 1)
    moved = magnitude << (FLOAT32.mantissa_bits - FLOAT16.mantissa_bits)
    rebiased = moved + ((FLOAT32.bias - FLOAT16.bias) << FLOAT32.mantissa_bits)
    subnormal = (magnitude.view("i32").to("f32") * FLOAT16.value(1)).view("u32")
    finite = where(magnitude < 1 << FLOAT16.mantissa_bits, subnormal, rebiased)
    return (bits ^ magnitude) << 16 | where(magnitude < FLOAT16.infinity, finite, moved | FLOAT32.infinity)


def _as_float64(magnitude: Lane) -> Lane:
    """A finite, signless float32 pattern. Converting a subnormal one as an integer normalises it."""
    subnormal = magnitude < 1 << FLOAT32.mantissa_bits
    normal = where(subnormal, magnitude.view("i32").to("f32").view("u32"), magnitude)
    rebias = where(subnormal, magnitude.like(FLOAT64.bias - FLOAT32.bias - 149), FLOAT64.bias - FLOAT32.bias)
    moved = normal.to("u64") << (FLOAT64.mantissa_bits - FLOAT32.mantissa_bits)
    return moved + (where(magnitude > 0, rebias, 0).to("u64") << FLOAT64.mantissa_bits)


def _infinity_or_nan(magnitude: Lane, source: Format, fmt: Format) -> Lane:
    """A NaN keeps the payload bits that fit, so a round trip through a wider format is exact."""
    payload = magnitude - source.infinity
    extra = source.mantissa_bits - fmt.mantissa_bits
    if extra < 0:
        return payload << -extra | fmt.infinity
    kept = payload >> extra
    lost = (payload > 0) & kept.equals(0)
    return where(lost, kept.like(1 << (fmt.mantissa_bits - 1)), kept) | fmt.infinity
