"""Many elements of one or two bytes: a histogram, then a table look-up.

Threads share the int64 tables, which they seldom touch, and each keeps one small table by pattern.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import register_jitable

from impl import dtypes
from impl.backends.cpu import jit
from impl.backends.cpu.grouping.elements import (
    BLOCK,
    INT,
    INTS,
    ORDERS,
    array_of,
    atomically,
    is_constant,
    key_of,
    load,
    matches,
    popcount,
)
from impl.backends.cpu.grouping.gathering import BUFFER_BYTES, GRAIN, each_stretch
from impl.backends.cpu.threads import thread_count
from impl.distinct.request import Found, Request
from impl.layout import View

_THREAD_BYTES = 1 << 21
"""What all threads may hold between them. It limits their number to about what memory can feed."""

_NEVER = np.iinfo(np.int64).max
_PATTERN_BITS = 16
_CREDIT = 1 << 16
_UNSIGNED: dict[int, Any] = {1: np.uint8, 2: np.uint16}
_SMALL = types.uint16[::1]


class Tally:
    """Give it every piece in ascending order with `add`, call `finish`, and then `look_up` any piece."""

    def __init__(self, request: Request) -> None:
        self._request, self._order = request, ORDERS[request.dtype]
        self._itemsize = dtypes.NUMPY_DTYPES[request.dtype].itemsize
        self._size = 1 << 8 * self._itemsize
        self._sightings = np.full(self._size, _NEVER)  # By slot: the first position, above its pattern.
        self._totals = np.zeros(self._size * request.counts, np.int64)
        self._own: dict[int, np.ndarray] = {}

    def add(self, view: View, origin: int = 0) -> None:
        counting = self._request.counts
        kernel = (_counting_kernel if counting else _marking_kernel)(self._itemsize)
        own_dtype = np.dtype(np.uint16 if counting else np.uint8)

        def scan(thread: int, address: int, position: int, count: int) -> None:
            if thread not in self._own:
                self._own[thread] = np.zeros(self._size, own_dtype)
            own = self._own[thread]
            kernel(address, count, origin + position, self._order, own, self._sightings, self._totals)

        each_stretch(view, scan, _threads(view, self._size * own_dtype.itemsize))

    def finish(self) -> Found:
        """All but the inverse."""
        request, slot_of = self._request, _slots(self._request.dtype)
        while self._own:
            own = self._own.popitem()[1]
            if request.counts:
                _refunding_kernel()(own, slot_of, self._totals)
        slots = np.flatnonzero(self._sightings != _NEVER)
        has_nan = 0 < self._order < int(slots[-1]) - self._size // 2
        if not request.sorted:
            slots = slots[self._sightings[slots].argsort()]
        sightings = self._sightings[slots]
        if request.inverse:
            ranks = np.zeros(self._size, np.uint16)
            ranks[slots] = np.arange(len(slots), dtype=np.uint16)
            self._ranks = ranks[slot_of]
        return Found(
            sightings.astype(_UNSIGNED[self._itemsize]).view(dtypes.NUMPY_DTYPES[request.dtype]),
            (sightings >> _PATTERN_BITS).astype(request.index_dtype, copy=False) if request.first else None,
            None,
            self._totals[slots].astype(request.index_dtype, copy=False) if request.counts else None,
            has_nan,
        )

    def look_up(self, view: View) -> np.ndarray:
        inverse = np.empty(view.size, self._request.index_dtype)
        kernel = _look_up_kernel(self._itemsize, inverse.itemsize)

        def write(_: int, address: int, position: int, count: int) -> None:
            kernel(address, self._ranks, inverse[position : position + count])

        each_stretch(view, write, _threads(view, 1))
        return inverse.reshape(view.shape)


def find(view: View, request: Request) -> Found:
    tally = Tally(request)
    tally.add(view)
    found = tally.finish()
    return found._replace(inverse=tally.look_up(view)) if request.inverse else found


def _threads(view: View, table_bytes: int) -> int:
    affordable = _THREAD_BYTES // (table_bytes + (0 if view.strides is None else BUFFER_BYTES))
    return min(thread_count(), affordable, max(view.size // GRAIN, 1))


@register_jitable
def _slot_of(pattern: int, order: int, size: int) -> int:
    half = size >> 1
    return key_of((pattern ^ half) - half, order) + half


@functools.cache
def _slots(dtype: str) -> np.ndarray:
    """The place in sorted order of each unsigned pattern."""

    def list_slots(order: int, slots: np.ndarray) -> None:
        for pattern in range(len(slots)):
            slots[pattern] = _slot_of(pattern, order, len(slots))

    slots = np.empty(1 << 8 * dtypes.NUMPY_DTYPES[dtype].itemsize, np.uint16)
    jit.kernel(list_slots, types.void(INT, _SMALL))(ORDERS[dtype], slots)
    return slots


@functools.cache
def _marking_kernel(itemsize: int) -> Callable[..., None]:
    kind = _UNSIGNED[itemsize]

    def mark(address: int, count: int, origin: int, order: int, seen: Any, sightings: Any, _: Any) -> None:
        for start in range(0, count, BLOCK):
            size = 1 if is_constant(kind, address, start, count) else min(BLOCK, count - start)
            if size == BLOCK:
                known = np.uint8(1)
                for lane in range(BLOCK):
                    known = np.uint8(known & seen[load(kind, address, start + lane)])
                if known:
                    continue
            for position in range(start, start + size):
                pattern = load(kind, address, position)
                if not seen[pattern]:
                    seen[pattern] = 1
                    sighting = (origin + position) << _PATTERN_BITS | pattern
                    atomically("min", sightings, _slot_of(pattern, order, len(seen)), sighting)

    return jit.kernel(mark, types.void(INT, INT, INT, INT, types.uint8[::1], INTS, INTS), itemsize)


@functools.cache
def _counting_kernel(itemsize: int) -> Callable[..., None]:
    """A thread adds to a total in advance, and counts that credit down in 16 bits.

    So one test finds both a first sighting and an overflow.
    """
    kind = _UNSIGNED[itemsize]

    def count_down(
        address: int, count: int, origin: int, order: int, credits: Any, sightings: Any, totals: Any
    ) -> None:
        def spend(pattern: int, position: int, amount: int) -> None:
            left = credits[pattern] - amount
            credits[pattern] = left
            if left < 0:
                slot = _slot_of(pattern, order, len(credits))
                atomically("min", sightings, slot, (origin + position) << _PATTERN_BITS | pattern)
                atomically("add", totals, slot, _CREDIT)

        common = 0
        for start in range(0, count - BLOCK + 1, BLOCK):
            # Steps of one counter wait for each other, so a block's common pattern is counted at once.
            same = matches(kind, address, start, common)
            if popcount(same) >= BLOCK // 2:
                spend(common, start + trailing_zeros(same), popcount(same))
                others = ~same
                while others:
                    position = start + trailing_zeros(others)
                    spend(load(kind, address, position), position, 1)
                    others &= others - 1
            else:
                for lane in range(BLOCK):
                    spend(load(kind, address, start + lane), start + lane, 1)
                common = load(kind, address, start + BLOCK - 1)
        for position in range(count - count % BLOCK, count):
            spend(load(kind, address, position), position, 1)

    return jit.kernel(count_down, types.void(INT, INT, INT, INT, _SMALL, INTS, INTS), itemsize)


@functools.cache
def _refunding_kernel() -> Callable[..., None]:
    def refund(credits: np.ndarray, slots: np.ndarray, totals: np.ndarray) -> None:
        for pattern in range(len(credits)):
            if credits[pattern]:
                totals[slots[pattern]] -= credits[pattern]

    return jit.kernel(refund, types.void(_SMALL, _SMALL, INTS))


@functools.cache
def _look_up_kernel(itemsize: int, index_itemsize: int) -> Callable[..., None]:
    kind = _UNSIGNED[itemsize]

    def look_up(address: int, ranks: np.ndarray, inverse: np.ndarray) -> None:
        for position in range(len(inverse)):
            inverse[position] = ranks[load(kind, address, position)]

    return jit.kernel(look_up, types.void(INT, _SMALL, array_of(index_itemsize)), itemsize)
