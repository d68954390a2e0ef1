"""Random matrices whose elements depend on each other."""

import math
from typing import Any

import numpy as np

from impl import arguments
from impl.casting import cast
from impl.formats import FORMATS
from impl.init import qr
from impl.init.writing import checked_shape, held_box, holds_elements, set_points, store_rounded, target_of
from impl.interop import Array, eager
from impl.samplers import laws
from impl.samplers.normal import normal_law
from impl.seeding import Operator, Stream, take_stream
from impl.targets import Target

_MOST_DIMENSIONS = 64
_KEYS_AT_ONCE = 1 << 15


@eager
def orthogonal_(tensor: Array, gain: float = 1, generator: Any = None, *, seed: int | None = None) -> Array:
    """`gain` times a uniformly random matrix with orthonormal rows, or columns if there are fewer of those.

    Trailing dimensions are flattened. The QR runs on the host in float64, and is rounded once.
    """
    target = target_of(tensor)
    shape = checked_shape(target, range(2, _MOST_DIMENSIONS + 1), "at least 2")
    gain = arguments.real("gain", gain)
    arguments.check_fits("gain", gain, FORMATS[target.dtype])
    stream = take_stream(Operator.ORTHOGONAL, seed, generator, tensor)
    if not holds_elements(target):
        return target.written()
    rows, columns = shape[0], math.prod(shape[1:])
    normals = np.empty((max(rows, columns), min(rows, columns)), np.float32)
    laws.write(Target(normals, "float32"), normal_law("float32", 0.0, 1.0), stream)
    if target.dtype != "float64" and qr.is_faster(*normals.shape):
        qr.in_place(q := cast(normals, out=np.empty(normals.shape, order="F")))
    else:
        q = qr.by_reflections(normals.astype(np.float64))
    if gain != 1:
        with np.errstate(under="ignore"):
            q *= gain
    return store_rounded(target, (q if rows >= columns else q.T).reshape(shape))


@eager
def sparse_(
    tensor: Array, sparsity: float, std: float = 0.01, generator: Any = None, *, seed: int | None = None
) -> Array:
    """Normal values, with `ceil(sparsity * rows)` zeros at random places in each column."""
    target = target_of(tensor)
    rows, _ = checked_shape(target, (2,), "2")
    share = arguments.real("sparsity", sparsity)
    if not 0 <= share <= 1:
        raise ValueError(f"sparsity must be between 0 and 1; got {sparsity!r}")
    law = normal_law(target.dtype, 0.0, arguments.real("std", std))
    stream = take_stream(Operator.SPARSE, seed, generator, tensor)
    laws.write(target, law, stream)
    if share and holds_elements(target):
        _zero_each_column(target, math.ceil(share * rows), stream)
    return tensor


def _zero_each_column(target: Target, count: int, stream: Stream) -> None:
    """Zero the rows with the smallest 64-bit keys, which follow the values' words, column by column."""
    rows, columns = target.result.shape
    held, step = held_box(target)[1], max(_KEYS_AT_ONCE // rows, 1)
    for start in range(held.start, held.stop, step):
        chosen = np.arange(start, min(start + step, held.stop))
        words = np.empty((len(chosen), 2 * rows), np.uint32)
        Target(words, "uint32").begin(2 * rows * (columns + start)).fill(laws.WORDS, stream)
        zeros = np.argpartition(words.view(np.uint64), count - 1, axis=1)[:, :count]
        set_points(target, (zeros, chosen[:, None]), 0)
