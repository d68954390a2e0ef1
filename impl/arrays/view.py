"""The one description of an array or a tensor that operators and backends work from."""

import functools
from typing import Literal, NamedTuple, TypeAlias, cast

import numpy as np

from impl.arrays.kinds import is_dtensor, is_meta_or_fake, kind_of
from impl.core import dtypes
from impl.core.layout import Span, byte_strides_of, row_major
from impl.core.torch_compat import refuse_tracing
from impl.core.types import Array, Sizes, Tensor, TorchDType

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
        if self.strides is None:
            return Span(self.address, self.address + self.size * self.itemsize)
        return Span.of(self.address, self.shape, self.strides, self.itemsize)

    def may_overlap(self, other: "View") -> bool:
        return self.span().meets(other.span()) and self.location == other.location


def describe(x: Array, argument: str = "x") -> View:
    """`x` must be dense. If it has an address, all its elements are there to be read."""
    dtype, itemsize = _name_and_itemsize(x.dtype)
    shape, address = x.shape, 0
    if isinstance(x, np.ndarray):
        size, address, location = x.size, x.ctypes.data, "host"
        strides = None if x.flags.c_contiguous else x.strides
    else:
        refuse_tracing()
        size = x.numel()
        strides, used = (
            (None, size * itemsize) if x.is_contiguous() else _strided(shape, x.stride(), itemsize)
        )
        if kind_of(x.__class__) == "tensor" and ((is_cpu := x.is_cpu) or x.is_cuda):
            address, location, storage = x.data_ptr(), "host" if is_cpu else "cuda", x.untyped_storage()
            # FSDP and offloading free a tensor's storage and keep its shape.
            if size and address + used > storage.data_ptr() + storage.nbytes():
                raise ValueError(
                    f"{argument} has shape {tuple(shape)} but its storage holds {storage.nbytes()} bytes"
                )
        else:
            location = "nowhere" if is_meta_or_fake(x) else "opaque"
    # A third of the time that `View(...)` takes.
    return tuple.__new__(View, (x, dtype, itemsize, shape, size, strides, address, location))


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


@functools.lru_cache(maxsize=256)
def _strided(shape: Sizes, steps: Sizes, itemsize: int) -> tuple[Sizes, int]:
    """A tensor's strides in bytes, and the bytes from its first element to the end of its last."""
    strides = byte_strides_of(steps, itemsize)
    return strides, Span.of(0, shape, strides, itemsize).stop


@functools.lru_cache(maxsize=256)
def _name_and_itemsize(dtype: np.dtype | TorchDType) -> tuple[str, int]:
    return dtypes.name_of(dtype), dtype.itemsize
