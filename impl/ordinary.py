"""The short way to memory that needs no care: plain arrays, and plain CPU tensors that nothing is watching.

A small call spends most of its time asking torch about its tensors, so this module asks each question once.
Where it gives None, the caller takes the long way, which knows the special cases and the errors.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from impl import dtypes, pages
from impl.backends import forced_backend
from impl.interop import Array, once_torch_is_imported
from impl.layout import Memory, address_of, byte_strides_of, reach, row_major

READ, WRITE, WRITE_WITHOUT_GRAD = range(3)
TENSOR_TYPES: set[type] = set()

ENDLESS = 2**63 - 1
"""Where an array's storage ends: NumPy never takes memory away from a view."""

_DTYPES: dict[Any, tuple[str, int]] = {
    dtype: (name, dtype.itemsize) for name, dtype in dtypes.NUMPY_DTYPES.items()
}
_TORCH_DTYPES: dict[str, Any] = {}
_ndarray = np.ndarray

# torch's own, bound once it is imported.
_UNBOUND: Any = None
_is_tracing = _is_transforming = _dispatch_modes = _has_function_modes = _default_device = _UNBOUND
_is_grad_enabled = _forward_ad = _allocate = _cpu = note_writes = _UNBOUND


def storage_end(x: Any, access: int, unwatched: bool = False) -> int:
    """The address after its storage, or 0. `unwatched` says that this call has already accepted a tensor."""
    if type(x) not in TENSOR_TYPES:
        return ENDLESS if type(x) is _ndarray and (not access or x.flags.writeable) else 0
    if not unwatched and (_is_tracing() or _is_transforming() or _dispatch_modes() or forced_backend()):
        return 0
    if not x.is_cpu or x.is_neg():
        return 0
    if access and (x.is_inference() or (access == WRITE and x.requires_grad and _is_grad_enabled())):
        return 0
    try:
        storage = x.untyped_storage()
        return storage.data_ptr() + storage.nbytes()
    except RuntimeError:  # Sparse tensors have none.
        return 0


def is_followed(accepted: Array) -> bool:
    """Whether torch may want to see what is made of a tensor, for a derivative or for a mode."""
    return accepted.requires_grad or _forward_ad._current_level >= 0 or _has_function_modes()


def name_of(dtype: Any) -> str | None:
    """For a real dtype in this machine's byte order."""
    return _DTYPES[dtype][0] if dtype in _DTYPES else None


def memory_of(x: Any, access: int) -> Memory | None:
    if not (end := storage_end(x, access)) or not (known := _DTYPES.get(x.dtype)):
        return None
    dtype, itemsize = known
    if type(x) is _ndarray:
        return x, dtype, itemsize, address_of(x), x.size, None if x.flags.c_contiguous else x.strides
    if x.is_nested:
        return None
    address, size = x.data_ptr(), x.numel()
    strides, span = (None, size * itemsize) if x.is_contiguous() else _strided(x.shape, x.stride(), itemsize)
    return (x, dtype, itemsize, address, size, strides) if address + span <= end else None


@functools.lru_cache(maxsize=256)
def _strided(shape: tuple[int, ...], steps: tuple[int, ...], itemsize: int) -> tuple[tuple[int, ...], int]:
    """The strides, and the bytes from the first element to the end of the last."""
    strides = byte_strides_of(steps, itemsize)
    return strides, reach(shape, strides)[1] + itemsize


def new_array(shape: tuple[int, ...], dtype: str) -> Memory:
    array = np.empty(shape, dtypes.NUMPY_DTYPES[dtype])
    return array, dtype, array.itemsize, address_of(array), array.size, None


def new_tensor(shape: tuple[int, ...], dtype: str, device: Any) -> Memory | None:
    """A tensor on `device`, if that is the CPU. None stands for torch's default device."""
    if device is None:
        on_cpu = TENSOR_TYPES and not _has_function_modes() and _default_device() == "cpu"
    else:
        on_cpu = device == _cpu
    if not on_cpu or _is_tracing() or _is_transforming() or _dispatch_modes() or forced_backend():
        return None
    return new_like(None, shape, dtype)


def new_like(accepted: Array, shape: tuple[int, ...], dtype: str) -> Memory | None:
    """An array, or a tensor, in the library of what `memory_of` has accepted."""
    if type(accepted) is _ndarray:
        return new_array(shape, dtype)
    allocate, itemsize, size = _geometry(shape, dtype)
    if allocate is None:
        return None
    try:
        tensor = allocate()
    except RuntimeError:  # Out of memory.
        return None
    address = tensor.data_ptr()
    if size * itemsize >= pages.LARGE_BYTES:
        pages.advise_huge_pages(address, size * itemsize)
    return tensor, dtype, itemsize, address, size, None


def allocator(shape: tuple[int, ...], dtype: Any) -> Callable[[], Array]:
    """For a shape that is not empty, in the dtype's library."""
    if isinstance(dtype, np.dtype):
        return functools.partial(np.empty, shape, dtype)
    return functools.partial(_allocate, tuple(shape), row_major(shape), dtype)


@functools.lru_cache(maxsize=512)
def _geometry(shape: tuple[int, ...], dtype: str) -> tuple[Callable[[], Array] | None, int, int]:
    itemsize, size = dtypes.NUMPY_DTYPES[dtype].itemsize, math.prod(shape)
    return allocator(shape, _TORCH_DTYPES[dtype]) if size else None, itemsize, size


def _meet(torch: Any) -> None:
    """With a torch that lacks one of these private names, every tensor takes the long way."""
    global _is_tracing, _is_transforming, _dispatch_modes, _has_function_modes, _default_device
    global _is_grad_enabled, _forward_ad, _allocate, _cpu, note_writes
    try:
        core = torch._C
        _is_tracing, _is_transforming = core._is_tracing, core._are_functorch_transforms_active
        _dispatch_modes = core._len_torch_dispatch_stack
        _has_function_modes = core._is_torch_function_mode_enabled
        _default_device, note_writes = core._get_default_device, core._increment_version
        _allocate = core._dynamo.guards._empty_strided_cpu  # What `torch.compile`'s own output calls.
        _forward_ad, _ = torch.autograd.forward_ad, torch.autograd.forward_ad._current_level
    except AttributeError:
        return
    _TORCH_DTYPES.update({name: getattr(torch, name) for name in dtypes.REALS})
    _DTYPES.update({dtype: (name, dtype.itemsize) for name, dtype in _TORCH_DTYPES.items()})
    _is_grad_enabled, _cpu = torch.is_grad_enabled, torch.device("cpu")
    TENSOR_TYPES.update((torch.Tensor, torch.nn.Parameter))


once_torch_is_imported(_meet)
