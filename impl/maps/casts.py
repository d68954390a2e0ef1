"""Maps from a value of any real type to a float format, with one rounding."""

import functools

from impl.core import dtypes
from impl.core.formats import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, FORMATS, Format
from impl.maps import Element, Program, program
from impl.maps.lanes import Lane, maximum, where, where_rare
from impl.maps.rounding import STOCHASTIC, TOWARD_ZERO, normalised, pack, round_float32, sign_of, unpack


@functools.cache
def rounding_program(source: str, dtype: str, rounding: str) -> Program:
    fmt, numpy_dtype = FORMATS[dtype], dtypes.NUMPY_DTYPES[source]
    kind = f"{'i' if numpy_dtype.kind == 'i' else 'u'}{8 * numpy_dtype.itemsize}"
    rounding_map = functools.partial(
        program, outputs=(f"u{fmt.width}",), inputs=(kind,), random=rounding == STOCHASTIC
    )
    if source in FORMATS:
        return rounding_map(from_float, FORMATS[source], fmt, rounding)
    return rounding_map(from_boolean, fmt) if source == "bool" else rounding_map(from_integer, fmt, rounding)


def from_float(element: Element, source: Format, fmt: Format, mode: str) -> Lane:
    (bits,), word = element.inputs, element.random_word
    if source.width == 16:
        bits, source = _widened(bits.to("u32"), source), FLOAT32
    if source == fmt:
        return bits
    magnitude, kind = bits & (source.sign_bit - 1), f"u{fmt.width}"

    def not_finite() -> Lane:
        sign = sign_of(bits.to("u64") << 32 if fmt == FLOAT64 else bits, fmt)
        return (sign | _infinity_or_nan(magnitude.to(sign.kind), source, fmt)).to(kind)

    is_not_finite = magnitude >= source.infinity
    if fmt == FLOAT64:
        return where_rare(
            sign_of(bits.to("u64") << 32, fmt) | _as_float64(magnitude), is_not_finite, not_finite
        )
    if source == FLOAT32:
        return where_rare(round_float32(bits, fmt, mode, word).to(kind), is_not_finite, not_finite)

    def any_float64() -> Lane:
        finite = sign_of(bits, fmt) | pack(*unpack(magnitude, source), fmt, mode, word)
        return where(is_not_finite, not_finite(), finite.to(kind))

    rounded, is_at_an_end = _normal_float64(magnitude, fmt, mode, word)
    return where_rare((sign_of(bits, fmt) | rounded).to(kind), is_at_an_end, any_float64)


def from_integer(element: Element, fmt: Format, mode: str) -> Lane:
    (integer,), word = element.inputs, element.random_word
    signed = integer.kind[0] == "i"
    wide = integer.to("i64" if signed else "u64")
    magnitude = (where(wide < 0, 0 - wide, wide) if signed else wide).view("u64")
    rounded = pack(*normalised(magnitude, magnitude.view("i64").like(63)), fmt, mode, word)
    return sign_of(wide.view("u64"), fmt) | rounded if signed else rounded


def from_boolean(element: Element, fmt: Format) -> Lane:
    """Any byte but 0 is true."""
    byte = element.inputs[0].to(f"u{fmt.width}")
    return where(byte.equals(0), byte, fmt.encode(1.0))


def _normal_float64(magnitude: Lane, fmt: Format, mode: str, word: Lane | None) -> tuple[Lane, Lane]:
    """`pack` where the result is zero or normal, and below the largest; and where it may be none of those."""
    shift = FLOAT64.mantissa_bits - fmt.mantissa_bits
    rebias = (FLOAT64.bias - fmt.bias) << FLOAT64.mantissa_bits
    moved = maximum(magnitude, rebias) - rebias
    if word is not None:
        moved += (word.to("u64") << 32) >> (64 - shift)
    elif mode != TOWARD_ZERO:
        moved += ((moved >> shift) & 1) + ((1 << shift - 1) - 1)
    is_tiny = magnitude - 1 < FLOAT64.encode(fmt.value(1 << fmt.mantissa_bits)) - 1
    return moved >> shift, is_tiny | (magnitude >= FLOAT64.encode(fmt.largest))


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
