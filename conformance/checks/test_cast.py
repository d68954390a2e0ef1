"""`cast` rounds once, from any type and at any size, in the direction asked for."""

import contextlib

import numpy as np

from conformance.adapter import Unsupported
from conformance.checks.support.elementwise import require_each, require_in_place
from conformance.checks.support.require import require_values, unless_flushing
from conformance.checks.support.rounding import NOT_FINITE, ROUNDINGS, allowed, cast_call, hard_inputs
from conformance.checks.support.shapes import EMPTY, MATRICES, SMALL, long_size
from conformance.harness.backend import Backend
from conformance.harness.check import check, each
from conformance.oracle.formats import DTYPES_16BIT, FORMATS, widen

EVERY_ROUNDING = each(dtype=DTYPES_16BIT, rounding=list(ROUNDINGS))


def _require_rounded(backend: Backend, x: np.ndarray, dtype: str, rounding: str) -> str:
    return require_each(backend, lambda x: cast_call(x, dtype, rounding), x, *allowed(x, dtype, rounding))


@check("cast.nearest", "must", cases=each(dtype=DTYPES_16BIT, source=["float32"]))
@check("cast.once", "quality", cases=each(dtype=DTYPES_16BIT, source=["float64", "int32", "int64"]))
def test_values_round_once_to_nearest_even(backend: Backend, dtype: str, source: str) -> str:
    return _require_rounded(backend, hard_inputs(FORMATS[dtype], source), dtype, "nearest")


@check("cast.toward_zero", "must", cases=each(dtype=DTYPES_16BIT, source=["float32", "float64", "int64"]))
def test_rounding_toward_zero_never_grows_a_value(backend: Backend, dtype: str, source: str) -> str:
    return _require_rounded(backend, hard_inputs(FORMATS[dtype], source), dtype, "toward_zero")


@check("cast.neighbours", "must", cases=each(dtype=DTYPES_16BIT))
def test_stochastic_rounding_gives_a_neighbour(backend: Backend, dtype: str) -> str:
    return _require_rounded(backend, hard_inputs(FORMATS[dtype], "float32"), dtype, "stochastic")


@check(
    "cast.sources",
    "must",
    cases=each(dtype=DTYPES_16BIT, source=["16-bit", "float64", "int8", "uint8", "int16", "int32", "int64"]),
)
def test_any_type_rounds_as_float32_does_where_that_holds_it(
    backend: Backend, dtype: str, source: str
) -> None:
    if source == "16-bit":
        for format in map(FORMATS.__getitem__, DTYPES_16BIT):
            x = format.patterns()
            tiny = format.is_subnormal(x) | FORMATS[dtype].is_subnormal(FORMATS[dtype].array(widen(x)))
            _require_rounded(backend, x[~tiny], dtype, "nearest")
        return
    values = widen(hard_inputs(FORMATS[dtype], "float32"))
    if source == "float64":
        values = np.r_[values, np.nan, np.inf, -np.inf, 1e300, -1e300, 1e-300]
    else:
        limits, values = np.iinfo(source), np.r_[values, 2**30, -128:256]
        values = values[(values == np.floor(values)) & (values >= limits.min) & (values < limits.max + 1.0)]
    _require_rounded(backend, values.astype(source), dtype, "nearest")
    with contextlib.suppress(Unsupported):
        _require_rounded(backend, values.astype(source), dtype, "stochastic")


@check(
    "cast.underflow", "must", cases={dtype: {"dtype": dtype, "rounding": "nearest"} for dtype in DTYPES_16BIT}
)
@check("cast.underflow", "must", cases=each(dtype=DTYPES_16BIT, rounding=["toward_zero", "stochastic"]))
def test_tiny_values_round_to_subnormals(backend: Backend, dtype: str, rounding: str) -> str:
    format = FORMATS[dtype]
    quarters = np.arange(1, 2 ** (format.fraction_bits + 2) + 8) / 4
    # Also just off each tie, and far below the smallest value.
    steps = np.r_[quarters, quarters + 2.0**-12, quarters - 2.0**-12, 2.0 ** -np.arange(3, 100)]
    x = FORMATS["float32"].array(np.r_[steps, -steps] * format.value(1))
    with unless_flushing(backend):
        return _require_rounded(backend, x, dtype, rounding)


@check("cast.not_finite", "must", cases=EVERY_ROUNDING)
def test_nan_stays_nan_and_infinity_stays_infinite(backend: Backend, dtype: str, rounding: str) -> str:
    return _require_rounded(backend, np.tile(NOT_FINITE, 16), dtype, rounding)


@check("cast.shapes", "must", cases=EVERY_ROUNDING)
def test_every_position_of_any_shape_and_layout_is_rounded_alike(
    backend: Backend, dtype: str, rounding: str
) -> None:
    rng, hard = np.random.default_rng(0), hard_inputs(FORMATS[dtype], "float32")
    pool = np.r_[rng.choice(hard, 128), rng.standard_normal(64, np.float32), np.tile(NOT_FINITE, 8)]
    for shape in *EMPTY, *SMALL * 8, *MATRICES:
        picks = rng.integers(len(pool), size=shape, dtype=np.uint8)
        require_in_place(
            backend, lambda x: cast_call(x, dtype, rounding), picks, pool, *allowed(pool, dtype, rounding)
        )


@check("cast.long", "must", cases=each(dtype=DTYPES_16BIT))
def test_a_long_array_is_rounded_to_its_end(backend: Backend, dtype: str) -> None:
    size, some = long_size(backend), np.random.default_rng(0).standard_normal(2**16 + 1, np.float32) + 8
    y = backend.cast(np.resize(some, size), dtype)
    require_values(y, np.resize(FORMATS[dtype].array(some), size), f"{size:,} values are not all rounded")
