"""Random orders."""

from __future__ import annotations

import numpy as np

from impl.arrays.convert import tensor_of
from impl.arrays.kinds import refuse_dtensor
from impl.arrays.transfer import upload
from impl.arrays.view import describe
from impl.backends.selection import cpu_backend
from impl.core import arguments, dtypes
from impl.core.torch_compat import disable_dynamo
from impl.core.types import Array, ArrayLike, DeviceLike, DTypeLike
from impl.maps.samplers import WORDS
from impl.ops.random import indices
from impl.ops.random.copies import Source
from impl.ops.target import resolve
from impl.rng.seeding import AnyGenerator, Operator, take_stream


@disable_dynamo
def permutation(
    n: int,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: Array | None = None,
    seed: int | None = None,
    generator: AnyGenerator | None = None,
) -> Array:
    """The integers below `n`, with every order equally likely. int64 by default.

    Under one seed, two integers come in the same order whatever `n` is.

    Args:
        n: How many integers.
        dtype: Any integer dtype that holds the values; int64 by default.
        device: A torch device. With it, or with a torch dtype, the result is a tensor, and else an array.
        out: An array or tensor to fill, of any strides.
        seed: An integer below 2**64, which fixes the values.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.

    >>> sorted(impl.permutation(4, seed=0).tolist())
    [0, 1, 2, 3]
    """
    n = arguments.integer("n", n, 0, 2**63 - 1)
    refuse_dtensor("out", out)
    target = resolve(n, dtype, device, out, allowed=dtypes.INTEGERS, default="int64")
    indices.check_holds(target.view.dtype, "n", n, max(n - 1, 0))
    stream = take_stream(Operator.PERMUTATION, seed, generator, target.result)
    return indices.write(target, lambda order: cpu_backend().sort_keys(WORDS, stream, order))


@disable_dynamo
def shuffle(
    x: ArrayLike,
    axis: int = 0,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: Array | None = None,
    seed: int | None = None,
    generator: AnyGenerator | None = None,
) -> Array:
    """A copy of `x`, of any dtype, taken along `axis` in the order of `permutation(x.shape[axis])`.

    Gradients flow back to a tensor. `out=x` shuffles in place.

    Args:
        x: An array, a tensor or a nested list.
        axis: The axis along which slices move.
        dtype: If given, the dtype of `x`. A torch dtype makes the result a tensor.
        device: A torch device for the result; by default that of `x`.
        out: An array or tensor of `x`'s library, dtype and device, to write into.
        seed: An integer below 2**64, which fixes the values.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.

    >>> impl.shuffle([0, 10, 20], seed=0).tolist() == (10 * impl.permutation(3, seed=0)).tolist()
    True
    """
    source = Source(x, dtype, device, out)
    shape = source.view.shape
    if not shape:
        raise ValueError(f"x must have at least one axis; got {x!r}")
    axis = arguments.integer("axis", axis, -len(shape), len(shape) - 1) % len(shape)
    target = source.target(out, shape)
    source.check_room(shape)
    stream = take_stream(Operator.PERMUTATION, seed, generator, source.view.array)
    if source.is_blank:
        return source.deliver(source.blank(shape), target)
    order = np.empty(shape[axis], np.int64)
    if isinstance(values := source.values, np.ndarray):
        cpu_backend().sort_keys(WORDS, stream, describe(order))
        return source.deliver(cpu_backend().take(values, order, axis), target)
    cpu_backend().sort_keys(WORDS, stream, describe(tensor_of(order)))  # On torch's threads.
    return source.deliver(values.index_select(axis, upload(order, values.device)), target)
