"""The gamma law."""

from __future__ import annotations

import functools
import math

from impl.backends.protocol import CpuProgram
from impl.backends.selection import cpu_backend
from impl.core.formats import FORMATS
from impl.core.torch_compat import disable_dynamo
from impl.core.types import Array, DeviceLike, DTypeLike, ShapeLike
from impl.ops.parameters import parameter
from impl.ops.random import laws
from impl.ops.target import resolve
from impl.rng.seeding import AnyGenerator, Operator


@disable_dynamo
def gamma(
    shape: ShapeLike | None = None,
    *,
    alpha: float,
    beta: float = 1,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: Array | None = None,
    seed: int | None = None,
    generator: AnyGenerator | None = None,
) -> Array:
    """Values with a density proportional to `x**(alpha - 1) * exp(-beta * x)`: `beta` is a rate.

    They are made in float64 and rounded once. What would round to zero or to infinity becomes the dtype's
    smallest positive or largest finite value.

    Args:
        shape: An integer or a sequence of them. Optional if `out` is given.
        alpha: The shape parameter.
        beta: The rate, which is the inverse of the scale.
        dtype: Any float dtype, from float4 to float64; bfloat16 by default.
        device: A torch device. With it, or with a torch dtype, the result is a tensor, and else an array.
        out: An array or tensor to fill, of any strides.
        seed: An integer below 2**64, which fixes the values.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.

    >>> round(float(impl.gamma(10**5, alpha=6, beta=2, dtype="float64", seed=0).mean()), 1)
    3.0
    """
    target = resolve(shape, dtype, device, out)
    law = gamma_law(target.view.dtype, parameter("alpha", alpha), parameter("beta", beta))
    return laws.draw(target, law, Operator.GAMMA, seed, generator)


@functools.lru_cache(maxsize=256)
def gamma_law(dtype: str, alpha: float, beta: float) -> CpuProgram:
    for name, value in (("alpha", alpha), ("beta", beta)):
        if not 0 < value < math.inf:
            raise ValueError(f"{name} must be positive and finite; got {value!r}")
    return cpu_backend().gamma_program(FORMATS[dtype], alpha, beta)
