"""`impl.init` against `torch.nn.init`, and against the same law, scaled, in NumPy and JAX."""

from typing import Any

import numpy as np
import torch
from torch.nn import init

import impl
from benchmarks.operators.record import Function, Operator
from benchmarks.operators.samplers import numpy_truncated_normal

SCALE = 0.02
_TENT = torch.tensor([0.25, 0.75, 0.75, 0.25])
_BILINEAR = _TENT.outer(_TENT)


def _scaled(values: np.ndarray, shift: float = 0) -> np.ndarray:
    if shift:
        values += shift
    values *= SCALE
    return values


def _filled(out: np.ndarray, value: float) -> np.ndarray:
    out.fill(value)
    return out


def _uniform(ours: Function, theirs: Function) -> Operator:
    return Operator(
        ours,
        theirs,
        lambda rng, shape: _scaled(rng.random(shape, np.float32), -0.5),
        lambda jax, rng, shape, dtype: jax.nn.initializers.lecun_uniform()(rng, shape, dtype),
    )


def _normal(ours: Function, theirs: Function) -> Operator:
    return Operator(
        ours,
        theirs,
        lambda rng, shape: _scaled(rng.standard_normal(shape, np.float32)),
        lambda jax, rng, shape, dtype: jax.nn.initializers.normal(SCALE)(rng, shape, dtype),
    )


def _truncated(ours: Function) -> Operator:
    return Operator(
        ours,
        lambda out: init.trunc_normal_(out, 0, SCALE, -2 * SCALE, 2 * SCALE),
        lambda rng, shape: _scaled(numpy_truncated_normal(rng, shape)),
        lambda jax, rng, shape, dtype: jax.nn.initializers.truncated_normal(SCALE)(rng, shape, dtype),
    )


def _constant(ours: Function, theirs: Function, value: float) -> Operator:
    return Operator(
        ours,
        theirs,
        lambda out: _filled(out, value),
        lambda jax, shape, dtype: jax.numpy.full(shape, value, dtype),
    )


def _overridden(initialise: Function, model: Any) -> Any:
    with impl.init.override(seed=0):
        return initialise(model)


def _reset(layer: Any) -> Any:
    layer.reset_parameters()
    return layer


@torch.no_grad()
def _init_weights(model: Any) -> Any:
    return model.apply(model._init_weights)


INITIALIZERS = {
    "init.uniform_": _uniform(
        lambda out: impl.init.uniform_(out, -SCALE, SCALE), lambda out: init.uniform_(out, -SCALE, SCALE)
    ),
    "init.xavier_uniform_": _uniform(
        lambda out: impl.init.xavier_uniform_(out), lambda out: init.xavier_uniform_(out)
    ),
    "init.kaiming_uniform_": _uniform(
        lambda out: impl.init.kaiming_uniform_(out), lambda out: init.kaiming_uniform_(out)
    ),
    "init.lecun_uniform_": _uniform(
        lambda out: impl.init.lecun_uniform_(out),
        lambda out: init.kaiming_uniform_(out, nonlinearity="linear"),
    ),
    "init.normal_": _normal(
        lambda out: impl.init.normal_(out, 0, SCALE), lambda out: init.normal_(out, 0, SCALE)
    ),
    "init.xavier_normal_": _normal(
        lambda out: impl.init.xavier_normal_(out), lambda out: init.xavier_normal_(out)
    ),
    "init.kaiming_normal_": _normal(
        lambda out: impl.init.kaiming_normal_(out), lambda out: init.kaiming_normal_(out)
    ),
    "init.trunc_normal_": _truncated(
        lambda out: impl.init.trunc_normal_(out, 0, SCALE, -2 * SCALE, 2 * SCALE)
    ),
    "init.lecun_normal_": _truncated(lambda out: impl.init.lecun_normal_(out)),
    "init.variance_scaling_": _truncated(lambda out: impl.init.variance_scaling_(out)),
    "init.constant_": _constant(
        lambda out: impl.init.constant_(out, 0.5), lambda out: init.constant_(out, 0.5), 0.5
    ),
    "init.ones_": _constant(lambda out: impl.init.ones_(out), lambda out: init.ones_(out), 1),
    "init.zeros_": _constant(lambda out: impl.init.zeros_(out), lambda out: init.zeros_(out), 0),
    "init.eye_": Operator(
        lambda out: impl.init.eye_(out),
        lambda out: init.eye_(out),
        jax=lambda jax, shape, dtype: jax.numpy.eye(*shape, dtype=dtype),
    ),
    "init.dirac_": Operator(lambda filters: impl.init.dirac_(filters), lambda filters: init.dirac_(filters)),
    "init.bilinear_": Operator(
        lambda filters: impl.init.bilinear_(filters), lambda filters: filters.copy_(_BILINEAR)
    ),
    "init.assign_": Operator(
        lambda out, float32: impl.init.assign_(out, float32),
        lambda out, float32: out.copy_(float32),
        lambda float32: float32,
        lambda float32, dtype: float32.astype(dtype),
    ),
    "init.sparse_": Operator(lambda out: impl.init.sparse_(out, 0.5), lambda out: init.sparse_(out, 0.5)),
    # Neither peer has a 16-bit QR on the CPU.
    "init.orthogonal_": Operator(
        lambda out: impl.init.orthogonal_(out),
        lambda out: out.copy_(init.orthogonal_(torch.empty_like(out, dtype=torch.float32))),
        jax=lambda jax, rng, shape, dtype: jax.nn.initializers.orthogonal()(rng, shape).astype(dtype),
        largest=10**7,
    ),
    "init.initialize": Operator(lambda layer: impl.init.initialize(layer, seed=0), _reset),
    "init.override": Operator(lambda layer: _overridden(_reset, layer), _reset),
    "init.fans": Operator(
        lambda shape: impl.init.fans(shape), lambda out: init._calculate_fan_in_and_fan_out(out), largest=10
    ),
    "init.calculate_gain": Operator(
        lambda: impl.init.calculate_gain("relu"), lambda: init.calculate_gain("relu"), largest=10
    ),
}

MODELS = {
    "GPT-2 small through override": Operator(
        lambda gpt2: _overridden(_init_weights, gpt2), lambda gpt2: _init_weights(gpt2)
    ),
    "GPT-2 small through initialize": Operator(
        lambda gpt2: impl.init.initialize(gpt2, seed=0), lambda gpt2: _init_weights(gpt2)
    ),
}
