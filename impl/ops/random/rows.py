"""Some rows of a uniform array, without the others."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from impl.arrays.convert import as_array
from impl.arrays.kinds import library_of, refuse_dtensor
from impl.arrays.transfer import download, upload
from impl.arrays.view import readable
from impl.core import arguments, dtypes
from impl.core.layout import StreamIndexing, row_major
from impl.core.torch_compat import disable_dynamo
from impl.core.torch_import import import_torch
from impl.core.types import Array, ArrayLike, DeviceLike, DTypeLike, ShapeLike, Sizes, Tensor
from impl.ops.convert import to_numpy, to_torch
from impl.ops.parameters import bounds
from impl.ops.printing import Printable
from impl.ops.random import laws
from impl.ops.random.uniform import uniform_law
from impl.ops.target import STREAM_LENGTH, resolve
from impl.rng.seeding import AnyGenerator, Operator


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class SelectedRows(Printable):
    """`value[i]` is row `rows[i]` of an array of `height` rows. A row that repeats counts once.

    Args:
        rows: The row numbers, as int64.
        height: The number of rows in the whole array.
        value: The rows themselves.

    >>> impl.uniform_rows([2, 0], (1000, 3), seed=0).shape
    (1000, 3)
    """

    rows: Array
    height: int
    value: Array

    @property
    def shape(self) -> Sizes:
        return (self.height, *self.value.shape[1:])

    def to_dense(self) -> Array:
        """The whole array, with zeros in the other rows.

        >>> impl.uniform_rows([1], (3, 1), low=5, high=5).to_dense().tolist()
        [[0.0], [5.0], [0.0]]
        """
        value = self.value
        dense = library_of(value).zeros(self.shape, dtype=value.dtype, device=value.device)
        dense[self.rows] = value
        return dense

    def to_sparse(self) -> Tensor:
        """A coalesced torch COO tensor, for an array too: SciPy's sparse types hold no 16-bit floats.

        >>> impl.uniform_rows([2, 0], (3, 1)).to_sparse().indices()
        tensor([[0, 2]])
        """
        torch, value = import_torch(), to_torch(self.value)
        rows, firsts = np.unique(to_numpy(self.rows), return_index=True)
        indices = torch.as_tensor(rows[None], device=value.device)
        # In torch 2.11, `torch.sparse_coo_tensor` warns about its invariant checks whatever it is told.
        return torch.ops.aten.sparse_coo_tensor(
            indices, value[firsts], self.shape, dtype=value.dtype, device=value.device, is_coalesced=True
        )


@disable_dynamo
def uniform_rows(
    rows: ArrayLike,
    shape: ShapeLike,
    *,
    low: float = 0,
    high: float = 1,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    out: Array | None = None,
    seed: int | None = None,
    generator: AnyGenerator | None = None,
    offset: int = 0,
) -> SelectedRows:
    """The given rows of `uniform(shape, ...)`, bit for bit, at the cost of those rows alone.

    Args:
        rows: Row numbers, which may repeat and come in any order.
        shape: The shape of the whole array.
        low: The least value.
        high: The excluded bound.
        dtype: Any float dtype, from float4 to float64; bfloat16 by default.
        device: A torch device. With it, or with a torch dtype, the result is a tensor, and else an array.
        out: An array or tensor to fill, which becomes `value`.
        seed: An integer below 2**64, which fixes the values.
        generator: An `impl.Generator` or a `torch.Generator`, in place of a seed.
        offset: The flat index of the first element in a larger draw.

    >>> impl.uniform_rows([2], (4, 3), seed=0).value[0].tolist() == impl.uniform((4, 3), seed=0)[2].tolist()
    True
    """
    sizes = arguments.shape_of(shape)
    if not sizes:
        raise ValueError(f"shape must have at least one axis; got {shape!r}")
    numbers = _checked_rows(rows, sizes[0])
    refuse_dtensor("out", out)
    target = resolve((len(numbers), *sizes[1:]), dtype, device, out)
    first = arguments.integer("offset", offset, 0, STREAM_LENGTH - math.prod(sizes))
    target = target._replace(indexing=StreamIndexing(first, row_major(sizes), numbers))
    law = uniform_law(target.view.dtype, *bounds(low, high))
    value = laws.draw(target, law, Operator.UNIFORM, seed, generator)
    held = numbers if isinstance(value, np.ndarray) else upload(numbers, value.device)
    return SelectedRows(held, sizes[0], value)


def _checked_rows(rows: ArrayLike, height: int) -> np.ndarray:
    """A contiguous int64 copy."""
    numbers = _integers(rows)
    for extreme in (numbers.min(), numbers.max()) if len(numbers) else ():
        if not 0 <= extreme < height:
            raise ValueError(f"rows must be at least 0 and below the height, {height}; got {extreme}")
    return numbers.astype(np.int64, copy=False)


def _integers(rows: ArrayLike) -> np.ndarray:
    is_sequence = isinstance(rows, list | tuple | range)
    if isinstance(rows, list | tuple) and not all(type(row) is int for row in rows):
        rows = [arguments.integer("each of rows", row) for row in rows]
    given = as_array(rows, "rows")
    if given.ndim != 1:
        raise ValueError(f"rows must be a one-dimensional sequence of integers; got {rows!r}")
    if not is_sequence:
        dtypes.checked(given.dtype, dtypes.INTEGERS, "the dtype of rows")
    refuse_dtensor("rows", given)
    return to_numpy(download(readable(given, "rows")).array)
