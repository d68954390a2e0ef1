"""The kernels of a `Histogram`.

A *slot* is a value's place among all keys of its width. A *sighting* is a position above the pattern there.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import register_jitable

from impl.backends.cpu.codegen import atomics, jit
from impl.backends.cpu.codegen.pointers import load
from impl.backends.cpu.unique.elements import INTS, ORDERS, array_of, is_constant, key_of
from impl.backends.cpu.unique.intrinsics import BLOCK, INT, popcount, within
from impl.core import dtypes

PATTERN_BITS = 16
_CREDIT = 1 << 16
_SURVEY = 1 << 17
_UNSIGNED: dict[int, Any] = {1: np.uint8, 2: np.uint16}
_SMALL = types.uint16[::1]


@register_jitable
def _slot_of(pattern: int, order: int, size: int) -> int:
    half = size >> 1
    return key_of((pattern ^ half) - half, order) + half


@register_jitable(forceinline=True)
def _entry(table: np.ndarray, slot: int) -> Any:
    return np.int64(table.ctypes.data) + 8 * slot


@functools.cache
def slots(dtype: str) -> np.ndarray:
    """The place in sorted order of each unsigned pattern."""

    def list_slots(order: int, slots: np.ndarray) -> None:
        for pattern in range(len(slots)):
            slots[pattern] = _slot_of(pattern, order, len(slots))

    slots = np.empty(1 << 8 * dtypes.NUMPY_DTYPES[dtype].itemsize, np.uint16)
    jit.kernel(list_slots, types.void(INT, _SMALL))(ORDERS[dtype], slots)
    return slots


@register_jitable
def _longest_seen(seen: np.ndarray, start: int, stop: int) -> tuple[int, int]:
    """The first pattern and the length of a long stretch that has all been seen."""
    low = length = run = 0
    for block in range(start, stop, BLOCK):
        run = run + BLOCK if within(np.uint8, seen.ctypes.data, block, 1, 0) == -1 else 0
        if run > length:
            low, length = block + BLOCK - run, run
    while length and low > start and seen[low - 1]:
        low, length = low - 1, length + 1
    while length and low + length < stop and seen[low + length]:
        length += 1
    return low, length


@functools.cache
def marking_kernel(itemsize: int) -> Callable[..., None]:
    """Dense data soon fills a range of patterns of each sign, and testing those needs no table."""
    kind = _UNSIGNED[itemsize]

    def mark(
        address: int,
        count: int,
        origin: int,
        order: int,
        seen: np.ndarray,
        sightings: np.ndarray,
        _: np.ndarray,
    ) -> None:
        plus = pluses = minus = minuses = 0
        for start in range(0, count, BLOCK):
            if start % _SURVEY == 0:
                plus, pluses = _longest_seen(seen, 0, len(seen) // 2)
                minus, minuses = _longest_seen(seen, len(seen) // 2, len(seen))
            if (pluses or minuses) and start + BLOCK <= count:
                familiar = within(kind, address, start, 0, 0) if seen[0] else 0
                familiar |= within(kind, address, start, plus, pluses - 1) if pluses else 0
                familiar |= within(kind, address, start, minus, minuses - 1) if minuses else 0
                if familiar == -1:
                    continue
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
                    sighting = (origin + position) << PATTERN_BITS | pattern
                    atomics.fetch_min(_entry(sightings, _slot_of(pattern, order, len(seen))), sighting)

    return jit.kernel(mark, types.void(INT, INT, INT, INT, types.uint8[::1], INTS, INTS), itemsize)


@functools.cache
def counting_kernel(itemsize: int) -> Callable[..., None]:
    """A thread adds to a total in advance, and counts that credit down in 16 bits.

    So one test finds both a first sighting and an overflow.
    """
    kind = _UNSIGNED[itemsize]

    def count_down(
        address: int,
        count: int,
        origin: int,
        order: int,
        credits: np.ndarray,
        sightings: np.ndarray,
        totals: np.ndarray,
    ) -> None:
        def spend(pattern: int, position: int, amount: int) -> None:
            left = credits[pattern] - amount
            credits[pattern] = left
            if left < 0:
                slot = _slot_of(pattern, order, len(credits))
                atomics.fetch_min(_entry(sightings, slot), (origin + position) << PATTERN_BITS | pattern)
                atomics.fetch_add(_entry(totals, slot), _CREDIT)

        common = 0
        for start in range(0, count - BLOCK + 1, BLOCK):
            # Steps of one counter wait for each other, so a block's common patterns are counted at once.
            others, same = -1, within(kind, address, start, common, 0)
            while popcount(same) >= BLOCK // 4:
                position = start + trailing_zeros(same)
                spend(load(kind, address, position), position, popcount(same))
                others &= ~same
                if not others:
                    break
                same = others & within(
                    kind, address, start, load(kind, address, start + trailing_zeros(others)), 0
                )
            if others == -1:
                for lane in range(BLOCK):
                    spend(load(kind, address, start + lane), start + lane, 1)
                others, common = 0, load(kind, address, start + BLOCK - 1)
            while others:
                position = start + trailing_zeros(others)
                spend(load(kind, address, position), position, 1)
                others &= others - 1
        for position in range(count - count % BLOCK, count):
            spend(load(kind, address, position), position, 1)

    return jit.kernel(count_down, types.void(INT, INT, INT, INT, _SMALL, INTS, INTS), itemsize)


@functools.cache
def refunding_kernel() -> Callable[..., None]:
    def refund(credits: np.ndarray, slots: np.ndarray, totals: np.ndarray) -> None:
        for pattern in range(len(credits)):
            if credits[pattern]:
                totals[slots[pattern]] -= credits[pattern]

    return jit.kernel(refund, types.void(_SMALL, _SMALL, INTS))


@functools.cache
def look_up_kernel(itemsize: int, index_itemsize: int) -> Callable[..., None]:
    kind = _UNSIGNED[itemsize]

    def look_up(address: int, ranks: np.ndarray, inverse: np.ndarray) -> None:
        whole = len(inverse) - len(inverse) % BLOCK
        for start in range(0, whole, BLOCK):
            if is_constant(kind, address, start, whole):
                rank = ranks[load(kind, address, start)]
                for lane in range(BLOCK):
                    inverse[np.uint64(start + lane)] = rank
            else:
                for lane in range(BLOCK):
                    inverse[np.uint64(start + lane)] = ranks[load(kind, address, start + lane)]
        for position in range(whole, len(inverse)):
            inverse[position] = ranks[load(kind, address, position)]

    return jit.kernel(look_up, types.void(INT, _SMALL, array_of(index_itemsize)), itemsize)
