"""Advice to the operating system on new memory."""

import ctypes
import functools
import mmap

LARGE_BYTES = 1 << 22
WORTH_MAPPING_BYTES = 1 << 20
"""From this size on, an initializer maps the pages of a fresh weight in bulk."""


def advise_huge_pages(address: int, size: int) -> None:
    """As NumPy does from `LARGE_BYTES` on. Faulting in small pages takes longer than filling them."""
    if hasattr(mmap, "MADV_HUGEPAGE"):
        start = address + -address % mmap.PAGESIZE
        libc().madvise(start, address + size - start, mmap.MADV_HUGEPAGE)


@functools.cache
def libc() -> ctypes.CDLL:
    library = ctypes.CDLL(None)
    library.madvise.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    return library
