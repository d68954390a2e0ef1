"""Ones with a given probability."""

from __future__ import annotations

import functools

from impl.core import dtypes
from impl.core.formats import FORMATS
from impl.core.torch_compat import disable_dynamo
from impl.core.types import Array, DeviceLike, DTypeLike, ShapeLike
from impl.maps import Program, program, samplers
from impl.ops.constant import constant, halves_of
from impl.ops.parameters import parameter
from impl.ops.random import laws
from impl.ops.target import resolve
from impl.rng.seeding import AnyGenerator, Operator


@disable_dynamo
def bernoulli(
    shape: ShapeLike | None = None,
    *,
    p: float = 0.5,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: Array | None = None,
    seed: int | None = None,
    generator: AnyGenerator | None = None,
    offset: int = 0,
) -> Array:
    """Ones with a probability within 2**-33 of `p`, and else zeros.

    Args:
        shape: An integer or a sequence of them. Optional if `out` is given.
        p: The probability of a one.
        dtype: bool (the default), or any float or integer dtype. A seed gives the same mask in each.
        device: A torch device. With it, or with a torch dtype, the result is a tensor, and else an array.
        out: An array or tensor to fill, of any strides.
        seed: An integer below 2**64, which fixes the values.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.
        offset: The flat index of the first element in a larger draw.

    >>> round(float(impl.bernoulli(10**6, p=0.001, seed=0).mean()), 3)
    0.001
    """
    target = resolve(shape, dtype, device, out, offset, dtypes.REALS, default="bool")
    law = bernoulli_law(target.view.dtype, parameter("p", p))
    return laws.draw(target, law, Operator.BERNOULLI, seed, generator)


@functools.lru_cache(maxsize=256)
def bernoulli_law(dtype: str, p: float) -> Program:
    if not 0 <= p <= 1:
        raise ValueError(f"p must be between 0 and 1; got {p!r}")
    one = FORMATS[dtype].encode(1.0) if dtype in FORMATS else 1
    itemsize, threshold = dtypes.NUMPY_DTYPES[dtype].itemsize, round(p * 2**32)
    if threshold == 2**32:
        return constant(one, itemsize)
    kind, parameters = f"u{8 * itemsize}", {**halves_of(one), "threshold": threshold}
    return program(samplers.bernoulli, kind, outputs=(kind,), parameters=parameters)
