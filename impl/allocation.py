"""New arrays and tensors."""

import functools
from typing import Any

import numpy as np

from impl import dtypes, ordinary, pages
from impl.interop import Array, import_torch
from impl.layout import ARRAY


def empty_like(like: Array, shape: tuple[int, ...], dtype: str) -> Array:
    """An uninitialised, contiguous result in the library and on the device of `like`."""
    if isinstance(like, np.ndarray):
        return np.empty(shape, dtypes.NUMPY_DTYPES[dtype])
    return empty_tensor(shape, dtype, like.device)


def empty_tensor(shape: tuple[int, ...], dtype: str, device: Any) -> Array:
    torch = import_torch()
    if dtype in dtypes.NUMPY_DTYPES and (memory := ordinary.new_tensor(shape, dtype, device)):
        return memory[ARRAY]
    try:
        tensor = torch.empty(size=shape, dtype=getattr(torch, dtype), device=device)
    except AssertionError as error:  # How torch says that it was built without the device.
        raise ValueError(f"device={str(device)!r} is not available: {error}") from None
    except RuntimeError as error:
        if "allocate memory" in str(error) or "overflow" in str(error):
            raise MemoryError(f"cannot allocate a {dtype} tensor of shape {shape}") from error
        raise
    if tensor.nbytes >= pages.LARGE_BYTES and tensor.is_cpu and type(tensor) is torch.Tensor:
        pages.advise_huge_pages(tensor.data_ptr(), tensor.nbytes)
    return tensor


def checked_device(device: Any) -> Any:
    try:
        return _device(device)
    except (RuntimeError, TypeError) as error:
        raise ValueError(f"device must name a torch device; got {device!r}") from error


@functools.lru_cache(maxsize=64, typed=True)
def _device(device: Any) -> Any:
    return import_torch().device(device)
