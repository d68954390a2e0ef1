"""Copies between the host and a device."""

import numpy as np

from impl.arrays.allocation import empty_tensor
from impl.arrays.convert import tensor_of
from impl.arrays.view import View, describe
from impl.core.torch_import import import_torch
from impl.core.types import Array, Tensor, TorchDevice

_MOST_PINNED_BYTES = 1 << 22


def upload(host: np.ndarray, device: TorchDevice) -> Tensor:
    """On the CPU, the result is in the array's memory."""
    staged, is_pinned = _staged(host, device)
    return staged.to(device, non_blocking=is_pinned)


def store(destination: Array, patterns: np.ndarray) -> None:
    """Copy host patterns, given as integers of the destination's width, into an array or a tensor."""
    if isinstance(destination, np.ndarray):
        destination.view(patterns.dtype)[...] = patterns
    else:
        staged, is_pinned = _staged(patterns, destination.device)
        destination.detach().copy_(staged.view(destination.dtype), non_blocking=is_pinned)


def download(view: View) -> View:
    """A contiguous copy in host memory, in the same library."""
    if isinstance(view.array, np.ndarray):
        return describe(view.array.copy())
    return describe(empty_tensor(view.shape, view.dtype, "cpu").copy_(view.array))


def _staged(host: np.ndarray, device: TorchDevice) -> tuple[Tensor, bool]:
    """A copy need not wait for a card if it comes from pinned memory, which torch keeps until it has ended.

    Pinned memory is never given back to the system, so a large copy waits.
    """
    if device.type != "cuda":
        return tensor_of(host), False
    if import_torch().cuda.is_current_stream_capturing():
        raise RuntimeError(
            "this call copies from the host, which a CUDA graph cannot replay safely; "
            "a seeded normal or truncated normal can be captured once it has run outside the graph"
        )
    return (
        (tensor_of(host).pin_memory(), True)
        if host.nbytes <= _MOST_PINNED_BYTES
        else (tensor_of(host), False)
    )
