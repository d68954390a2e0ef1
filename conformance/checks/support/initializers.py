"""The law of a variance-scaling initializer's weights."""

import math

from conformance.adapter import Unsupported
from conformance.harness.backend import Backend
from conformance.oracle.distributions import Distribution, Normal, Uniform
from conformance.oracle.fans import axes, fans

STD_WITHIN_TWO_SIGMAS = math.sqrt(1 - 4 * math.exp(-2) / math.sqrt(math.tau) / math.erf(math.sqrt(2)))
SQUARED_GAINS = {"linear": 1, "conv2d": 1, "sigmoid": 1, "tanh": 25 / 9, "relu": 2, "selu": 9 / 16}


def law_of_weights(
    backend: Backend,
    method: str,
    shape: tuple[int, ...],
    *,
    gain: float = 1,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
) -> Distribution:
    family, law, _ = method.split("_")
    try:
        fan_in, fan_out = map(int, backend.fans(shape))
    except Unsupported:
        fan_in, fan_out = fans(shape, *axes(len(shape), backend.conventions.fan_layout))
    variances = {
        "xavier": 2 * gain**2 / (fan_in + fan_out),
        "kaiming": SQUARED_GAINS.get(nonlinearity, 2 / (1 + a**2))
        / (fan_in if mode == "fan_in" else fan_out),
        "lecun": 1 / fan_in,
    }
    std = math.sqrt(variances[family])
    if law == "uniform":
        return Uniform(-math.sqrt(3) * std, math.sqrt(3) * std, closed=True)
    if backend.conventions.truncates_normal_initializers or family == "lecun":  # All who offer it truncate.
        wider = std / STD_WITHIN_TWO_SIGMAS
        return Normal(0, wider, -2 * wider, 2 * wider)
    return Normal(0, std)
