"""Stochastic rounding goes up as often as the discarded fraction says, whatever the value."""

import contextlib

import numpy as np

from conformance.adapter import Unsupported
from conformance.checks.support.require import require, require_fit, require_form, unless_flushing
from conformance.checks.support.rounding import cast_call
from conformance.harness.backend import Backend
from conformance.harness.check import Failure, check, each
from conformance.oracle.coarse import GROSS
from conformance.oracle.formats import DTYPES_16BIT, FORMATS
from conformance.stats import fit, tails
from conformance.stats.comparison import Comparison
from conformance.stats.finding import ALPHA, Evidence, Finding

TYPES = each(dtype=DTYPES_16BIT)


def _require_rate(
    backend: Backend,
    dtype: str,
    below: int,
    fraction: float,
    n: int,
    slack: float = 0,
    source: str = "float32",
) -> None:
    """Of `n` copies of the point so far past the ordinal `below`. `slack` is a share of the rarer rate."""
    format, wide = FORMATS[dtype], FORMATS[source]
    low, high = format.value([below, below + 1])
    point = wide.array(low + fraction * (high - low))
    p = (float(wide.widen(point)) - low) / (high - low)
    rounded = require_form(backend.run(cast_call(np.full(n, point), dtype, "stochastic")), (n,), dtype)
    ups = np.count_nonzero(format.bits(rounded) == format.bits(format.array(high if high else -0.0)))
    if high == 0:
        ups += np.count_nonzero(format.bits(rounded) == 0)
    counts = Comparison(
        np.array([low, high]), np.array([n - ups, ups]), np.array([1 - p, p]), min(p, 1 - p) * slack / 2
    )
    try:
        require_fit(fit.ends, counts)
    except Failure as failure:
        failure.args = (f"Rounding {wide.widen(point):.9g} is biased. {failure}",)
        raise


@check("cast.rate", "must", cases=each(dtype=DTYPES_16BIT, source=["float32", "float64"]))
@check("cast.rate", "must", cases=each(dtype=["bfloat16"], source=["float16"]))
def test_a_value_of_either_sign_goes_up_as_often_as_its_fraction(
    backend: Backend, dtype: str, source: str
) -> None:
    format = FORMATS[dtype]
    one, least = int(format.nearest(1.0)), 2**format.fraction_bits
    for below in (one, one + 1) if source == "float16" else (one, one + 1, one - 1, least, format.top - 1):
        for fraction in 1 / 8, 1 / 2, 11 / 16:
            for signed in below, -below - 1:
                _require_rate(backend, dtype, signed, fraction, 2**16, GROSS, source)


@check("cast.subnormal_rate", "must", cases=TYPES)
def test_so_does_a_value_among_the_subnormals(backend: Backend, dtype: str) -> None:
    with unless_flushing(backend):
        for below in 0, -1, 5, -6, 2 ** FORMATS[dtype].fraction_bits - 1:
            for fraction in 1 / 8, 11 / 16:
                _require_rate(backend, dtype, below, fraction, 2**16, GROSS)
        # Only down here has bfloat16 more digits than float16.
        for below in (0, -6) if dtype == "float16" else ():
            with contextlib.suppress(Unsupported):
                _require_rate(backend, dtype, below, 1 / 8, 2**16, GROSS, "bfloat16")


@check("cast.small_steps", "must", cases=TYPES)
def test_a_step_of_one_part_in_8192_is_not_lost(backend: Backend, dtype: str) -> None:
    for below in FORMATS[dtype].nearest([1.0, -3.0]).tolist():
        for fraction in 2.0**-13, 1 - 2.0**-13:
            _require_rate(backend, dtype, below, fraction, 2**21, slack=1 / 4)


FRACTIONS = {"1/2": 0.5, "1/3": 1 / 3, "1/1024": 2.0**-10}


@check("cast.unbiased", "quality", cases=each(dtype=DTYPES_16BIT, fraction=FRACTIONS))
@check("cast.unbiased", "quality", cases=each(dtype=["bfloat16"], fraction={"1/65536": 2.0**-16}))
def test_stochastic_rounding_is_unbiased(backend: Backend, dtype: str, fraction: float) -> None:
    for below in FORMATS[dtype].nearest([1.0, -3.0]).tolist():
        _require_rate(backend, dtype, below, fraction, max(2**18, int(64 / fraction)))


@check("cast.exact", "must", cases=TYPES)
def test_a_value_that_the_dtype_holds_never_moves(backend: Backend, dtype: str) -> None:
    for value in 1.0, -3.0, 0.0:
        x = np.full(2**20, value, np.float32)
        y = require_form(backend.run(cast_call(x, dtype, "stochastic")), x.shape, dtype)
        if moved := np.count_nonzero(y.astype(np.float32) != x):
            sentence = (
                f"{dtype} holds {value}, yet {moved:,} of {x.size:,} copies of it round to another value."
            )
            raise Failure(sentence, show=f"np.sum(x != {value})", right="0")


@check("cast.mixed", "must", cases=TYPES)
def test_the_rate_holds_in_every_binade_of_one_array(backend: Backend, dtype: str) -> None:
    format, rng = FORMATS[dtype], np.random.default_rng(0)
    width = 2**format.fraction_bits
    binades = np.arange(1, format.top // width + 1)
    below = np.minimum(binades * width + rng.integers(width, size=(1024, len(binades))), format.top - 1)
    x = (0.75 * format.value(below) + 0.25 * format.value(below + 1)) * rng.choice([-1, 1], below.shape)
    y = require_form(backend.run(cast_call(FORMATS["float32"].array(x), dtype, "stochastic")), x.shape, dtype)
    outward, fault = np.sum(np.abs(format.ordinals(y)) > below, axis=0), None
    if (k := tails.outlier(outward, len(x), 0.25 - GROSS, 0.25 + GROSS, ALPHA)) is not None:
        fault = Evidence(
            f"Beside values of other sizes, {outward[k]:,} of {len(x):,} near {abs(x[0, k]):.3g} round away "
            "from zero, where a quarter should."
        )
    require(Finding("binades", "must", fault))
