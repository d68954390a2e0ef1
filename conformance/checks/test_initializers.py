"""Initializers: their fans, bounds and laws, and the orthogonal and bilinear ones."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from conformance.adapter import Unsupported
from conformance.checks.support.require import require_fit, require_form, require_values
from conformance.checks.support.sampling import Draw, holds
from conformance.harness.backend import Backend
from conformance.harness.check import Failure, check, each
from conformance.oracle.distributions import Distribution, Normal, Uniform
from conformance.oracle.fans import axes, fans
from conformance.oracle.formats import DTYPES_16BIT, FORMATS, widen
from conformance.stats import fit, verdicts
from conformance.stats.comparison import Comparison

STD_WITHIN_TWO_SIGMAS = math.sqrt(1 - 4 * math.exp(-2) / math.sqrt(math.tau) / math.erf(math.sqrt(2)))


class Scaling(NamedTuple):
    """The variance is `scale` over a fan, which is `weight` of the fan in and the rest of the fan out."""

    family: str
    keywords: tuple[tuple[str, Any], ...]
    scale: float
    weight: float
    dtype: str = "bfloat16"
    convolution: bool = False


SCALINGS = {
    "xavier": Scaling("xavier", (), 1, 0.5),
    "xavier-gain": Scaling("xavier", (("gain", 2.0),), 4, 0.5, "float16", convolution=True),
    "kaiming": Scaling("kaiming", (), 2, 1),
    "kaiming-conv": Scaling("kaiming", (), 2, 1, "float16", convolution=True),
    "kaiming-fan_out": Scaling("kaiming", (("mode", "fan_out"),), 2, 0, convolution=True),
    "kaiming-slope": Scaling("kaiming", (("a", math.sqrt(5)),), 1 / 3, 1),
    "kaiming-tanh": Scaling("kaiming", (("nonlinearity", "tanh"),), 25 / 9, 1),
    "lecun": Scaling("lecun", (), 1, 1),
}
UNIFORMS = each(scaling=SCALINGS)
BOTH = each(scaling=SCALINGS, law=["uniform", "normal"])


@functools.cache
def _draw(backend: Backend, scaling: Scaling, law: str) -> Draw:
    conventions = backend.conventions
    kernel = (3, 3, 100, 280) if conventions.fan_layout == "jax" else (280, 100, 3, 3)
    shape = kernel if scaling.convolution else (1000, 360)
    try:
        fan_in, fan_out = backend.fans(shape)
    except Unsupported:
        fan_in, fan_out = fans(shape, *axes(len(shape), conventions.fan_layout))
    std = math.sqrt(scaling.scale / (scaling.weight * fan_in + (1 - scaling.weight) * fan_out))
    distribution: Distribution = Normal(0, std)
    if law == "uniform":
        distribution = Uniform(-math.sqrt(3) * std, math.sqrt(3) * std, closed=True)
    elif conventions.truncates_normal_initializers or scaling.family == "lecun":  # All who offer it truncate.
        wider = std / STD_WITHIN_TWO_SIGMAS
        distribution = Normal(0, wider, -2 * wider, 2 * wider)
    return Draw(f"{scaling.family}_{law}_", scaling.dtype, dict(scaling.keywords), distribution, shape=shape)


@check("init.fans", "must", cases=each(shape={"matrix": (128, 64), "1d": (8, 4, 5), "2d": (32, 16, 3, 3)}))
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
    return holds(verdicts.shape, backend, draw)


@check("init.bounds", "quality", cases=UNIFORMS)
def test_no_weight_passes_the_bound_as_a_real_number(backend: Backend, scaling: Scaling) -> str:
    return holds(verdicts.in_bounds, backend, _draw(backend, scaling, "uniform"))


@check("init.law", "quality", cases=BOTH)
def test_every_value_has_its_exact_probability(backend: Backend, scaling: Scaling, law: str) -> str:
    return holds(verdicts.law, backend, _draw(backend, scaling, law))


MATRICES = {"2x2": (2, 2), "tall": (48, 20), "wide": (20, 48), "conv": (6, 4, 3, 3)}


@check("init.orthogonal", "must", cases=each(dtype=[*DTYPES_16BIT, "float32"], shape=MATRICES))
def test_orthogonal_weights_are_orthogonal(backend: Backend, dtype: str, shape: tuple[int, ...]) -> None:
    x = widen(require_form(backend.orthogonal_(shape, gain=2.0, dtype=dtype, seed=1), shape, dtype))
    rows = math.prod(shape[:-1]) if backend.conventions.fan_layout == "jax" else shape[0]
    error = np.abs(np.linalg.svd(x.reshape(rows, -1), compute_uv=False) / 2 - 1).max()
    # A rounding moves a singular value by no more than the norm of the change. Eight are allowed.
    allowed = 8 * 2.0 ** -(FORMATS[dtype].fraction_bits + 1) * np.linalg.norm(x / 2) + 2.0**-16
    if not error <= allowed:
        sentence = (
            f"With gain 2, a singular value is off by {error:.2%}, where rounding explains {allowed:.2%}."
        )
        raise Failure(sentence, show=f"np.linalg.svd(x.reshape({rows}, -1))[1]", right="all 2")


@check("init.haar", "quality", cases=each(dtype=["bfloat16", "float32"]))
def test_orthogonal_weights_favour_no_sign(backend: Backend, dtype: str) -> None:
    x = widen(require_form(backend.orthogonal_((384, 384), dtype=dtype, seed=1), (384, 384), dtype))
    signs = np.bincount(np.diag(x) > 0, minlength=2)
    require_fit(fit.ends, Comparison(np.arange(2), signs, np.full(2, 0.5), subject="(np.diag(x) > 0)"))


@check("init.bilinear", "must", cases=each(dtype=[*DTYPES_16BIT, "float32"], size=[3, 4, 8]))
def test_the_bilinear_kernel_is_a_centred_tent(backend: Backend, dtype: str, size: int) -> None:
    tent = 1 - np.abs(np.arange(size) - (size - 1) / 2) / math.ceil(size / 2)
    x = backend.bilinear_((2, 1, size, size), dtype=dtype)
    expected = FORMATS[x.dtype.name].array(np.tile(np.outer(tent, tent), (2, 1, 1, 1)))
    require_values(x, expected, f"The kernel is not the outer product of {tent.tolist()}")
    require_form(x, expected.shape, dtype)
