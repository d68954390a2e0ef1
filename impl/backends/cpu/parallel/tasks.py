"""A *task* is a compiled body for `parallel_for`: a C function of a start, a stop and an address of int64."""

import ctypes
import functools
import struct
from collections.abc import Callable, Hashable, Sequence
from typing import TypeAlias

from llvmlite import binding
from numba import types
from numba.extending import register_jitable

from impl.backends.cpu.codegen import jit
from impl.backends.cpu.parallel import parallel_for

Task: TypeAlias = Callable[[int, int, bytes], None]

_PROTOTYPE = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_char_p)
_CACHE_LINE = 64

_failed_allocations: list[None] = []
_note_failure = ctypes.CFUNCTYPE(None)(lambda: _failed_allocations.append(None))
binding.add_symbol("impl_note_failure", ctypes.cast(_note_failure, ctypes.c_void_p).value)
_report_failure = types.ExternalFunction("impl_note_failure", types.void())
_malloc = types.ExternalFunction("malloc", types.int64(types.int64))
free = types.ExternalFunction("free", types.void(types.int64))


def compile_task(function: Callable[[int, int, int], None], variant: Hashable = None) -> Task:
    compiled = jit.c_function(function, 3, variant)
    task = _PROTOTYPE(compiled.address)
    task.compiled = compiled  # type: ignore[attr-defined]  # Numba unloads it otherwise.
    return task


def run_task(task: Task, arguments: Sequence[int], count: int, grain: int, for_tensor: bool) -> None:
    """`arguments` are unsigned. Keep alive whatever they point to."""
    failures = len(_failed_allocations)
    parallel_for(task, count, grain, (_packer(len(arguments))(*arguments),), for_tensor)
    if len(_failed_allocations) > failures:
        raise MemoryError("cannot allocate a kernel's scratch memory")


@register_jitable
def allocate(size: int) -> tuple[int, int]:
    """What to `free`, and scratch memory on a cache line. A task cannot raise: given 0, it must return."""
    memory = _malloc(size + _CACHE_LINE)
    if not memory:
        _report_failure()
    return memory, memory + -memory % _CACHE_LINE


@functools.cache
def _packer(count: int) -> Callable[..., bytes]:
    return struct.Struct(f"{count}Q").pack
