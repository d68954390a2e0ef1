"""`cast` rounds once, from any type, in the direction asked for."""

import numpy as np

from conformance.checks.support.elementwise import require_each
from conformance.checks.support.require import require_fit, require_form, require_same
from conformance.harness.backend import Backend
from conformance.harness.call import Call
from conformance.harness.check import Failure, check, each
from conformance.oracle.formats import DTYPES_16BIT, FORMATS, Format, widen
from conformance.stats import fit
from conformance.stats.comparison import Comparison

TYPES = each(dtype=DTYPES_16BIT)
NANS = np.array([0x7FC00000, 0x7FFFFFFF, 0xFFFFFFFF, 0x7F800001, 0xFF800100], np.uint32).view(np.float32)


def _hard_inputs(format: Format, source: str) -> np.ndarray:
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


def _exactly(x: np.ndarray) -> np.ndarray:
    """Float64 values that 16-bit formats round as they would round `x`."""
    if x.dtype != np.int64:
        return widen(x).astype(np.float64)
    # Rounded to odd, where float64 has too few bits.
    magnitudes = np.abs(x).astype(np.uint64)
    odd = (magnitudes >> 12 | (magnitudes & 0xFFF != 0)) << 12
    return np.copysign(np.where(magnitudes < 2**52, magnitudes, odd).astype(np.float64), x)


@check("cast.nearest", "must", cases=each(dtype=DTYPES_16BIT, source=["float32"]))
@check("cast.once", "quality", cases=each(dtype=DTYPES_16BIT, source=["float64", "int32", "int64"]))
def test_values_round_once_to_nearest_even(backend: Backend, dtype: str, source: str) -> str:
    x = _hard_inputs(FORMATS[dtype], source)
    return require_each(backend, lambda x: Call("cast", x, dtype), x, FORMATS[dtype].array(_exactly(x)))


@check("cast.underflow", "quality", cases=TYPES)
def test_tiny_values_round_to_subnormals(backend: Backend, dtype: str) -> str:
    format = FORMATS[dtype]
    quarters = np.arange(-(2 ** (format.fraction_bits + 2)), 2 ** (format.fraction_bits + 2)) / 4
    x = FORMATS["float32"].array(quarters * format.value(1))
    return require_each(backend, lambda x: Call("cast", x, dtype), x, format.array(widen(x)))


@check("cast.toward_zero", "must", cases=each(dtype=DTYPES_16BIT, source=["float32", "float64", "int64"]))
def test_rounding_toward_zero_never_grows_a_value(backend: Backend, dtype: str, source: str) -> str:
    format = FORMATS[dtype]
    x = _hard_inputs(format, source)
    expected = format.pack(format.floor(np.abs(_exactly(x))), np.signbit(_exactly(x)))
    return require_each(backend, lambda x: Call("cast", x, dtype, rounding="toward_zero"), x, expected)


ROUNDINGS = {
    "nearest": {},
    "toward_zero": {"rounding": "toward_zero"},
    "stochastic": {"rounding": "stochastic", "seed": 1},
}


@check("cast.not_finite", "must", cases=each(dtype=DTYPES_16BIT, options=ROUNDINGS))
def test_nan_stays_nan_and_infinity_stays_infinite(backend: Backend, dtype: str, options: dict) -> str:
    x = np.tile(np.r_[NANS, np.array([np.inf, -np.inf], np.float32)], 16)
    return require_each(
        backend, lambda x: Call("cast", x, dtype, **options), x, FORMATS[dtype].array(widen(x))
    )


@check("cast.neighbours", "must", cases=TYPES)
def test_stochastic_rounding_gives_a_neighbour_and_repeats(backend: Backend, dtype: str) -> None:
    format = FORMATS[dtype]
    x = _hard_inputs(format, "float32")
    x = x[np.abs(widen(x)) <= format.largest]
    call = Call("cast", x, dtype, rounding="stochastic", seed=1)
    ordinals = format.ordinals(require_form(backend.run(call), x.shape, dtype))
    if len(
        wrong := np.flatnonzero((ordinals < format.floor(widen(x))) | (ordinals > -format.floor(-widen(x))))
    ):
        at = wrong[0]
        sentence = f"{widen(x)[at]} rounds to {format.value(ordinals[at])}, which is not next to it."
        raise Failure(sentence, show=f"x[{at}]", right="a neighbour")
    require_same(backend, call, call, "Two roundings with seed 1 disagree")


@check(
    "cast.unbiased",
    "quality",
    cases=each(dtype=DTYPES_16BIT, fraction={"1/2": 0.5, "1/3": 1 / 3, "1/1024": 2.0**-10}),
)
def test_stochastic_rounding_is_unbiased(backend: Backend, dtype: str, fraction: float) -> None:
    format = FORMATS[dtype]
    for below in format.nearest([1.0, -3.0]):
        values = format.value(below + np.arange(2))
        x = np.full(2**18, values[0] + fraction * (values[1] - values[0]), np.float32)
        p = (float(x[0]) - values[0]) / (values[1] - values[0])
        rounded = require_form(backend.cast(x, dtype, rounding="stochastic", seed=1), x.shape, dtype)
        counts = np.bincount(format.ordinals(rounded) > below, minlength=2)
        require_fit(fit.ends, Comparison(values, counts, np.array([1 - p, p])))
