"""The one description of an array or a tensor that operators and backends work from."""

from typing import Literal, NamedTuple, TypeAlias, cast

import numpy as np

from impl.arrays.kinds import intercepts_operators, is_dtensor, is_meta_or_fake
from impl.core import dtypes
from impl.core.layout import Span, byte_strides_of, reach, row_major
from impl.core.torch_compat import refuse_tracing
from impl.core.types import Array, Sizes, Tensor

Location: TypeAlias = Literal["host", "cuda", "opaque", "nowhere"]
"""Kernels reach "host" and "cuda" memory, and only torch reaches "opaque". Meta tensors are "nowhere"."""


class View(NamedTuple):
    array: Array
    dtype: str
    itemsize: int
    shape: Sizes
    size: int
    strides: Sizes | None
    """In bytes, or None if it is contiguous."""
    address: int
    """0 where no kernel can reach it."""
    location: Location

    @property
    def tensor(self) -> Tensor:
        """`array`, for code that is given only tensors."""
        return cast(Tensor, self.array)

    def byte_strides(self) -> Sizes:
        return self.strides or row_major(self.shape, self.itemsize)

    def span(self) -> Span:
        return Span.of(self.address, self.shape, self.byte_strides(), self.itemsize)

    def may_overlap(self, other: "View") -> bool:
        return self.location == other.location and self.span().meets(other.span())


def describe(x: Array, argument: str = "x") -> View:
    """`x` must be dense. If it has an address, all its elements are there to be read."""
    itemsize, shape, address = x.itemsize, x.shape, 0
    if isinstance(x, np.ndarray):
        size, address, location = x.size, x.ctypes.data, "host"
        strides = None if x.flags.c_contiguous else x.strides
    else:
        refuse_tracing()
        size, location = x.numel(), _location_of(x)
        strides = None if x.is_contiguous() else byte_strides_of(x.stride(), itemsize)
        if size and location in ("host", "cuda"):
            # FSDP and offloading free a tensor's storage and keep its shape.
            address, storage = x.data_ptr(), x.untyped_storage()
            used = size * itemsize if strides is None else reach(shape, strides)[1] + itemsize
            if address + used > storage.data_ptr() + storage.nbytes():
                raise ValueError(
                    f"{argument} has shape {tuple(shape)} but its storage holds {storage.nbytes()} bytes"
                )
    # A third of the time that `View(...)` takes.
    return tuple.__new__(
        View, (x, dtypes.name_of(x.dtype), itemsize, shape, size, strides, address, location)
    )


def readable(x: Array, argument: str = "x") -> View:
    """As `describe`, once it is known that this process holds every element."""
    view = describe(x, argument)
    if view.location == "nowhere":
        raise ValueError(f"{argument} has no values: it is a meta tensor of shape {tuple(x.shape)}")
    if is_dtensor(x):
        raise TypeError(
            f"{argument} is a DTensor: pass {argument}.full_tensor(), on every rank, or {argument}.to_local()"
        )
    return view


def _location_of(tensor: Tensor) -> Location:
    if not intercepts_operators(tensor):
        if tensor.is_cpu:
            return "host"
        if tensor.is_cuda:
            return "cuda"
    return "nowhere" if is_meta_or_fake(tensor) else "opaque"
