"""How threads share a task, in compiled code.

Each thread has a *seat*, which holds its state and its own range of units. Once those are done, it takes from
the others'. So the caller never waits for a helper to wake, and a repeated call finds its memory in the same
core's cache.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import register_jitable

from impl.backends.cpu import atomics, jit
from impl.backends.cpu.pointers import call, pointer
from impl.backends.cpu.records import on_stack, record_at

ARGUMENT_COUNT = 9
SEAT_BYTES = 128  # Processors fetch cache lines in pairs.
_STATE, _WORK, _CURSOR, _END, _WAKING, _FINISHING = range(0, 48, 8)
LOCKS = (_WAKING, _FINISHING)

_IDLE, _ASLEEP, _INVITED, _WORKING, _AWAITED = range(5)
_SPINS = 1 << 12

# Python's own locks are the portable way to sleep. They are plain semaphores, and need no GIL.
_wait = types.ExternalFunction("PyThread_acquire_lock", types.intc(types.int64, types.intc))
_signal = types.ExternalFunction("PyThread_release_lock", types.void(types.int64))


class _Work(NamedTuple):
    task: int
    arguments: int
    scratch: int
    scratch_bytes: int
    grain: int
    most_grains: int
    seats: int
    threads: int


@register_jitable
def _field(address: int) -> Any:
    return pointer(address, np.int64)


@register_jitable
def _take_pieces(work: _Work, own: int) -> None:
    scratch = work.scratch + own * work.scratch_bytes
    for turn in range(own, own + work.threads):
        seat = work.seats + turn % work.threads * SEAT_BYTES
        end = _field(seat + _END)[0]
        start = atomics.read(seat + _CURSOR)
        while start < end:
            # Long pieces are the fastest, but no other thread can take over from one that is held up.
            grains = min((end - start) // (2 * work.grain) + 1, work.most_grains)
            stop = min(start + grains * work.grain, end)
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
def _deal(work: _Work, start: int, stop: int) -> None:
    grains = -((start - stop) // work.grain)
    for thread in range(work.threads):
        seat = work.seats + thread * SEAT_BYTES
        _field(seat + _CURSOR)[0] = start + grains * thread // work.threads * work.grain
        _field(seat + _END)[0] = min(start + grains * (thread + 1) // work.threads * work.grain, stop)


@register_jitable
def _work_with_helpers(work: _Work) -> None:
    address = on_stack(work)
    helpers = range(work.seats + SEAT_BYTES, work.seats + work.threads * SEAT_BYTES, SEAT_BYTES)
    for seat in helpers:
        _field(seat + _WORK)[0] = address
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
def leader() -> Callable[..., None]:
    """`seats` are those of our own helpers. Without them, `lender` has a `parallel_for` and the `guest`."""

    def lead(
        task: int,
        fields: Any,
        scratch_bytes: int,
        start: int,
        stop: int,
        grain: int,
        most_grains: int,
        threads: int,
        seats: int,
        lender: int,
    ) -> int:
        arguments, scratch_bytes = on_stack(fields), scratch_bytes + -scratch_bytes % SEAT_BYTES
        memory = np.empty(threads * (scratch_bytes + SEAT_BYTES) + SEAT_BYTES, np.uint8)
        scratch = types.int64(memory.ctypes.data)
        scratch += -scratch % SEAT_BYTES
        seats = seats or scratch + threads * scratch_bytes
        work = _Work(task, arguments, scratch, scratch_bytes, grain, most_grains, seats, threads)
        if threads == 1:
            call(task, (arguments, scratch, start, stop))
        elif lender:
            _deal(work, start, stop)
            call(_field(lender)[0], (0, threads, 1, _field(lender)[1], on_stack(work)))
        else:
            # The first seat's state says whether another caller has the helpers.
            while start < stop and not atomics.change(seats + _STATE, _IDLE, _WORKING):
                end = min(start + most_grains * grain, stop)
                call(task, (arguments, scratch, start, end))
                start = end
            if start < stop:
                _deal(work, start, stop)
                _work_with_helpers(work)
                atomics.swap(seats + _STATE, _IDLE)
        return len(memory)  # Numba frees an array after its last use.

    words = types.UniTuple(types.uint64, ARGUMENT_COUNT)
    return jit.kernel(lead, types.int64(types.int64, words, *[types.int64] * 8))


@functools.cache
def helper() -> Any:
    def help_for_ever(seat: int) -> None:
        waking, finishing = _field(seat + _WAKING)[0], _field(seat + _FINISHING)[0]
        _wait(waking, 1)  # New locks are open.
        _wait(finishing, 1)
        while True:
            if _stays(seat, _IDLE) and atomics.change(seat + _STATE, _IDLE, _ASLEEP):
                _wait(waking, 1)
            if atomics.change(seat + _STATE, _INVITED, _WORKING):
                work = record_at(_Work, _field(seat + _WORK)[0])
                _take_pieces(work, (seat - work.seats) // SEAT_BYTES)
                if atomics.swap(seat + _STATE, _IDLE) == _AWAITED:
                    _signal(finishing)

    return jit.callback(help_for_ever, types.void(types.int64), None)


@functools.cache
def guest() -> Any:
    """What a borrowed thread runs. It is given a range of seats."""

    def take_seats(first: int, last: int, work: int) -> None:
        for own in range(first, last):
            _take_pieces(record_at(_Work, work), own)

    return jit.callback(take_seats, types.void(*[types.int64] * 3), None)
