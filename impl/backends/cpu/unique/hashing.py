"""Wide elements with few distinct values, such as labels: a hash table, so that only those are sorted."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import register_jitable

from impl.backends.cpu.codegen import jit
from impl.backends.cpu.codegen.pointers import load
from impl.backends.cpu.parallel import thread_count
from impl.backends.cpu.unique import rows
from impl.backends.cpu.unique.chunks import GRAIN, on_each
from impl.backends.cpu.unique.elements import INTS, KINDS, UNWANTED
from impl.backends.cpu.unique.intrinsics import BLOCK, INT, popcount, within
from impl.backends.unique.request import Found, Request
from impl.core import dtypes

_MOST_ENTRIES = 1 << 17
_LONGEST_PROBE = 64
_FEW_BYTES = 64
"""While the patterns are no more than this, comparing a block with each beats hashing and counting it."""

_SMALLEST_TABLE = 1 << 12
_SAMPLE_BITS = 9
_SAMPLE = 1 << _SAMPLE_BITS
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class _Part(NamedTuple):
    """A stretch of the input. Its patterns are in order of appearance, and `inverse` holds their slots."""

    inverse: np.ndarray
    patterns: np.ndarray
    first: np.ndarray
    slots: np.ndarray
    by_slot: np.ndarray
    """Counts, and later ranks."""


def find(address: int, count: int, request: Request) -> Found | None:
    """Sorted, with int64 indices; or None, and soon, if there are too many values."""
    itemsize = dtypes.NUMPY_DTYPES[request.dtype].itemsize
    pieces = 1 if count < 2 * GRAIN else min(thread_count(), count // GRAIN)
    room = min(count // pieces // (8 if request.first or request.inverse else 16), _MOST_ENTRIES)
    if _sampling_kernel(itemsize)(address, count, room):
        return None
    kernel, inverse = _listing_kernel(itemsize), np.empty(count, np.int64) if request.inverse else UNWANTED

    def list_piece(piece: int) -> _Part | None:
        start, stop = count * piece // pieces, count * (piece + 1) // pieces
        entries = np.empty((3, room), np.int64)
        by_slot = np.empty(max(2 << room.bit_length(), _SMALLEST_TABLE) + _LONGEST_PROBE, np.int64)
        length = kernel(address, start, stop, request.counts, entries, by_slot, inverse)
        patterns, first, slots = entries[:, :length]
        return _Part(inverse[start:stop], patterns, first, slots, by_slot) if length else None

    parts = [part for part in on_each(list_piece, range(pieces)) if part is not None]
    return _merged(parts, inverse, request) if len(parts) == pieces else None


def _merged(parts: list[_Part], inverse: np.ndarray, request: Request) -> Found:
    kind = KINDS[dtypes.NUMPY_DTYPES[request.dtype].itemsize]
    patterns = np.concatenate([part.patterns for part in parts], dtype=kind)
    values, entries, ranks, _, _ = rows.find(
        patterns.ctypes.data, len(patterns), 1, Request(request.dtype, inverse=True)
    )
    first = counts = None
    if request.first:
        first = np.concatenate([part.first for part in parts])[entries]
    if request.counts:
        counts = np.zeros(len(values), np.int64)
        np.add.at(counts, ranks, np.concatenate([part.by_slot[part.slots] for part in parts]))
    if request.inverse:
        for part in parts:
            part.by_slot[part.slots], ranks = ranks[: len(part.slots)], ranks[len(part.slots) :]
        on_each(lambda part: _renumbering_kernel()(part.inverse, part.by_slot), parts)
    return Found(values, first, inverse, counts)


@register_jitable
def _hash(pattern: int, bits: int) -> Any:
    return np.int64(np.uint64(pattern) * _GOLDEN_RATIO >> np.uint64(64 - bits))


@functools.cache
def _sampling_kernel(itemsize: int) -> Callable[..., bool]:
    kind = KINDS[itemsize]

    def looks_varied(address: int, count: int, room: int) -> bool:
        """Chao's estimate of the number of values, from those that a sample holds once and twice."""
        patterns, hits = np.empty(4 * _SAMPLE, np.int64), np.empty(4 * _SAMPLE, np.int16)
        for slot in range(len(hits)):
            hits[slot] = 0
        step, once, twice = (count // _SAMPLE - 1) | 1, 0, 0
        for draw in range(_SAMPLE):
            pattern = load(kind, address, draw * step)
            slot = _hash(pattern, _SAMPLE_BITS + 2)
            while hits[slot] and patterns[slot] != pattern:
                slot = (slot + 1) % (4 * _SAMPLE)
            patterns[slot] = pattern
            hits[slot] += 1
        for slot in range(len(hits)):
            once, twice = once + (hits[slot] == 1), twice + (hits[slot] == 2)
        return once + once * once // (2 * twice + 2) > room

    return jit.kernel(looks_varied, types.boolean(INT, INT, INT), itemsize)


@functools.cache
def _listing_kernel(itemsize: int) -> Callable[..., int]:
    kind = KINDS[itemsize]

    def list_patterns(
        address: int,
        start: int,
        stop: int,
        counting: bool,
        entries: np.ndarray,
        counts: np.ndarray,
        inverse: np.ndarray,
    ) -> int:
        """Returns the number of entries, or 0 on giving up."""
        patterns, first, slots = entries[0], entries[1], entries[2]
        bits = trailing_zeros(len(counts) - _LONGEST_PROBE)
        # The first pattern also marks empty slots: it is looked for only in its own.
        table, filler = np.empty(len(counts), kind), load(kind, address, start)
        for place in range(len(table)):
            table[place] = filler
        patterns[0], first[0], slots[0], length = filler, start, _hash(filler, bits), 1
        counts[slots[0]] = 0
        homes = np.empty(BLOCK, np.uint32)

        for block in range(start, stop, BLOCK):
            size = min(BLOCK, stop - block)
            uncounted = size if counting else 0
            if length * itemsize <= (_FEW_BYTES if counting else _FEW_BYTES // 4) and size == BLOCK:
                covered = 0
                for entry in range(length):
                    same = within(kind, address, block, patterns[entry], 0)
                    counts[np.uint64(slots[entry])] += popcount(same)
                    covered |= same
                if covered == -1:
                    if not len(inverse):
                        continue
                    uncounted = 0
                else:
                    for entry in range(length):
                        counts[slots[entry]] -= popcount(within(kind, address, block, patterns[entry], 0))
            for lane in range(size):
                homes[lane] = _hash(load(kind, address, block + lane), bits)
            for lane in range(size):
                pattern = load(kind, address, block + lane)
                if table[homes[lane]] != pattern:
                    slot, limit = np.int64(homes[lane]), homes[lane] + _LONGEST_PROBE
                    while table[slot] != pattern and (table[slot] != filler or slot == slots[0]):
                        slot += 1
                        if slot == limit:
                            return 0
                    if table[slot] != pattern:
                        if length == len(patterns):
                            return 0
                        table[slot], counts[slot] = pattern, 0
                        patterns[length], first[length], slots[length] = pattern, block + lane, slot
                        length += 1
                    homes[lane] = slot
            for lane in range(uncounted):
                counts[homes[lane]] += 1
            for lane in range(size if len(inverse) else 0):
                inverse[np.uint64(block + lane)] = homes[lane]
        return length

    signature = INT(INT, INT, INT, types.boolean, types.int64[:, ::1], INTS, INTS)
    return jit.kernel(list_patterns, signature, itemsize)


@functools.cache
def _renumbering_kernel() -> Callable[..., None]:
    def renumber(inverse: np.ndarray, ranks: np.ndarray) -> None:
        for position in range(len(inverse)):
            inverse[position] = ranks[np.uint64(inverse[position])]

    return jit.kernel(renumber, types.void(INTS, INTS))
