"""Random matrices whose elements depend on each other."""

from __future__ import annotations

import math

import numpy as np

from impl.core import arguments
from impl.core.formats import FORMATS
from impl.core.layout import StreamIndexing
from impl.core.torch_compat import disable_dynamo
from impl.core.types import ArrayT, Stream
from impl.init import qr
from impl.init.target import checked_shape, init_target, store_rounded
from impl.maps.samplers import WORDS
from impl.ops.cast import cast
from impl.ops.random import laws
from impl.ops.random.normal import normal_law
from impl.ops.scatter import set_points
from impl.ops.target import Target, target_of
from impl.rng.seeding import AnyGenerator, Operator, take_stream

_MOST_DIMENSIONS = 64
_KEYS_AT_ONCE = 1 << 15


@disable_dynamo
def orthogonal_(
    tensor: ArrayT, gain: float = 1, generator: AnyGenerator | None = None, *, seed: int | None = None
) -> ArrayT:
    """`gain` times a uniformly random matrix with orthonormal rows, or columns if there are fewer of those.

    Trailing dimensions are flattened. The QR runs on the host in float64, and is rounded once.

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.
        gain: The factor on every element.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.
        seed: An integer below 2**64, which fixes the values.

    >>> q = impl.init.orthogonal_(torch.empty(2, 5), seed=0)
    >>> torch.allclose(q @ q.T, torch.eye(2), atol=1e-6)
    True
    """
    target = init_target(tensor)
    shape = checked_shape(target, range(2, _MOST_DIMENSIONS + 1), "at least 2")
    gain = arguments.real("gain", gain)
    arguments.check_fits("gain", gain, FORMATS[target.view.dtype])
    stream = take_stream(Operator.ORTHOGONAL, seed, generator, tensor)
    if not target.backend:
        target.written()
        return tensor
    rows, columns = shape[0], math.prod(shape[1:])
    normals = np.empty((max(rows, columns), min(rows, columns)), np.float32)
    laws.write(target_of(normals, ["float32"]), normal_law("float32", 0.0, 1.0), stream)
    if target.view.dtype != "float64" and qr.is_faster(*normals.shape):
        cast(normals, out=(q := np.empty(normals.shape, order="F")))
        qr.in_place(q)
    else:
        q = qr.by_reflections(normals.astype(np.float64))
    if gain != 1:
        with np.errstate(under="ignore"):
            q *= gain
    store_rounded(target, (q if rows >= columns else q.T).reshape(shape))
    return tensor


@disable_dynamo
def sparse_(
    tensor: ArrayT,
    sparsity: float,
    std: float = 0.01,
    generator: AnyGenerator | None = None,
    *,
    seed: int | None = None,
) -> ArrayT:
    """Normal values, with `ceil(sparsity * rows)` zeros at random places in each column.

    Args:
        tensor: An array, tensor, parameter or DTensor, which is filled in place and returned.
        sparsity: The share of zeros in each column.
        std: The standard deviation of the other elements.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.
        seed: An integer below 2**64, which fixes the values.

    >>> (impl.init.sparse_(torch.empty(10, 2), 0.3, seed=0) == 0).sum(0)
    tensor([3, 3])
    """
    target = init_target(tensor)
    rows, _ = checked_shape(target, (2,), "2")
    share = arguments.real("sparsity", sparsity)
    if not 0 <= share <= 1:
        raise ValueError(f"sparsity must be between 0 and 1; got {sparsity!r}")
    law = normal_law(target.view.dtype, 0.0, arguments.real("std", std))
    stream = take_stream(Operator.SPARSE, seed, generator, tensor)
    laws.write(target, law, stream)
    if share and target.backend:
        _zero_each_column(target, math.ceil(share * rows), stream)
    return tensor


def _zero_each_column(target: Target, count: int, stream: Stream) -> None:
    """Zero the rows with the smallest 64-bit keys, which follow the values' words, column by column."""
    rows, columns = target.result.shape
    held, step = target.box[1] if target.box else slice(0, columns), max(_KEYS_AT_ONCE // rows, 1)
    for start in range(held.start, held.stop, step):
        chosen = np.arange(start, min(start + step, held.stop))
        indexing = StreamIndexing(2 * rows * (columns + start))
        words = laws.draw_array(WORDS, stream, (len(chosen), 2 * rows), "uint32", indexing)
        zeros = np.argpartition(words.view(np.uint64), count - 1, axis=1)[:, :count]
        set_points(target, (zeros, chosen[:, None]), 0)
