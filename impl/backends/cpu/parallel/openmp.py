"""Running on torch's OpenMP threads, where that is safe.

They spin for milliseconds after each operator, with its results in their caches, so between two operators
a pool would fight them for the cores. But GNU OpenMP hangs in a forked child if the parent has started its
threads. So a child never uses them, and a parent that has ends them for the moment of a fork.
"""

import ctypes
import functools
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from impl.backends.cpu.parallel.pool import core_count
from impl.core.forks import IMPORTING_PROCESS, on_fork
from impl.core.torch_compat import private
from impl.core.torch_import import import_torch

_FORKED_WITHOUT_EXEC = 0x40  # Among Linux's flags of a process.
_PAUSE_SOFTLY = 1
_FloatingPointState = ctypes.c_char * 256  # Room for any system's `fenv_t`.
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p)

_library: ctypes.CDLL | None = None
"""torch's, once its threads have been used."""
_team_size = 1
"""When they were last used. They outlive `torch.set_num_threads(1)`."""
_saved_states: list[ctypes.Array[ctypes.c_char]] = []


def is_usable() -> bool:
    return (
        _owns_the_team()
        and 1 < import_torch().get_num_threads() <= core_count()  # The whole team always runs.
        and sys.float_info.min / 2 > 0  # Threads that we started would go on flushing subnormals for good.
        and _load()
    )


def run(body: Callable[..., object], start: int, stop: int, grain: int, *arguments: object) -> None:
    """Give each thread an equal part of the range, of at least `grain`."""
    global _team_size
    assert _library is not None
    _team_size = import_torch().get_num_threads()
    _library.torch_parallel_for(start, stop, grain, body, *arguments)


def _owns_the_team() -> bool:
    """Any other thread would start a team of its own."""
    return threading.get_ident() == threading.main_thread().ident and os.getpid() == IMPORTING_PROCESS


@functools.cache
def _load() -> bool:
    global _library
    try:
        flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
        library = ctypes.CDLL(private("_C").__file__)
        library.torch_parallel_for.argtypes = [ctypes.c_int64] * 3 + [ctypes.c_void_p] * 2
        library.omp_pause_resource_all.argtypes = [ctypes.c_int]
    except (OSError, AttributeError):  # Another system, or a torch that was built without OpenMP.
        return False
    if not flags & _FORKED_WITHOUT_EXEC:  # Else it was forked before `impl` was imported.
        _library = library
    return _library is not None


def _end_threads() -> None:
    if _library is not None and _owns_the_team():
        _saved_states[:] = [
            _FloatingPointState() for _ in range(max(import_torch().get_num_threads(), _team_size))
        ]
        _on_each_thread(_library, _library.fegetenv)
        _library.omp_pause_resource_all(_PAUSE_SOFTLY)


def _restart_threads() -> None:
    """New threads would take the main one's flush-to-zero setting, and so change torch's results."""
    if _library is not None and _saved_states and _owns_the_team():
        _on_each_thread(_library, _library.fesetenv)
        _saved_states.clear()


def _on_each_thread(library: ctypes.CDLL, action: Callable[[object], object]) -> None:
    """Call it with that thread's entry of `_saved_states`."""
    callback = _Callback(lambda thread, _stop, _context: action(_saved_states[thread]))
    setting = library.omp_get_max_threads()
    library.omp_set_num_threads(len(_saved_states))
    try:
        library.torch_parallel_for(0, len(_saved_states), 1, callback, None)
    finally:
        library.omp_set_num_threads(setting)


on_fork(before=_end_threads, after_in_parent=_restart_threads)
