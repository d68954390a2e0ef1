"""Some rows of a uniform array, without the others."""

import dataclasses
import math
from typing import Any

import numpy as np

from impl import arguments, backends, dtypes, ordinary, targets, views
from impl.interop import Array, eager, import_torch
from impl.layout import Place, row_major
from impl.samplers import laws, on_host
from impl.samplers.uniform import uniform_law
from impl.seeding import Operator


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class SelectedRows:
    """`value[i]` is row `rows[i]` of an array of `height` rows. A row that repeats counts once."""

    rows: Array
    height: int
    value: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.height, *self.value.shape[1:])

    def __repr__(self) -> str:
        from impl.printing import to_string

        return to_string(self)

    def to_dense(self) -> Array:
        """The whole array, with zeros in the other rows."""
        value = self.value
        dense = (
            np.zeros(self.shape, value.dtype)
            if isinstance(value, np.ndarray)
            else value.new_zeros(self.shape)
        )
        dense[self.rows] = value
        return dense

    def to_sparse(self) -> Array:
        """A coalesced torch COO tensor, for an array too: SciPy's sparse types hold no 16-bit floats."""
        torch, value = import_torch(), views.to_torch(self.value)
        rows, firsts = np.unique(views.to_numpy(self.rows), return_index=True)
        indices = torch.as_tensor(rows[None], device=value.device)
        # In torch 2.11, `torch.sparse_coo_tensor` warns about its invariant checks whatever it is told.
        return torch.ops.aten.sparse_coo_tensor(
            indices, value[firsts], self.shape, dtype=value.dtype, device=value.device, is_coalesced=True
        )


@eager
def uniform_rows(
    rows: Any,
    shape: Any,
    *,
    low: float = 0,
    high: float = 1,
    dtype: Any = None,
    device: Any = None,
    out: Array = None,
    seed: int | None = None,
    generator: Any = None,
    offset: int = 0,
) -> SelectedRows:
    """The given rows of `uniform(shape, ...)`, bit for bit, at the cost of those rows alone.

    `rows` may repeat and come in any order. `out`, if given, becomes `value`.
    """
    sizes = arguments.shape_of(shape)
    if not sizes:
        raise ValueError(f"shape must have at least one axis; got {shape!r}")
    numbers = _checked_rows(rows, sizes[0])
    if out is not None:
        on_host.refuse_dtensor("out", out)
    target = targets.resolve((len(numbers), *sizes[1:]), dtype, device, out)
    if type(offset) is not int or offset:
        offset = arguments.integer("offset", offset, 0, 2**64 - math.prod(sizes))
    target.place = Place(offset, row_major(sizes), numbers)
    law = uniform_law(target.dtype, arguments.real("low", low), arguments.real("high", high))
    value = laws.draw(target, law, Operator.UNIFORM, seed, generator)
    if isinstance(value, np.ndarray):
        return SelectedRows(numbers, sizes[0], value)
    if target.backend == "cpu":
        return SelectedRows(import_torch().from_numpy(numbers), sizes[0], value)
    return SelectedRows(backends.load("host_copy").upload(numbers, value.device), sizes[0], value)


def _checked_rows(rows: Any, height: int) -> np.ndarray:
    """A contiguous int64 copy."""
    if memory := ordinary.memory_of(rows, ordinary.READ):
        _, dtype, _, address, size, strides = memory
        if dtype == "int64" and strides is None and rows.ndim == 1:
            copy = np.empty(size, np.int64)
            if backends.load("cpu.points").copying_kernel()(copy, address) < height:
                return copy
    numbers = _integers(rows)
    for extreme in (numbers.min(), numbers.max()) if len(numbers) else ():
        if not 0 <= extreme < height:
            raise ValueError(f"rows must be at least 0 and below the height, {height}; got {extreme}")
    return numbers.astype(np.int64, copy=False)


def _integers(rows: Any) -> np.ndarray:
    is_sequence = isinstance(rows, list | tuple | range)
    if is_sequence and not all(type(row) is int for row in rows):
        rows = [arguments.integer("each of rows", row) for row in rows]
    given = views.as_array(rows, "rows")
    if given.ndim != 1:
        raise ValueError(f"rows must be a one-dimensional sequence of integers; got {rows!r}")
    if not is_sequence:
        dtypes.checked(given.dtype, dtypes.INTEGERS, "the dtype of rows")
    on_host.refuse_dtensor("rows", given)
    return on_host.host_copy_of(given, "rows")
