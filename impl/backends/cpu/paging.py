"""Fresh weights have no pages yet, and faulting them in one by one takes longer than filling them."""

import ctypes
import functools
import mmap
import sys
from typing import Any

import numpy as np

from impl.backends.cpu import crew, jit
from impl.backends.cpu.pointers import call, pointer
from impl.layout import View
from impl.pages import libc

_POPULATE_WRITE = 23  # Linux 5.14 and later. An older kernel refuses it, and the fill faults as usual.
_GRAIN_BYTES, _GRAIN_WEIGHT = 1 << 19, 32


def map_pages(view: View) -> None:
    """Have Linux map the pages of contiguous host memory in bulk, unless they are there already."""
    if sys.platform != "linux" or view.strides is not None:
        return
    page = mmap.PAGESIZE
    first, last = (address // page for address in view.extent())
    resident = ctypes.c_ubyte()
    libc().mincore(ctypes.c_void_p((first + last) // 2 * page), ctypes.c_size_t(page), ctypes.byref(resident))
    if not resident.value & 1:
        arguments = crew.padded((ctypes.cast(libc().madvise, ctypes.c_void_p).value or 0, first, page))
        grain, for_tensor = max(_GRAIN_BYTES // page, 1), not isinstance(view.array, np.ndarray)
        crew.share(_task().address, arguments, last - first, grain, 0, _GRAIN_WEIGHT, for_tensor)


@functools.cache
def _task() -> Any:
    def populate(arguments: int, _: int, start: int, stop: int) -> None:
        fields = pointer(arguments, np.int64)
        advise, first, page = fields[0], fields[1], fields[2]
        call(advise, ((first + start) * page, (stop - start) * page, _POPULATE_WRITE))

    return jit.callback(populate, crew.TASK, None)
