"""Random orders."""

from typing import Any

import numpy as np

from impl import arguments, backends, dtypes, targets
from impl.interop import Array, eager, import_torch, is_tensor
from impl.layout import address_of
from impl.samplers import laws, on_host
from impl.samplers.copies import Source
from impl.seeding import Operator, take_stream

_GRAIN = 1 << 17


@eager
def permutation(
    n: int,
    *,
    dtype: Any = None,
    device: Any = None,
    out: Array = None,
    seed: int | None = None,
    generator: Any = None,
) -> Array:
    """The integers below `n`, with every order equally likely. int64 by default.

    Under one seed, two integers come in the same order whatever `n` is.
    """
    n = arguments.integer("n", n, 0, 2**63 - 1)
    on_host.refuse_dtensor("out", out)
    target = targets.resolve(n, dtype, device, out, allowed=dtypes.INTEGERS, default="int64")
    on_host.check_holds(target.dtype, "n", n, max(n - 1, 0))
    stream = take_stream(Operator.PERMUTATION, seed, generator, target.result)
    sort_keys = backends.load("cpu.permuting").sort_keys
    for_tensor = is_tensor(target.result)
    return on_host.write_indices(
        target, lambda address: sort_keys(laws.WORDS, stream, address, n, for_tensor)
    )


@eager
def shuffle(
    x: Any,
    axis: int = 0,
    *,
    dtype: Any = None,
    device: Any = None,
    out: Array = None,
    seed: int | None = None,
    generator: Any = None,
) -> Array:
    """A copy of `x`, of any dtype, taken along `axis` in the order of `permutation(x.shape[axis])`.

    Gradients flow back to a tensor. `out=x` shuffles in place.
    """
    source = Source(x, dtype, device, out)
    shape = source.shape
    if not shape:
        raise ValueError(f"x must have at least one axis; got {x!r}")
    axis = arguments.integer("axis", axis, -len(shape), len(shape) - 1) % len(shape)
    target = source.target(out, shape)
    source.check_room(shape)
    stream = take_stream(Operator.PERMUTATION, seed, generator, source.x)
    if source.is_hollow:
        return source.deliver(source.blank(shape), target)
    order = np.empty(shape[axis], np.int64)
    backends.load("cpu.permuting").sort_keys(
        laws.WORDS, stream, address_of(order), len(order), is_tensor(source.x)
    )
    if isinstance(source.values, np.ndarray):
        return source.deliver(_taken(source.values, order, axis), target)
    indices = backends.load("host_copy").upload(order, source.x.device)
    return source.deliver(import_torch().index_select(source.values, axis, indices), target)


def _taken(values: np.ndarray, order: np.ndarray, axis: int) -> np.ndarray:
    if not values.flags.c_contiguous:  # `take` would copy it first.
        return values[(slice(None),) * axis + (order,)]
    if values.size < 2 * _GRAIN or values.dtype.hasobject:
        return values.take(order, axis)
    stacks = values.reshape(-1, *values.shape[axis:])
    result = np.empty_like(stacks)

    # With its default mode, `take` writes through a buffer.
    def take_part(_: int, start: int, stop: int) -> None:
        if len(stacks) == 1:
            stacks.take(order[start:stop], 1, result[:, start:stop], "clip")
        else:
            stacks[start:stop].take(order, 1, result[start:stop], "clip")

    parts = len(order) if len(stacks) == 1 else len(stacks)
    backends.load("cpu.threads").share(take_part, parts, -(-_GRAIN * parts // values.size))
    return result.reshape(values.shape)
