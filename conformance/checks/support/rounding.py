"""Inputs on which a cast is hard to get right, and the results that each rounding allows."""

import numpy as np

from conformance.harness.call import Call
from conformance.oracle.formats import FORMATS, Format, widen

ROUNDINGS: dict[str, dict[str, object]] = {
    "nearest": {},
    "toward_zero": {"rounding": "toward_zero"},
    "stochastic": {"rounding": "stochastic", "seed": 1},
}
NANS = np.array([0x7FC00000, 0x7FFFFFFF, 0xFFFFFFFF, 0x7F800001, 0xFF800100], np.uint32).view(np.float32)
NOT_FINITE = np.r_[NANS, np.array([np.inf, -np.inf], np.float32)]


def cast_call(x: np.ndarray, dtype: str, rounding: str) -> Call:
    return Call("cast", x, dtype, **ROUNDINGS[rounding])


def hard_inputs(format: Format, source: str) -> np.ndarray:
    """Each normal value and each midpoint, with their neighbours in the source type, and what overflows."""
    ordinals = np.arange(2**format.fraction_bits + 1, format.top + 1)
    values = format.value(ordinals)
    steps = np.diff(values, append=2 * values[-1] - values[-2])
    points = np.r_[values, values + steps / 2]
    if source in FORMATS:
        wide = FORMATS[source]
        near = wide.value(np.add.outer(wide.nearest(points), [-1, 0, 1]).ravel())
        return wide.array(np.r_[near, -near, 0.0, -0.0, wide.largest, -wide.largest])
    limits = np.iinfo(source)
    whole = points[(points < limits.max / 2) & (points == np.floor(points))].astype(source)
    near = np.add.outer(whole, np.array([-1, 0, 1], source)).ravel()
    return np.r_[near, -near, np.array([limits.min, limits.max], source)]


def allowed(x: np.ndarray, dtype: str, rounding: str) -> list[np.ndarray]:
    """The one right result, or for stochastic rounding the two."""
    format, exact = FORMATS[dtype], _exactly(x)
    if rounding == "nearest":
        return [format.array(exact)]
    finite = np.isfinite(exact)
    magnitudes = np.abs(np.where(finite, exact, 0))
    ends = [format.floor(magnitudes), -format.floor(-magnitudes)][: 1 + (rounding == "stochastic")]
    beyond = format.ordinals(format.array(np.abs(exact)))
    return [format.pack(np.where(finite, end, beyond), np.signbit(exact)) for end in ends]


def _exactly(x: np.ndarray) -> np.ndarray:
    """Float64 values that 16-bit formats round as they would round `x`."""
    if x.dtype != np.int64:
        return widen(x).astype(np.float64)
    # Rounded to odd, where float64 has too few bits.
    magnitudes = np.abs(x).astype(np.uint64)
    odd = (magnitudes >> 12 | (magnitudes & 0xFFF != 0)) << 12
    return np.copysign(np.where(magnitudes < 2**52, magnitudes, odd).astype(np.float64), x)
