"""`uniform`: its range, the probability of each value, and its options."""

import math

import numpy as np

from conformance.checks.support.draws import SUBNORMAL_NORMAL, SUBNORMAL_UNIFORM, UNIFORM
from conformance.checks.support.require import require_form, require_refusal, require_values, unless_flushing
from conformance.checks.support.sampling import Draw, cases, draw_of, holds, require_independence
from conformance.harness.backend import Backend
from conformance.harness.call import Call
from conformance.harness.check import check, each
from conformance.oracle.formats import DTYPES_16BIT, FORMATS
from conformance.stats import verdicts

RANGES = cases(UNIFORM)
EVERY_RANGE = cases(UNIFORM, SUBNORMAL_UNIFORM)


@check("uniform.finite", "must", cases=EVERY_RANGE)
def test_every_value_is_finite(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.finite, backend, draw)


@check("uniform.range", "must", cases=EVERY_RANGE)
def test_values_stay_in_the_documented_range(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.in_range, backend, draw)


@check("uniform.shape", "must", cases=RANGES)
def test_the_law_is_not_grossly_wrong(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.shape, backend, draw)


@check("uniform.subnormals", "must", cases=cases(SUBNORMAL_UNIFORM))
@check("normal.subnormals", "must", cases=cases(SUBNORMAL_NORMAL))
def test_subnormal_results_are_not_lost(backend: Backend, draw: Draw) -> str:
    with unless_flushing(backend):
        return holds(verdicts.shape, backend, draw)


@check(
    "uniform.independence", "must", cases=cases({dtype: draw_of("uniform", dtype) for dtype in DTYPES_16BIT})
)
def test_values_are_independent(backend: Backend, draw: Draw) -> None:
    require_independence(backend, draw)


@check("uniform.bounds", "quality", cases=EVERY_RANGE)
def test_no_value_passes_a_bound_as_a_real_number(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.in_bounds, backend, draw)


@check("uniform.ends", "quality", cases=EVERY_RANGE)
def test_the_first_and_last_values_have_their_share(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.ends, backend, draw)


@check("uniform.resolution", "quality", cases=EVERY_RANGE)
def test_no_likely_value_is_missing(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.resolution, backend, draw)


@check("uniform.bias", "quality", cases=EVERY_RANGE)
def test_the_mean_and_variance_are_right(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.bias, backend, draw)


@check("uniform.law", "quality", cases=EVERY_RANGE)
def test_every_value_has_its_exact_probability(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.law, backend, draw)


@check("uniform.form", "must", cases=each(shape={"scalar": (), "empty": (3, 0), "cube": (2, 3, 5)}))
def test_the_result_has_the_shape_and_dtype_asked_for(backend: Backend, shape: tuple[int, ...]) -> None:
    for dtype in DTYPES_16BIT:
        require_form(backend.uniform(shape, dtype=dtype, seed=1), shape, dtype)


@check("uniform.diagonal", "must", cases=each(dtype=DTYPES_16BIT))
def test_the_diagonal_holds_its_value_and_the_rest_is_untouched(backend: Backend, dtype: str) -> None:
    keywords = {"low": 1.0, "high": 2.0, "dtype": dtype, "seed": 1}
    # In bfloat16, the last positions are odd and past the integers that float32 holds.
    side = min(math.isqrt(4 * backend.draws), 2**12) + 5 if dtype == "bfloat16" else 2051
    for shape, count, step, value in (
        ((6, 7), 5, 7, -0.1),
        ((39,), 39, 0, 5.0),
        ((3, 5, 5), 1, 5, 0.0),
        ((side, side + 1), side - 1, side + 1, 0.0),
    ):
        expected = np.array(backend.uniform(shape, **keywords))
        expected.reshape(-1)[: count * (step + 1) : step + 1] = FORMATS[dtype].array(value)
        x = backend.uniform(shape, diag_num=count, diag_step=step, diag_val=value, **keywords)
        sentence = f"{count:,} positions, {step + 1:,} apart, should hold {value}, and no other change"
        require_values(x, expected, sentence)


@check("uniform.point", "quality", cases=each(dtype=DTYPES_16BIT))
def test_equal_bounds_give_that_value(backend: Backend, dtype: str) -> None:
    x = backend.uniform(8, low=0.1, high=0.1, dtype=dtype, seed=1)
    require_values(x, FORMATS[dtype].array(np.full(8, 0.1)), "Both bounds are 0.1")


@check("uniform.no_value", "quality", cases=each(dtype=DTYPES_16BIT))
def test_a_range_that_holds_no_value_is_refused(backend: Backend, dtype: str) -> str:
    low, high = {"bfloat16": (1.001, 1.002), "float16": (1.0001, 1.0002)}[dtype]
    call = Call("uniform", 8, low=low, high=high, dtype=dtype, seed=1)
    return require_refusal(backend, call, f"No {dtype} value lies in [{low}, {high})")


BAD_BOUNDS = {"reversed": (1.0, 0.0), "nan": (0.0, float("nan")), "too-large": (0.0, 1e5)}


@check("uniform.errors", "quality", cases=each(bounds=BAD_BOUNDS))
def test_bad_bounds_are_refused(backend: Backend, bounds: tuple[float, float]) -> str:
    call = Call("uniform", 8, low=bounds[0], high=bounds[1], dtype="float16", seed=1)
    return require_refusal(backend, call, f"[{bounds[0]:g}, {bounds[1]:g}) is no range of float16")
