"""Which threads share a compiled task: torch's, or native ones of our own that need no GIL.

A task is a C function of four int64: the address of its arguments, that of scratch memory which is the
thread's alone, and the start and stop of the units to do.
"""

import ctypes
import functools
import math
import os
import threading
import time
from typing import Any

from numba import types

from impl.backends.cpu import seats, torch_threads
from impl.backends.cpu.records import Record
from impl.backends.cpu.seats import ARGUMENT_COUNT, SEAT_BYTES, leader
from impl.backends.cpu.threads import MOST_THREADS, thread_count

TASK = types.void(*[types.int64] * 4)

_BURST_SECONDS = 50e-6  # Helpers stay awake for about as long.
_RECOUNT_SECONDS = 1e-3
_STALL_SECONDS, _SLOW_GRAIN_SECONDS = 1e-3, 10e-6
_STALLS_APART_SECONDS, _ABSTENTION_SECONDS = 0.01, 0.1
_GRAINS_WORTH_WAKING = 32
_PIECES_BETWEEN_SIGNALS = 32
_MAIN_THREAD = threading.main_thread().ident


def share(
    task: int,
    arguments: tuple[int, ...],
    count: int,
    grain: int,
    scratch_bytes: int = 0,
    weight: int = 1,
    for_tensor: bool = False,
) -> None:
    """Do `count` units of a task, in pieces that begin at multiples of `grain`.

    A grain is a few microseconds of work, or `weight` times that. Nothing runs on once this has ended.
    """
    grains = count // grain
    if grains < 2:
        leader()(task, arguments, scratch_bytes, 0, count, grain, 1, 1, 0, 0)
        return
    crew, now = _crew, time.perf_counter()
    threads, own_seats, lender = crew.choose(grains, weight, for_tensor, now)
    most = _GRAINS_WORTH_WAKING // weight or 1  # In one piece.
    start, step, lead = 0, grain * most * threads * _PIECES_BETWEEN_SIGNALS, leader()
    while count - start > step:  # Ctrl-C gets through between two calls.
        lead(task, arguments, scratch_bytes, start, start + step, grain, most, threads, own_seats, lender)
        start += step
    lead(task, arguments, scratch_bytes, start, count, grain, most, threads, own_seats, lender)
    crew.last_call = end = time.perf_counter()
    if lender and end - now > _STALL_SECONDS + grains * weight * _SLOW_GRAIN_SECONDS:
        crew.note_stall(now, end)


def padded(arguments: tuple[int, ...]) -> tuple[int, ...]:
    """All tasks take as many arguments, so that one compiled function serves them."""
    return arguments + (0,) * (ARGUMENT_COUNT - len(arguments))


@functools.cache
def _lender(parallel_for: int) -> Record:
    return Record([parallel_for, seats.guest().address])


class _Crew:
    def __init__(self) -> None:
        self._seats, self.hired, self._allowed = 0, 1, 1
        self.last_call = self._last_stall = self.borrows_after = self.counted_until = -math.inf
        self._lender: int | None = None
        self._hiring = threading.Lock()

    def choose(self, grains: int, weight: int, for_tensor: bool, now: float) -> tuple[int, int, int]:
        """How many threads, and the address of either our helpers' seats or the lender of torch's."""
        if now > self.counted_until:
            self._allowed, self.counted_until = min(thread_count(), MOST_THREADS), now + _RECOUNT_SECONDS
            self._lender = None
        threads = grains if grains < self._allowed else self._allowed
        # Each thread that borrowed would start a team of its own.
        if for_tensor and threads > 1 and now > self.borrows_after and threading.get_ident() == _MAIN_THREAD:
            if (lender := self._lender) is None:
                parallel_for = torch_threads.parallel_for(self._allowed)
                lender = self._lender = parallel_for and _lender(parallel_for).address
            if lender:
                return threads, 0, lender
        if grains * weight < _GRAINS_WORTH_WAKING and now - self.last_call > _BURST_SECONDS:
            return 1, 0, 0
        return threads if threads <= self.hired else self._hire(threads), self._seats, 0

    def note_stall(self, start: float, end: float) -> None:
        """torch's threads wait for each other, which takes a time slice where other work has their cores."""
        if start - self._last_stall < _STALLS_APART_SECONDS:
            self.borrows_after = end + _ABSTENTION_SECONDS
        self._last_stall = end

    def _hire(self, threads: int) -> int:
        """As many as the system grants. Seats are never freed: their threads outlive the interpreter."""
        helper = seats.helper().address
        with self._hiring:
            if not self._seats:
                memory = _allocated("PyMem_RawCalloc", MOST_THREADS + 1, SEAT_BYTES)
                self._seats = memory + -memory % SEAT_BYTES
            while self.hired < threads:
                seat = self._seats + self.hired * SEAT_BYTES
                locks = [ctypes.c_size_t.from_address(seat + field) for field in seats.LOCKS]
                for lock in locks:
                    lock.value = lock.value or _allocated("PyThread_allocate_lock")
                # Counted first: after an interrupt, a seat may lack its thread but never has two.
                self.hired += 1
                if _python("PyThread_start_new_thread", ctypes.c_long, helper, seat) == -1:
                    self.hired -= 1
                    break
            return min(threads, self.hired)


def _python(name: str, result: Any, *arguments: int) -> int:
    prototype = ctypes.PYFUNCTYPE(result, *[ctypes.c_size_t] * len(arguments))
    return prototype((name, ctypes.pythonapi))(*arguments)


def _allocated(name: str, *arguments: int) -> int:
    if not (address := _python(name, ctypes.c_size_t, *arguments)):
        raise MemoryError("cannot allocate what a thread needs")
    return address


def _new_crew() -> None:
    global _crew
    _crew = _Crew()


_crew: _Crew
_new_crew()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_crew)
