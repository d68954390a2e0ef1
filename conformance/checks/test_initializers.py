"""Initializers: their fans, bounds and laws, and the orthogonal and bilinear ones."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from conformance.checks.support.initializers import law_of_weights
from conformance.checks.support.require import require_fit, require_form, require_values
from conformance.checks.support.sampling import Draw, holds
from conformance.harness.backend import Backend
from conformance.harness.check import Failure, check, each
from conformance.oracle.fans import axes, fans
from conformance.oracle.formats import FLOATS, FORMATS, widen
from conformance.stats import fit, verdicts
from conformance.stats.comparison import Comparison


class Scaling(NamedTuple):
    family: str
    keywords: Mapping[str, Any]
    dtype: str = "bfloat16"
    kernel: tuple[int, ...] = ()


SCALINGS = {
    "xavier": Scaling("xavier", {}),
    "xavier-gain": Scaling("xavier", {"gain": 2.0}, "float16", (3, 3)),
    "xavier-small-gain": Scaling("xavier", {"gain": 0.1}, "float32", (5,)),
    "kaiming": Scaling("kaiming", {}),
    "kaiming-conv": Scaling("kaiming", {}, "float16", (3, 3)),
    "kaiming-fan_out": Scaling("kaiming", {"mode": "fan_out"}, kernel=(3, 3)),
    "kaiming-slope": Scaling("kaiming", {"a": math.sqrt(5)}),
    "kaiming-tanh": Scaling("kaiming", {"nonlinearity": "tanh"}),
    "kaiming-linear": Scaling("kaiming", {"nonlinearity": "linear", "mode": "fan_out"}, "float16"),
    "kaiming-relu": Scaling("kaiming", {"nonlinearity": "relu", "a": 1.0}, kernel=(2, 1, 3)),
    "lecun": Scaling("lecun", {}),
    "lecun-conv": Scaling("lecun", {}, "float16", (1, 7)),
}
UNIFORMS = each(scaling=SCALINGS)
BOTH = each(scaling=SCALINGS, law=["uniform", "normal"])


def _draw(backend: Backend, scaling: Scaling, law: str) -> Draw:
    """The same object each time, so that the checks share its sample."""
    if (key := (repr(scaling), law)) not in backend.cache:
        method, kernel = f"{scaling.family}_{law}_", scaling.kernel
        shape = (*kernel, 100, 280) if backend.conventions.fan_layout == "jax" else (280, 100, *kernel)
        shape = shape if kernel else (1000, 360)
        distribution = law_of_weights(backend, method, shape, **scaling.keywords)
        backend.cache[key] = Draw(method, scaling.dtype, scaling.keywords, distribution, shape=shape)
    return backend.cache[key]


@check(
    "init.fans",
    "must",
    cases=each(shape={"matrix": (128, 64), "1d": (8, 4, 5), "2d": (32, 16, 3, 3), "3d": (6, 4, 2, 3, 5)}),
)
def test_fans_follow_the_documented_layout(backend: Backend, shape: tuple[int, ...]) -> None:
    inputs, outputs = axes(len(shape), backend.conventions.fan_layout)
    seen, right = tuple(map(int, backend.fans(shape))), fans(shape, inputs, outputs)
    # The kernel's axes may also lie between the two.
    if seen not in (right, fans(shape, 0 if outputs else len(shape) - 1, outputs)):
        raise Failure(f"The fans of {shape} are {seen}, not {right}.", right=str(right))


@check("init.range", "must", cases=UNIFORMS)
def test_uniform_weights_stay_within_the_formulas_bound(backend: Backend, scaling: Scaling) -> str:
    return holds(verdicts.in_range, backend, _draw(backend, scaling, "uniform"))


@check("init.scale", "must", cases=BOTH)
def test_weights_are_finite_and_have_the_formulas_spread(backend: Backend, scaling: Scaling, law: str) -> str:
    draw = _draw(backend, scaling, law)
    holds(verdicts.finite, backend, draw)
    note = holds(verdicts.shape, backend, draw)
    if law == "normal":
        holds(verdicts.both_tails, backend, draw)
    return note


@check("init.bounds", "quality", cases=UNIFORMS)
def test_no_weight_passes_the_bound_as_a_real_number(backend: Backend, scaling: Scaling) -> str:
    return holds(verdicts.in_bounds, backend, _draw(backend, scaling, "uniform"))


@check("init.law", "quality", cases=BOTH)
def test_every_value_has_its_exact_probability(backend: Backend, scaling: Scaling, law: str) -> str:
    return holds(verdicts.law, backend, _draw(backend, scaling, law))


MATRICES = {
    "2x2": (2, 2),
    "tall": (48, 20),
    "wide": (20, 48),
    "conv": (6, 4, 3, 3),
    "row": (1, 9),
    "column": (9, 1),
    "large": (1031, 1100),
    "square": (259, 259),
    "flat": (3, 2**16 + 5),
    "thin": (4101, 67),
}


@check("init.orthogonal", "must", cases=each(dtype=FLOATS, shape=MATRICES))
def test_orthogonal_weights_are_orthogonal(backend: Backend, dtype: str, shape: tuple[int, ...]) -> None:
    x = require_form(backend.orthogonal_(shape, gain=2.0, dtype=dtype, seed=1), shape, dtype).astype(float)
    rows = math.prod(shape[:-1]) if backend.conventions.fan_layout == "jax" else shape[0]
    q = x.reshape(rows, -1) / 2
    products = q @ q.T if q.shape[0] <= q.shape[1] else q.T @ q
    error = np.abs(products - np.eye(len(products))).max()
    # One rounding moves a product of unit vectors by two relative errors at most. Eight are allowed.
    allowed = 16 * 2.0 ** -(FORMATS[dtype].fraction_bits + 1) + 2.0**-16
    if not error <= allowed:
        sentence = (
            f"With gain 2, the product of two rows or columns is off by {error:.2%}, "
            f"where rounding explains {allowed:.2%}."
        )
        raise Failure(sentence, show=f"np.linalg.svd(x.reshape({rows}, -1))[1][[0, -1]]", right="both 2")


@check("init.dense", "must", cases=each(dtype=FLOATS))
def test_orthogonal_weights_are_spread_over_the_whole_matrix(backend: Backend, dtype: str) -> None:
    for shape in (259, 301), (301, 259):
        x = widen(require_form(backend.orthogonal_(shape, dtype=dtype, seed=1), shape, dtype))
        # Each row and column has about half of its values under the median size, by a dozen standard errors.
        small = np.abs(x) < 0.6745 / math.sqrt(max(shape))
        shares = np.r_[small.mean(axis=0), small.mean(axis=1), (x > 0).mean(axis=0), (x > 0).mean(axis=1)]
        if np.abs(shares - 0.5).max() > 0.375 or abs(small.mean() - 0.5) > 1 / 16:
            sentence = f"In shape {shape}, the values do not have the signs and sizes of random unit vectors."
            raise Failure(sentence, show="np.median(abs(x)), x[0, :4], x[-1, -4:]", right="about 0.039")


@check("init.empty", "must", cases=each(dtype=FLOATS))
def test_an_empty_orthogonal_weight_is_no_error(backend: Backend, dtype: str) -> None:
    for shape in (0, 5), (3, 0):
        require_form(backend.orthogonal_(shape, dtype=dtype, seed=1), shape, dtype)


@check("init.haar", "quality", cases=each(dtype=["bfloat16", "float32"]))
def test_orthogonal_weights_favour_no_sign(backend: Backend, dtype: str) -> None:
    for shape in (384, 384), (2051, 67), (67, 2051):
        x = widen(require_form(backend.orthogonal_(shape, dtype=dtype, seed=1), shape, dtype))
        signs = np.bincount(np.diag(x) > 0, minlength=2)
        require_fit(fit.ends, Comparison(np.arange(2), signs, np.full(2, 0.5), subject="(np.diag(x) > 0)"))


@check("init.bilinear", "must", cases=each(dtype=FLOATS, size=[1, 2, 3, 4, 7, 8, 31, 64]))
def test_the_bilinear_kernel_is_a_centred_tent(backend: Backend, dtype: str, size: int) -> None:
    tent = 1 - np.abs(np.arange(size) - (size - 1) / 2) / math.ceil(size / 2)
    x = backend.bilinear_((2, 3, size, size), dtype=dtype)
    expected = FORMATS[x.dtype.name].array(np.tile(np.outer(tent, tent), (2, 3, 1, 1)))
    require_values(x, expected, f"The kernel is not the outer product of {tent.tolist()}")
    require_form(x, expected.shape, dtype)
