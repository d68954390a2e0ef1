"""The same memory as an array, as a tensor, or in another dtype."""

import ctypes
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

from impl.arrays.kinds import is_tensor
from impl.arrays.view import View
from impl.core import dtypes
from impl.core.torch_import import import_torch, loaded
from impl.core.types import Array, ArrayLike, Tensor

Same = TypeVar("Same", np.ndarray, Tensor, Array)


def as_array(x: ArrayLike, argument: str = "x") -> Array:
    """A dense tensor without its history, or else a NumPy array in this machine's byte order."""
    array = as_rounded_array(x, argument)
    if array is not x and (lost := rounded_integers(x, array)):
        raise ValueError(
            f"{argument} holds {next(iter(lost.values()))}, and no one dtype holds that and its other "
            "numbers exactly: pass an array of the dtype that you mean"
        )
    return array


def as_rounded_array(x: ArrayLike, argument: str = "x") -> Array:
    """The same, but NumPy may round a list's large integers: see `rounded_integers`."""
    if is_tensor(x):
        if x.layout is not import_torch().strided or x.is_nested:
            raise TypeError(f"{argument} must be a dense tensor; got a sparse or nested one")
        x = x.detach() if x.requires_grad else x
        return x.resolve_neg() if x.is_neg() else x
    if type(x) is not np.ndarray and isinstance(x, loaded("numpy.ma", "MaskedArray") or ()):
        raise TypeError(f"{argument} is a masked array: pass its compressed() or its filled(value)")
    array = np.asarray(x)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def rounded_integers(x: ArrayLike, array: Array) -> dict[int, int]:
    """By flat position, the integers of a sequence that lost bits when NumPy made `array` of it."""
    if not (isinstance(x, Sequence) and isinstance(array, np.ndarray) and array.dtype.char in "dD"):
        return {}
    large = np.flatnonzero(abs(array.real) >= 2**53).tolist()
    given = zip(large, np.array(x, object).flat[large] if large else (), strict=True)
    numbers = {position: each.item() if hasattr(each, "item") else each for position, each in given}
    return {
        at: number for at, number in numbers.items() if isinstance(number, int) and number != array.item(at)
    }


def copy_of(x: Same) -> Same:
    return x.copy() if isinstance(x, np.ndarray) else x.clone()


def cut(x: Array, box: Iterable[slice]) -> Array:
    """A view of a box of the leading axes. It is an array even where there are no axes."""
    return x[(*box, ...)]  # type: ignore[index, arg-type]


def reinterpret(x: Same, dtype: str) -> Same:
    """The same bytes as another dtype of the same width."""
    if isinstance(x, np.ndarray):
        return x.view(dtypes.NUMPY_DTYPES[dtype])
    return x.view(dtypes.torch_dtype(dtype))


def signed_bits(x: Same) -> Same:
    """Both libraries can index, join and compare these, whatever the dtype, without changing a bit."""
    return reinterpret(x, f"int{8 * x.itemsize}")


def tensor_of(array: np.ndarray) -> Tensor:
    """A tensor in the memory of an array that is writable and aligned, and has no negative stride."""
    torch = import_torch()
    if (name := dtypes.name_of(array.dtype)) in dtypes.ADDED_TO_NUMPY:
        return torch.from_numpy(signed_bits(array)).view(dtypes.torch_dtype(name))
    return torch.from_numpy(array)


def borrow(view: View) -> np.ndarray:
    """Host memory as an array, for as long as `view.array` lives.

    `Tensor.numpy` would fix the size of the storage for good, and FSDP could no longer free it.
    """
    if isinstance(view.array, np.ndarray):
        return view.array
    start, stop = view.span()
    memory = memoryview((ctypes.c_char * (stop - start)).from_address(start))
    return np.ndarray(view.shape, dtypes.NUMPY_DTYPES[view.dtype], memory, strides=view.strides)
