"""Maps from a value of any real type to a float format, with one rounding."""

import functools

from impl.core import dtypes
from impl.core.formats import BFLOAT16, FLOAT32, FLOAT64, FORMATS, Format
from impl.maps import Element, Program, program
from impl.maps.lanes import Lane, maximum, minimum, where, where_rare
from impl.maps.rounding import (
    NEAREST,
    STOCHASTIC,
    TOWARD_ZERO,
    normalised,
    pack,
    round_float32,
    round_magnitude,
    sign_of,
    unpack,
    with_sign,
)


@functools.cache
def rounding_program(source: str, dtype: str, rounding: str, saturate: bool | None = None) -> Program:
    """`saturate` is `cast`'s. What would be a NaN in a format without one must not be among the inputs."""
    fmt, numpy_dtype = FORMATS[dtype], dtypes.NUMPY_DTYPES[source]
    kind = f"{'i' if numpy_dtype.kind == 'i' else 'u'}{8 * numpy_dtype.itemsize}"
    if saturate is None and (fmt.has_infinity or not fmt.has_nan):
        saturate = not fmt.has_nan
    if source in dtypes.NARROW_FLOATS and fmt.width >= 16:  # Exact, so take the mode that costs least.
        rounding = TOWARD_ZERO if fmt == BFLOAT16 else NEAREST
    rounding_map = functools.partial(
        program, outputs=(fmt.kind,), inputs=(kind,), random=rounding == STOCHASTIC
    )
    if source in FORMATS:
        return rounding_map(from_float, FORMATS[source], fmt, rounding, saturate)
    if source == "bool":
        return rounding_map(from_boolean, fmt)
    return rounding_map(from_integer, fmt, rounding, saturate)


def from_float(element: Element, source: Format, fmt: Format, mode: str, saturate: bool | None) -> Lane:
    return converted(element.inputs[0], source, fmt, mode, element.random_word, saturate)


def converted(
    bits: Lane,
    source: Format,
    fmt: Format,
    mode: str = NEAREST,
    word: Lane | None = None,
    saturate: bool | None = False,
) -> Lane:
    """Finite overflow gives the largest value unless `saturate` is False, and infinity only if it is True."""
    if source.width <= 16:
        bits, source = _widened(bits.to("u32"), source), FLOAT32
    magnitude, kind = bits & (source.sign_bit - 1), fmt.kind
    if source == fmt:
        return where(magnitude.equals(fmt.infinity), bits - 1, bits) if saturate else bits

    def not_finite() -> Lane:
        sign = sign_of(bits.to("u64") << 32 if fmt == FLOAT64 else bits, fmt)
        return (sign | _infinity_or_nan(magnitude.to(sign.kind), source, fmt, saturate)).to(kind)

    def signed(rounded: Lane) -> Lane:
        return with_sign(_limited(rounded, fmt, saturate), bits, fmt).to(kind)

    is_not_finite = magnitude >= source.infinity
    if fmt == FLOAT64:
        return where_rare(
            sign_of(bits.to("u64") << 32, fmt) | _as_float64(magnitude), is_not_finite, not_finite
        )
    if source == FLOAT32:
        if saturate is False:
            return where_rare(round_float32(bits, fmt, mode, word).to(kind), is_not_finite, not_finite)
        return where_rare(signed(round_magnitude(magnitude, fmt, mode, word)), is_not_finite, not_finite)

    def any_float64() -> Lane:
        return where(is_not_finite, not_finite(), signed(pack(*unpack(magnitude, source), fmt, mode, word)))

    rounded, is_at_an_end = _normal_float64(magnitude, fmt, mode, word)
    return where_rare(signed(rounded), is_at_an_end, any_float64)


def from_integer(element: Element, fmt: Format, mode: str, saturate: bool | None) -> Lane:
    (integer,), word = element.inputs, element.random_word
    signed = integer.kind[0] == "i"
    wide = integer.to("i64" if signed else "u64")
    magnitude = (where(wide < 0, 0 - wide, wide) if signed else wide).view("u64")
    rounded = pack(*normalised(magnitude, magnitude.view("i64").like(63)), fmt, mode, word)
    rounded = _limited(rounded, fmt, saturate)
    return with_sign(rounded, wide.view("u64"), fmt) if signed else rounded


def from_boolean(element: Element, fmt: Format) -> Lane:
    """Any byte but 0 is true."""
    byte = element.inputs[0].to(fmt.kind)
    return where(byte.equals(0), byte, fmt.encode(1.0))


def _limited(rounded: Lane, fmt: Format, saturate: bool | None) -> Lane:
    return rounded if saturate is False else minimum(rounded, fmt.top)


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
    """A pattern of up to 16 bits as the float32 pattern of the same value."""
    if fmt == BFLOAT16:
        return bits << 16
    magnitude = bits & (fmt.sign_bit - 1)
    moved = magnitude << (FLOAT32.mantissa_bits - fmt.mantissa_bits)
    rebiased = moved + ((FLOAT32.bias - fmt.bias) << FLOAT32.mantissa_bits)
    subnormal = (magnitude.view("i32").to("f32") * fmt.value(1)).view("u32")
    wide = where(magnitude < 1 << fmt.mantissa_bits, subnormal, rebiased)
    if fmt.has_infinity:
        wide = where(magnitude < fmt.infinity, wide, moved | FLOAT32.infinity)
    elif fmt.has_nan:
        is_nan = (magnitude if fmt.has_negative_zero else bits).equals(fmt.nan)
        wide = where(is_nan, wide.like(FLOAT32.nan), wide)
    if fmt.width < 8:  # ml_dtypes reads any of the byte's spare bits as a sign too.
        return where(bits < fmt.sign_bit, wide, wide | FLOAT32.sign_bit)
    return (bits ^ magnitude) << (32 - fmt.width) | wide


def _as_float64(magnitude: Lane) -> Lane:
    """A finite, signless float32 pattern. Converting a subnormal one as an integer normalises it."""
    subnormal = magnitude < 1 << FLOAT32.mantissa_bits
    normal = where(subnormal, magnitude.view("i32").to("f32").view("u32"), magnitude)
    rebias = where(subnormal, magnitude.like(FLOAT64.bias - FLOAT32.bias - 149), FLOAT64.bias - FLOAT32.bias)
    moved = normal.to("u64") << (FLOAT64.mantissa_bits - FLOAT32.mantissa_bits)
    return moved + (where(magnitude > 0, rebias, 0).to("u64") << FLOAT64.mantissa_bits)


def _infinity_or_nan(magnitude: Lane, source: Format, fmt: Format, saturate: bool | None) -> Lane:
    """A NaN keeps the payload bits that fit, so a round trip through a wider format is exact."""
    payload = magnitude - source.infinity
    extra = source.mantissa_bits - fmt.mantissa_bits
    if not fmt.has_infinity:
        pattern = payload.like(fmt.top + fmt.has_nan)
    elif extra < 0:
        pattern = payload << -extra | fmt.infinity
    else:
        kept = payload >> extra
        pattern = where((payload > 0) & kept.equals(0), kept.like(fmt.nan), kept | fmt.infinity)
    return where(payload > 0, pattern, fmt.top) if saturate else pattern
