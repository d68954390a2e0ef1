"""Native threads that share a compiled task. They need no GIL, and stay awake between calls that come fast.

A task is a C function of four int64: the address of its arguments, that of scratch memory which is the
thread's alone, and the start and stop of the units to do. Each thread has a *seat*, which holds its state
and its own range of units; once those are done, it takes from the others'. So the caller never waits for
a helper to wake, and a repeated call finds its memory in the same core's cache.
"""

import ctypes
import functools
import os
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import register_jitable

from impl.backends.cpu import atomics, jit
from impl.backends.cpu.pointers import call, pointer
from impl.backends.cpu.records import on_stack, record_at
from impl.backends.cpu.threads import MOST_THREADS, thread_count

TASK = types.void(*[types.int64] * 4)
ARGUMENT_COUNT = 9

_SEAT_BYTES = 128  # Processors fetch cache lines in pairs.
_STATE, _WORK, _CURSOR, _END, _WAKING, _FINISHING = range(0, 48, 8)
_IDLE, _ASLEEP, _INVITED, _WORKING, _AWAITED = range(5)
_SPINS = 1 << 12
_BURST_SECONDS = 50e-6
_RECOUNT_SECONDS = 1e-3
_GRAINS_WORTH_WAKING = 32
_GRAINS_BETWEEN_SIGNALS = 1 << 10

# Python's own locks are the portable way to sleep. They are plain semaphores, and need no GIL.
_wait = types.ExternalFunction("PyThread_acquire_lock", types.intc(types.int64, types.intc))
_signal = types.ExternalFunction("PyThread_release_lock", types.void(types.int64))


class _Work(NamedTuple):
    task: int
    arguments: int
    scratch: int
    scratch_bytes: int
    grain: int
    seats: int
    threads: int


def share(task: int, arguments: tuple[int, ...], count: int, grain: int, scratch_bytes: int = 0) -> None:
    """Do `count` units of a task, in pieces that begin at multiples of `grain`.

    A grain is a microsecond or a few of work. Nothing is still running when this returns or raises.
    """
    crew, grains, threads = _crew, count // grain, 1
    if grains < 2:
        _leader()(0, task, arguments, scratch_bytes, 0, count, count, 1)
        return
    now = time.perf_counter()
    if grains >= _GRAINS_WORTH_WAKING or now - crew.last_call < _BURST_SECONDS:
        threads = crew.threads_for(grains, now)
    start, step, lead = 0, grain * threads * _GRAINS_BETWEEN_SIGNALS, _leader()
    while count - start > step:  # Ctrl-C gets through between two calls.
        lead(crew.seats, task, arguments, scratch_bytes, start, start + step, grain, threads)
        start += step
    lead(crew.seats, task, arguments, scratch_bytes, start, count, grain, threads)
    crew.last_call = time.perf_counter()


def padded(arguments: tuple[int, ...]) -> tuple[int, ...]:
    """All tasks take as many arguments, so that one compiled function serves them."""
    return arguments + (0,) * (ARGUMENT_COUNT - len(arguments))


class _Crew:
    def __init__(self) -> None:
        self.seats = 0
        self.last_call = self._counted = -np.inf
        self._hired = self._allowed = 1
        self._hiring = threading.Lock()

    def threads_for(self, grains: int, now: float) -> int:
        if now - self._counted > _RECOUNT_SECONDS:
            self._allowed, self._counted = min(thread_count(), MOST_THREADS), now
        threads = grains if grains < self._allowed else self._allowed
        return threads if threads <= self._hired else self._hire(threads)

    def _hire(self, threads: int) -> int:
        """As many as the system grants. Seats are never freed: their threads outlive the interpreter."""
        helper = _helper().address
        with self._hiring:
            if not self.seats:
                memory = _allocated("PyMem_RawCalloc", MOST_THREADS + 1, _SEAT_BYTES)
                self.seats = memory + -memory % _SEAT_BYTES
            while self._hired < threads:
                seat = self.seats + self._hired * _SEAT_BYTES
                for field in (_WAKING, _FINISHING):
                    ctypes.c_size_t.from_address(seat + field).value = _allocated("PyThread_allocate_lock")
                if _python("PyThread_start_new_thread", ctypes.c_long, helper, seat) == -1:
                    self._allowed = self._hired
                    break
                self._hired += 1
            return min(threads, self._hired)


def _python(name: str, result: Any, *arguments: int) -> int:
    prototype = ctypes.PYFUNCTYPE(result, *[ctypes.c_size_t] * len(arguments))
    return prototype((name, ctypes.pythonapi))(*arguments)


def _allocated(name: str, *arguments: int) -> int:
    if not (address := _python(name, ctypes.c_size_t, *arguments)):
        raise MemoryError("cannot allocate what a thread needs")
    return address


@register_jitable
def _field(address: int) -> Any:
    return pointer(address, np.int64)


@register_jitable
def _take_pieces(work: _Work, own: int) -> None:
    scratch = work.scratch + own * work.scratch_bytes
    for turn in range(own, own + work.threads):
        seat = work.seats + turn % work.threads * _SEAT_BYTES
        end = _field(seat + _END)[0]
        start = atomics.read(seat + _CURSOR)
        while start < end:
            # Half of what is left: long pieces are the fastest, and short ones at the end even threads out.
            stop = min(start + ((end - start) // (2 * work.grain) + 1) * work.grain, end)
            if atomics.change(seat + _CURSOR, start, stop):
                call(work.task, (work.arguments, scratch, start, stop))
            start = atomics.read(seat + _CURSOR)


@register_jitable
def _stays(seat: int, state: int) -> bool:
    """Whether a seat is still in a state after a short wait."""
    for _ in range(_SPINS):
        if atomics.read(seat + _STATE) != state:
            return False
        atomics.pause()
    return True


@register_jitable
def _work_together(work: _Work, start: int, stop: int) -> None:
    address, grains = on_stack(work), -((start - stop) // work.grain)
    for thread in range(work.threads):
        seat = work.seats + thread * _SEAT_BYTES
        _field(seat + _WORK)[0] = address
        _field(seat + _CURSOR)[0] = start + grains * thread // work.threads * work.grain
        _field(seat + _END)[0] = min(start + grains * (thread + 1) // work.threads * work.grain, stop)
    helpers = range(work.seats + _SEAT_BYTES, work.seats + work.threads * _SEAT_BYTES, _SEAT_BYTES)
    for seat in helpers:
        if atomics.swap(seat + _STATE, _INVITED) == _ASLEEP:
            _signal(_field(seat + _WAKING)[0])
    _take_pieces(work, 0)
    for seat in helpers:
        if atomics.change(seat + _STATE, _INVITED, _IDLE):
            continue
        # A helper that takes long may have lost its core, and then needs this one.
        if _stays(seat, _WORKING) and atomics.change(seat + _STATE, _WORKING, _AWAITED):
            _wait(_field(seat + _FINISHING)[0], 1)


@functools.cache
def _leader() -> Callable[..., None]:
    def lead(
        seats: int,
        task: int,
        fields: Any,
        scratch_bytes: int,
        start: int,
        stop: int,
        grain: int,
        threads: int,
    ) -> int:
        arguments, scratch_bytes = on_stack(fields), scratch_bytes + -scratch_bytes % _SEAT_BYTES
        memory = np.empty(threads * scratch_bytes + _SEAT_BYTES, np.uint8)
        scratch = types.int64(memory.ctypes.data)
        scratch += -scratch % _SEAT_BYTES
        while start < stop:
            # The first seat's state says whether another caller has the crew.
            if threads > 1 and atomics.change(seats + _STATE, _IDLE, _WORKING):
                _work_together(
                    _Work(task, arguments, scratch, scratch_bytes, grain, seats, threads), start, stop
                )
                atomics.swap(seats + _STATE, _IDLE)
                break
            end = stop if threads == 1 else min(start + _GRAINS_WORTH_WAKING * grain, stop)
            call(task, (arguments, scratch, start, end))
            start = end
        return len(memory)  # Numba frees an array after its last use.

    words = types.UniTuple(types.uint64, ARGUMENT_COUNT)
    return jit.kernel(lead, types.int64(types.int64, types.int64, words, *[types.int64] * 5))


@functools.cache
def _helper() -> Any:
    def help_for_ever(seat: int) -> None:
        waking, finishing = _field(seat + _WAKING)[0], _field(seat + _FINISHING)[0]
        _wait(waking, 1)  # New locks are open.
        _wait(finishing, 1)
        while True:
            if _stays(seat, _IDLE) and atomics.change(seat + _STATE, _IDLE, _ASLEEP):
                _wait(waking, 1)
            if atomics.change(seat + _STATE, _INVITED, _WORKING):
                work = record_at(_Work, _field(seat + _WORK)[0])
                _take_pieces(work, (seat - work.seats) // _SEAT_BYTES)
                if atomics.swap(seat + _STATE, _IDLE) == _AWAITED:
                    _signal(finishing)

    return jit.callback(help_for_ever, types.void(types.int64), None)


def _new_crew() -> None:
    global _crew
    _crew = _Crew()


_crew: _Crew
_new_crew()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_crew)
