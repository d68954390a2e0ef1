"""Short lists of places, for which NumPy takes longer to start than to work."""

import functools
from collections.abc import Callable

import numpy as np
from numba import types

from impl.backends.cpu import jit
from impl.backends.cpu.pointers import copy_bytes, load
from impl.backends.cpu.records import on_stack


@functools.cache
def setting_kernel(itemsize: int) -> Callable[[int, np.ndarray, int], None]:
    def set_points(address: int, offsets: np.ndarray, pattern: int) -> None:
        source = on_stack((pattern,))
        for offset in offsets:
            copy_bytes(address + offset, source, itemsize)

    return jit.kernel(set_points, types.void(types.int64, types.int64[::1], types.uint64), itemsize)


@functools.cache
def copying_kernel() -> Callable[[np.ndarray, int], int]:
    """Copy indices from an address, and give the largest. A negative one counts as larger than any."""

    def copy_indices(out: np.ndarray, source: int) -> np.uint64:
        largest = np.uint64(0)
        for position in range(len(out)):
            out[position] = index = load(np.int64, source, position)
            largest = max(largest, np.uint64(index))
        return largest

    return jit.kernel(copy_indices, types.uint64(types.int64[::1], types.int64))
