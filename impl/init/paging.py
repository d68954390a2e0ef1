"""Fresh weights have no pages yet, and faulting them in one by one takes longer than filling them."""

import ctypes
import mmap
import sys

from impl.allocation import libc
from impl.layout import View

LARGE = 1 << 20
_POPULATE_WRITE = 23  # Linux 5.14 and later. An older kernel refuses it, and the fill faults as usual.


def map_pages(view: View) -> None:
    """Have Linux map the pages of contiguous host memory in bulk, unless they are there already."""
    if sys.platform != "linux" or view.strides is not None:
        return
    from impl.backends.cpu.threads import share

    first, last = (address // mmap.PAGESIZE for address in view.extent())

    def populate(_: int, start: int, stop: int) -> None:
        libc().madvise(*_span(first + start, stop - start), _POPULATE_WRITE)

    resident = ctypes.c_ubyte()
    libc().mincore(*_span((first + last) // 2, 1), ctypes.byref(resident))
    if not resident.value & 1:
        share(populate, last - first, max(LARGE // 2 // mmap.PAGESIZE, 1))


def _span(page: int, count: int) -> tuple[ctypes.c_void_p, ctypes.c_size_t]:
    return ctypes.c_void_p(page * mmap.PAGESIZE), ctypes.c_size_t(count * mmap.PAGESIZE)
