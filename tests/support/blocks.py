"""The block formats' rules in float64 and gfloat, and inputs on which each rule matters."""

import numpy as np
from gfloat import decode_ndarray

import impl
from conformance.oracle.philox import words as stream_words
from tests.support.formats import INFO, reference
from tests.support.rounding import as_float64, assert_same_values

ELEMENTS = {
    "mxfp8_e4m3": "float8_e4m3fn",
    "mxfp8_e5m2": "float8_e5m2",
    "mxfp6_e2m3": "float6_e2m3fn",
    "mxfp6_e3m2": "float6_e3m2fn",
    "mxfp4": "float4_e2m1fn",
    "nvfp4": "float4_e2m1fn",
}
MX = list(ELEMENTS)[:-1]


@np.errstate(all="ignore")
def hard_blocks(dtype, rows=600):
    """Rows of 32: few mantissa bits, so ties and powers of two abound, at every scale that `dtype` has."""
    rng = np.random.default_rng(0)
    least, most = {"float16": (-26, 15), "float64": (-160, 160)}.get(dtype, (-140, 127))
    mantissas = (
        rng.integers(-32, 33, (rows, 32)) / 16 * (1 + rng.choice([0, 0, 1, -1], (rows, 1)) * _epsilon(dtype))
    )
    powers = (
        rng.integers(least, most, (rows, 1)) - rng.geometric(rng.uniform(0.1, 0.9, (rows, 1)), (rows, 32)) + 1
    )
    x = np.ldexp(mantissas, powers)
    x[0], x[1], x[2, 3], x[3, 20], x[4, 0] = 0, -0.0, np.nan, -np.inf, 1.99 * 2.0**most
    return x.astype(dtype)


def _epsilon(dtype):
    return 2.0**-7 if dtype == "bfloat16" else float(np.finfo(dtype).eps)


def element_values(packed):
    codes, info = impl.to_numpy(packed.elements), INFO[ELEMENTS[packed.format]]
    if info.k == 4:
        codes = np.stack([codes & 15, codes >> 4], -1)
    return decode_ndarray(info, codes.astype(np.int64)).reshape(packed.shape)


def mx_exponents(largest, info, scale_rounding):
    half_mantissa, power = np.frexp(largest)
    mantissa, top = 2 * half_mantissa, info.max / 2.0**info.emax
    takes_next = {
        "floor": False,
        "ceil": mantissa > 1,
        "rceil": mantissa > top,
        "even": mantissa >= 2 - 2.0**-info.precision,
    }[scale_rounding]
    return np.where(largest > 0, power - 1 + takes_next - info.emax, -127).clip(-127, 127)


@np.errstate(all="ignore")
def expected(x, format, scale_rounding="floor", rounding="nearest", tensor_scale=None, seed=0):
    """The elements' values, the scales' bytes, the tensor's scale, and the exact dequantized values."""
    dtype = ELEMENTS[format]
    if format == "nvfp4":
        blocks = x.astype(np.float32).reshape(-1, 16)
        largest = abs(blocks).max(1, keepdims=True)
        if tensor_scale is None:
            tensor_scale = max(abs(blocks[np.isfinite(blocks)]).max() / np.float32(448 * 6), 2.0**-120)
        factor = np.float32(tensor_scale)
        scales = reference((largest / np.float32(6) / factor).clip(2.0**-6, 448), "float8_e4m3fn")
        scaled = blocks * (np.float32(1) / factor / scales.astype(np.float32))
        codes, nan = scales.astype("float8_e4m3fn").view(np.uint8), 0x7F
        scales, tensor_scale = scales * float(factor), float(factor)
    else:
        blocks = as_float64(x).reshape(-1, 32)
        largest = abs(blocks).max(1, keepdims=True)
        exponents = mx_exponents(largest, INFO[dtype], scale_rounding)
        scaled, scales, codes, nan = blocks / 2.0**exponents, 2.0**exponents, exponents + 127, 255
    is_finite, words = np.isfinite(largest), stream_words("cast", x.size, seed=seed).reshape(blocks.shape)
    elements = reference(np.where(is_finite, scaled, 0), dtype, rounding, True, words)
    values = np.where(is_finite, elements * scales, np.nan)
    codes = np.where(is_finite, codes, nan).reshape(*x.shape[:-1], -1)
    return elements.reshape(x.shape), codes, tensor_scale, values.reshape(x.shape)


def assert_follows_the_rules(x, format, dequantized=(), **keywords):
    packed = impl.quantize(x, format, **keywords)
    elements, scales, tensor_scale, values = expected(x, format, **keywords)
    np.testing.assert_array_equal(packed.scales, scales)
    assert_same_values(element_values(packed), elements)
    assert (packed.format, packed.shape, packed.tensor_scale) == (format, x.shape, tensor_scale)
    for dtype in dequantized:
        assert_same_values(
            packed.dequantize(dtype), values if dtype == "float64" else reference(values, dtype)
        )


def assert_same_bytes(seen, wanted):
    for part in ("elements", "scales"):
        np.testing.assert_array_equal(
            *(impl.to_numpy(getattr(each, part)) for each in (seen, wanted)), strict=True
        )
    assert seen.tensor_scale == wanted.tensor_scale
