"""New arrays and tensors."""

import ctypes
import functools
import mmap
from collections.abc import Callable, Sequence

import numpy as np

from impl.arrays.kinds import is_plain_tensor
from impl.core import dtypes
from impl.core.torch_import import import_torch
from impl.core.types import Array, DeviceLike, Sizes, Tensor, TorchDevice

_HUGE_PAGES_FROM = 1 << 22


def empty_array(shape: Sizes, dtype: str) -> np.ndarray:
    return np.empty(shape, dtypes.NUMPY_DTYPES[dtype])


def empty_tensor(shape: Sizes, dtype: str, device: DeviceLike | None) -> Tensor:
    torch = import_torch()
    try:
        tensor = torch.empty(size=shape, dtype=dtypes.torch_dtype(dtype), device=device)
    except AssertionError as error:  # How torch says that it was built without the device.
        raise ValueError(f"device={str(device)!r} is not available: {error}") from None
    except RuntimeError as error:
        if "allocate memory" in str(error) or "overflow" in str(error):
            raise MemoryError(f"cannot allocate a {dtype} tensor of shape {shape}") from error
        raise
    if tensor.nbytes >= _HUGE_PAGES_FROM and tensor.is_cpu and is_plain_tensor(tensor):
        _advise_huge_pages(tensor.data_ptr(), tensor.nbytes)
    return tensor


def empty_like(like: Array, shape: Sizes, dtype: str, order: Sequence[int] | None = None) -> Array:
    """In the library and on the device of `like`. `order` lists the axes from the widest stride down."""
    if order is not None and list(order) != sorted(order):
        stored, axes = (
            empty_like(like, tuple(shape[axis] for axis in order), dtype),
            np.argsort(order).tolist(),
        )
        return stored.transpose(axes) if isinstance(stored, np.ndarray) else stored.permute(axes)
    return (
        empty_array(shape, dtype) if isinstance(like, np.ndarray) else empty_tensor(shape, dtype, like.device)
    )


def checked_device(device: DeviceLike) -> TorchDevice:
    try:
        return _device(device)
    except (RuntimeError, TypeError) as error:
        raise ValueError(f"device must name a torch device; got {device!r}") from error


@functools.lru_cache(maxsize=64, typed=True)
def _device(device: DeviceLike) -> TorchDevice:
    return import_torch().device(device)


def _advise_huge_pages(address: int, size: int) -> None:
    """As NumPy does for its arrays. Faulting in small pages takes longer than filling them."""
    if hasattr(mmap, "MADV_HUGEPAGE"):
        start = address + -address % mmap.PAGESIZE
        _madvise()(start, address + size - start, mmap.MADV_HUGEPAGE)


@functools.cache
def _madvise() -> Callable[[int, int, int], int]:
    prototype = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
    return prototype(("madvise", ctypes.CDLL(None)))
