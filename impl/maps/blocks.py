"""Maps between floats and block formats, where neighbouring elements share a scale."""

import functools

from impl.core.formats import FLOAT32, FLOAT64, FORMATS, BlockFormat, Format
from impl.maps import Element, Program, program
from impl.maps.casts import converted
from impl.maps.lanes import (
    Lane,
    block_maximum,
    clamp,
    interleaved,
    maximum,
    minimum,
    pairs,
    repeated,
    where,
    where_rare,
)
from impl.maps.rounding import NEAREST, STOCHASTIC, nearest, pack, round_magnitude, unpack, with_sign

SCALE_ROUNDINGS = ("floor", "ceil", "rceil", "even")
_E8M0_BIAS, _E8M0_NAN = 127, 255
_LEAST_NORMAL = 1 << FLOAT32.mantissa_bits


@functools.lru_cache(maxsize=256)
def quantizing_program(
    source: str, blocks: BlockFormat, rounding: str, scale_rounding: str, tensor_scale: float | None
) -> Program:
    if tensor_scale is None:
        function, parameters = to_mx, {"carry": _carry(scale_rounding, blocks.element)}
    else:
        function, parameters = to_nvfp4, {"tensor_scale": FLOAT32.encode(tensor_scale)}
    return program(
        function,
        *(FORMATS[source], blocks, rounding),
        outputs=("u8", "u8"),
        inputs=(FORMATS[source].kind,),
        rates=(blocks.per_byte, blocks.size, 1),
        parameters=parameters,
        random=rounding == STOCHASTIC,
    )


@functools.lru_cache(maxsize=256)
def dequantizing_program(blocks: BlockFormat, dtype: str, tensor_scale: float | None) -> Program:
    fmt = FORMATS[dtype]
    return program(
        from_blocks,
        *(blocks, fmt),
        outputs=(fmt.kind,),
        inputs=("u8", "u8"),
        rates=(1, blocks.per_byte, blocks.size),
        parameters={} if tensor_scale is None else {"tensor_scale": FLOAT32.encode(tensor_scale)},
        random=False,
    )


@functools.cache
def peak_program(source: str, size: int) -> Program:
    fmt = FORMATS[source]
    return program(peak, fmt, size, outputs=("u32",), inputs=(fmt.kind,), rates=(size, 1), random=False)


def peak(element: Element, source: Format, size: int) -> Lane:
    """The float32 pattern of each block's largest finite magnitude."""
    (bits,) = element.inputs
    if source == FLOAT64:
        bits, source = _as_float32(bits, source), FLOAT32
    magnitude = _magnitude(bits, source)
    return _as_float32(block_maximum(where(magnitude < source.infinity, magnitude, 0), size), source)


def to_mx(element: Element, source: Format, blocks: BlockFormat, mode: str) -> tuple[Lane, Lane]:
    """In integers, since a scale or a quotient may lie outside float32's normal range."""
    (bits,), fmt, word = element.inputs, blocks.element, element.random_word
    largest = block_maximum(_magnitude(bits, source), blocks.size)
    if source != FLOAT64:
        bits, largest, source = _as_float32(bits, source), _as_float32(largest, source), FLOAT32
    signed, extra = f"i{source.width}", source.mantissa_bits - FLOAT32.mantissa_bits
    carry = element.parameter("carry", like=largest).to(source.kind)
    carry = carry << extra | (carry & 1) * ((1 << extra) - 1)
    field = ((largest + carry) >> source.mantissa_bits).view(signed)
    exponent = clamp(field - (source.bias + fmt.largest_exponent), -_E8M0_BIAS, _E8M0_BIAS)

    magnitude = _magnitude(bits, source)
    if source == FLOAT64:
        significand, own = unpack(magnitude, source)
        rounded = pack(significand, own - repeated(exponent, blocks.size), fmt, mode, word)
    else:
        divisor = repeated(exponent << source.mantissa_bits, blocks.size)
        quotient = maximum(_without_subnormals(magnitude), divisor) - divisor
        rounded = round_magnitude(quotient.view("u32"), fmt, mode, word)
    scale = where(largest < source.infinity, exponent + _E8M0_BIAS, _E8M0_NAN).to("u8")
    return _stored(rounded, bits, scale, _E8M0_NAN, blocks), scale


def to_nvfp4(element: Element, source: Format, blocks: BlockFormat, mode: str) -> tuple[Lane, Lane]:
    """Each step is float32. Within the limits on `tensor_scale`, only a subnormal input could be flushed."""
    (bits,), fmt, scale_format = element.inputs, blocks.element, blocks.scale
    assert scale_format is not None
    if source == FLOAT64:
        bits, source = _as_float32(bits, source), FLOAT32
    largest = _as_float32(block_maximum(_magnitude(bits, source), blocks.size), source)
    is_finite, tensor_scale = (
        largest < FLOAT32.infinity,
        element.parameter("tensor_scale", "f32", like=largest),
    )
    wanted = where(is_finite, largest, 0).view("f32") / fmt.largest / tensor_scale
    limits = scale_format.value(1 << scale_format.mantissa_bits), scale_format.largest
    scale = nearest(wanted, scale_format, (wanted.like(limits[0]), wanted.like(limits[1])))
    factor = repeated(1.0 / tensor_scale / _as_float32(scale, scale_format).view("f32"), blocks.size)

    bits = _as_float32(bits, source)
    magnitude = _magnitude(bits, FLOAT32)
    product = where_rare(
        magnitude.view("f32") * factor,
        magnitude - 1 < _LEAST_NORMAL - 1,
        lambda: magnitude.view("i32").to("f32") * 2.0**-100 * factor * 2.0**-49,
    )
    rounded = round_magnitude(product.view("u32"), fmt, mode, element.random_word)
    scale = where(is_finite, scale, scale_format.nan).to("u8")
    return _stored(rounded, bits, scale, scale_format.nan, blocks), scale


def from_blocks(element: Element, blocks: BlockFormat, fmt: Format) -> Lane:
    """The exact product of an element and its scales, rounded once."""
    codes, scales = element.inputs
    if blocks.per_byte == 2:
        codes = interleaved(codes & 0xF, codes >> 4)
    bits = _as_float32(codes, blocks.element)
    if blocks.scale is None:
        is_nan = repeated(scales, blocks.size).equals(_E8M0_NAN)
        significand, exponent = unpack(_magnitude(bits, FLOAT32), FLOAT32)
        exponent += repeated(scales.to("i32") - _E8M0_BIAS, blocks.size)
    else:
        scale = repeated(_as_float32(scales, blocks.scale), blocks.size)
        is_nan = _magnitude(scale, FLOAT32) > FLOAT32.infinity
        bits = (bits.view("f32") * scale.view("f32")).view("u32")  # Exact, in at most 6 bits.
        significand, exponent = unpack(_magnitude(bits, FLOAT32), FLOAT32)
        factor, power = unpack(element.parameter("tensor_scale"), FLOAT32)
        product = (significand >> 24) * (factor >> 8)
        is_short = product < 2**31
        significand = where(is_short, product << 1, product)
        exponent += where(is_short, power, power + 1)
    magnitude = _magnitude(bits, FLOAT32)
    if fmt == FLOAT64:
        bits, significand, exponent = bits.to("u64") << 32, significand.to("u64") << 32, exponent.to("i64")
    rounded = pack(significand, exponent, fmt, NEAREST)
    if blocks.element.has_infinity:
        rounded = where(magnitude.equals(FLOAT32.infinity), rounded.like(fmt.infinity), rounded)
    is_nan |= magnitude > FLOAT32.infinity
    return where(is_nan, rounded.like(fmt.nan), with_sign(rounded, bits, fmt))


def _carry(scale_rounding: str, fmt: Format) -> int:
    """Added to a float32 mantissa, this carries into the exponent where the rule takes the next scale.

    Its last bit stands for all the further bits of a float64.
    """
    full = _LEAST_NORMAL - 1
    return {
        "floor": 0,
        "ceil": full,
        "rceil": full - (FLOAT32.encode(fmt.largest) & full),
        "even": _LEAST_NORMAL >> fmt.mantissa_bits + 1,
    }[scale_rounding]


def _stored(rounded: Lane, bits: Lane, scale: Lane, nan: int, blocks: BlockFormat) -> Lane:
    """Saturated, signed and packed. A block whose scale is `nan` gets zeros."""
    codes = with_sign(minimum(rounded, blocks.element.top), bits, blocks.element).to("u8")
    if blocks.per_byte == 2:
        first, second = pairs(codes)
        codes = first | second << 4
    kept = where(scale.equals(nan), scale.like(0), 0xFF)
    return codes & repeated(kept, blocks.size // blocks.per_byte)


def _without_subnormals(magnitude: Lane) -> Lane:
    """A float32 magnitude whose exponent field goes on below zero, so that subtracting from it divides."""
    signed = magnitude.view("i32")
    lowered = signed.to("f32").view("i32") + (FLOAT32.least_exponent << FLOAT32.mantissa_bits)
    return where(signed < _LEAST_NORMAL, lowered, signed)


def _as_float32(bits: Lane, source: Format) -> Lane:
    return converted(bits, source, FLOAT32)


def _magnitude(bits: Lane, fmt: Format) -> Lane:
    return bits & (fmt.sign_bit - 1)
