"""The formats below 16 bits as gfloat describes them, and `cast`'s rules in terms of gfloat's rounding."""

import dataclasses

import gfloat
import numpy as np
from gfloat import formats

import impl
from conformance.oracle.philox import words as stream_words
from tests.support.rounding import as_float64, assert_same_values


def _fnuz(name, precision, bias):
    return dataclasses.replace(
        formats.format_info_ocp_e4m3, name=name, precision=precision, bias=bias, has_nz=False, num_high_nans=0
    )


NARROW = {
    "float8_e5m2": formats.format_info_ocp_e5m2,
    "float8_e4m3fn": formats.format_info_ocp_e4m3,
    "float8_e4m3fnuz": _fnuz("e4m3fnuz", 4, 8),
    "float8_e5m2fnuz": _fnuz("e5m2fnuz", 3, 16),
    "float6_e2m3fn": formats.format_info_ocp_e2m3,
    "float6_e3m2fn": formats.format_info_ocp_e3m2,
    "float4_e2m1fn": formats.format_info_ocp_e2m1,
}
INFO = NARROW | {
    "bfloat16": formats.format_info_bfloat16,
    "float16": formats.format_info_binary16,
    "float32": formats.format_info_binary32,
}
MODES = {"nearest": gfloat.RoundMode.TiesToEven, "toward_zero": gfloat.RoundMode.TowardZero}


def saturations(dtype):
    return (None, True, False) if INFO[dtype].num_nans else (None, True)


def every_value(dtype):
    return np.arange(2 ** INFO[dtype].k).astype(f"u{np.dtype(dtype).itemsize}").view(dtype)


def castable(x, dtype, saturate):
    """`x` without what a format that has no NaN refuses."""
    values = as_float64(x)
    return x if INFO[dtype].num_nans else x[~np.isnan(values) if saturate else np.isfinite(values)]


@np.errstate(all="ignore")
def reference(x, dtype, rounding="nearest", saturate=None, words=None):
    """`cast`'s values, as float64."""
    info, x = INFO[dtype], as_float64(x)
    saturates = not info.num_posinfs if saturate is None else saturate
    result = gfloat.round_ndarray(info, x, MODES.get(rounding, MODES["nearest"]), saturates)
    if rounding == "stochastic":
        down = gfloat.round_ndarray(info, x, MODES["toward_zero"], True)
        above = gfloat.round_ndarray(info, abs(x), gfloat.RoundMode.TowardPositive, True)
        is_up = (abs(x) - abs(down)) / (above - abs(down)) * 2.0**32 >= 2.0**32 - words
        result = np.where(abs(x) < info.max, np.where(is_up, np.copysign(above, x), down), result)
    if saturate is None and not info.num_posinfs:
        result = np.where(np.isinf(x), np.nan, result)
    return result


def assert_casts_as_gfloat(x, dtype, rounding, saturate):
    x, keywords = castable(x, dtype, saturate), {"seed": 3} if rounding == "stochastic" else {}
    expected = reference(x, dtype, rounding, saturate, stream_words("cast", len(x), seed=3))
    assert_same_values(impl.cast(x, dtype, rounding, saturate=saturate, **keywords), expected)


def hard_inputs(dtype, source):
    """Each value and midpoint, one step past the largest too, with the numbers next to them in `source`."""
    values = np.unique(abs(as_float64(every_value(dtype))))
    values = values[np.isfinite(values)]
    values = np.append(values, 2 * values[-1] - values[-2])
    limits = np.finfo(source)
    ends = [limits.max / 2, limits.smallest_subnormal, limits.tiny, 2.0**-40]
    points = np.concatenate([values, (values[1:] + values[:-1]) / 2, ends]).astype(source)
    around = [points, np.nextafter(points, np.inf), np.nextafter(points, 0), [np.inf, np.nan]]
    magnitudes = np.concatenate(around, dtype=source)
    return np.concatenate([magnitudes, -magnitudes])
