"""Integers, each equally likely."""

from __future__ import annotations

import functools

from impl.backends.protocol import CpuProgram
from impl.backends.selection import cpu_backend
from impl.core import arguments, dtypes
from impl.core.torch_compat import disable_dynamo
from impl.core.types import Array, DeviceLike, DTypeLike, ShapeLike
from impl.ops.random import indices, laws
from impl.ops.target import resolve
from impl.rng.seeding import AnyGenerator, Operator


@disable_dynamo
def randint(
    shape: ShapeLike | None = None,
    *,
    low: int = 0,
    high: int,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: Array | None = None,
    seed: int | None = None,
    generator: AnyGenerator | None = None,
) -> Array:
    """Integers with `low <= x < high`, each with its share to within 2**-128, and the same in any dtype.

    Args:
        shape: An integer or a sequence of them. Optional if `out` is given.
        low: The least value.
        high: The excluded bound.
        dtype: Any integer dtype that holds the values; int64 by default.
        device: A torch device. With it, or with a torch dtype, the result is a tensor, and else an array.
        out: An array or tensor to fill, of any strides.
        seed: An integer below 2**64, which fixes the values.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.

    >>> impl.unique(impl.randint(100, low=1, high=4, seed=0)).tolist()
    [1, 2, 3]
    """
    target = resolve(shape, dtype, device, out, allowed=dtypes.INTEGERS, default="int64")
    law = randint_law(target.view.dtype, arguments.integer("low", low), arguments.integer("high", high))
    return laws.draw(target, law, Operator.RANDINT, seed, generator)


@functools.lru_cache(maxsize=256)
def randint_law(dtype: str, low: int, high: int) -> CpuProgram:
    if low >= high:
        raise ValueError(f"low={low} must be below high={high}, which is excluded")
    indices.check_holds(dtype, "low", low, low)
    indices.check_holds(dtype, "high", high, high - 1)
    itemsize = dtypes.NUMPY_DTYPES[dtype].itemsize
    return cpu_backend().integer_program(low, high - low, itemsize)
