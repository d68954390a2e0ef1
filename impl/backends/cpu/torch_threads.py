"""Borrowing torch's OpenMP threads, where that is safe.

They spin for milliseconds after each operator, with its results in their caches. Between two operators,
threads of our own would fight them for the cores. But GNU OpenMP hangs in a forked child if the parent has
started its threads. So a child never borrows them, and a parent that has borrowed ends them before a fork.
"""

import ctypes
import functools
import os
import sys
from pathlib import Path
from typing import Any

from impl.interop import IMPORTING_PROCESS

_FORKED_WITHOUT_EXEC = 0x40  # Among Linux's flags of a process.
_PAUSE_SOFTLY = 1

_library: Any = None


def parallel_for(allowed_threads: int) -> int:
    """The address of torch's C function of that name, which always runs the whole team, or 0."""
    return 0 if _is_child() or sys.modules["torch"].get_num_threads() > allowed_threads else _borrow()


@functools.cache
def _borrow() -> int:
    global _library
    try:
        flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
        library = ctypes.CDLL(sys.modules["torch"]._C.__file__)
        function, _ = library.torch_parallel_for, library.omp_pause_resource_all
    except (OSError, AttributeError):  # Another system, or a torch that was built without OpenMP.
        return 0
    if flags & _FORKED_WITHOUT_EXEC:  # Before `impl` was imported.
        return 0
    _library = library
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _end_threads() -> None:
    """The next parallel operator starts new ones."""
    if _library is not None and not _is_child():
        _library.omp_pause_resource_all(_PAUSE_SOFTLY)


def _is_child() -> bool:
    return os.getpid() != IMPORTING_PROCESS


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_end_threads)
