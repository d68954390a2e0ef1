"""Writing one pattern at listed places."""

import functools
from collections.abc import Callable

import numpy as np
from numba import types

from impl.backends.cpu import jit
from impl.backends.cpu.pointers import copy_bytes
from impl.backends.cpu.records import on_stack


@functools.cache
def setting_kernel(itemsize: int) -> Callable[[int, np.ndarray, int], None]:
    def set_points(address: int, offsets: np.ndarray, pattern: int) -> None:
        source = on_stack((pattern,))
        for offset in offsets:
            copy_bytes(address + offset, source, itemsize)

    return jit.kernel(set_points, types.void(types.int64, types.int64[::1], types.uint64), itemsize)
