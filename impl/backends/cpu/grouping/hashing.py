"""Wide elements with few distinct values, such as labels: a hash table, so that only those are sorted."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types

from impl import dtypes
from impl.backends.cpu import jit
from impl.backends.cpu.grouping import rows
from impl.backends.cpu.grouping.elements import BLOCK, INT, INTS, KINDS, UNWANTED, is_constant, load
from impl.backends.cpu.grouping.gathering import GRAIN
from impl.backends.cpu.threads import share, thread_count
from impl.distinct.request import Found, Request

_MOST_ENTRIES = 1 << 17
_LONGEST_PROBE = 64
_SAMPLE = 1024
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class _Part(NamedTuple):
    """A stretch of the input, and its patterns in order of appearance."""

    inverse: np.ndarray
    patterns: np.ndarray
    first: np.ndarray
    counts: np.ndarray


def find(address: int, count: int, request: Request) -> Found | None:
    """Sorted, with int64 indices; or None, and soon, if there are too many values."""
    itemsize = dtypes.NUMPY_DTYPES[request.dtype].itemsize
    kernel, pieces = (
        _listing_kernel(itemsize),
        1 if count < 2 * GRAIN else min(thread_count(), count // GRAIN),
    )
    inverse = np.empty(count, np.int64) if request.inverse else UNWANTED
    listed: list[_Part | None] = [None] * pieces

    def list_pieces(_: int, first_piece: int, end: int) -> None:
        for piece in range(first_piece, end):
            start, stop = count * piece // pieces, count * (piece + 1) // pieces
            entries = np.empty((3, min((stop - start) // 8, _MOST_ENTRIES) + 1), np.int64)
            if length := kernel(address, start, stop, entries, inverse):
                listed[piece] = _Part(inverse[start:stop], *entries[:, :length])

    share(list_pieces, pieces, 1)
    parts = [part for part in listed if part is not None]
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
        np.add.at(counts, ranks, np.concatenate([part.counts for part in parts]))
    if request.inverse:
        renumber = _renumbering_kernel()

        def renumber_parts(_: int, start: int, stop: int) -> None:
            for piece in range(start, stop):
                renumber(parts[piece].inverse, ranks[sum(len(part.patterns) for part in parts[:piece]) :])

        share(renumber_parts, len(parts), 1)
    return Found(values, first, inverse, counts)


@functools.cache
def _listing_kernel(itemsize: int) -> Callable[..., int]:
    kind = KINDS[itemsize]

    def list_patterns(address: int, start: int, stop: int, entries: Any, inverse: Any) -> int:
        """Returns the number of entries, or 0 on giving up. `inverse` gets each element's entry."""
        patterns, first, counts = entries[0], entries[1], entries[2]
        bits = 2
        while 1 << bits < 2 * len(patterns):
            bits += 1
        table = np.empty((1 << bits) + _LONGEST_PROBE, np.uint32)
        for slot in range(len(table)):
            table[slot] = 0

        def entry_of(pattern: int, position: int, length: int) -> tuple[int, int]:
            home = np.int64(np.uint64(pattern) * _GOLDEN_RATIO >> np.uint64(64 - bits))
            for slot in range(home, home + _LONGEST_PROBE):
                entry = np.int64(table[np.uint64(slot)]) - 1
                if entry < 0:
                    if length == len(patterns):
                        break
                    table[np.uint64(slot)] = length + 1
                    patterns[length], first[length], counts[length] = pattern, position, 0
                    return length, length + 1
                if patterns[entry] == pattern:
                    return entry, length
            return 0, 0

        length = 0
        for block in range(start, stop, BLOCK):
            # Draws from k values repeat about n^2 / 2k times.
            if block - start == _SAMPLE and 4 * len(patterns) * (_SAMPLE - length) < _SAMPLE * _SAMPLE:
                return 0
            repeats = BLOCK if is_constant(kind, address, block, stop) else 1
            for position in range(block, min(block + BLOCK + 1 - repeats, stop)):
                entry, length = entry_of(load(kind, address, position), position, length)
                if not length:
                    return 0
                counts[np.uint64(entry)] += repeats
                if len(inverse):
                    inverse[np.uint64(position)] = entry
            if repeats > 1 and len(inverse):
                entry = inverse[block]
                for lane in range(BLOCK):
                    inverse[np.uint64(block + lane)] = entry
        return length

    return jit.kernel(list_patterns, INT(INT, INT, INT, types.int64[:, ::1], INTS), itemsize)


@functools.cache
def _renumbering_kernel() -> Callable[..., None]:
    def renumber(inverse: np.ndarray, ranks: np.ndarray) -> None:
        for position in range(len(inverse)):
            inverse[position] = ranks[np.uint64(inverse[position])]

    return jit.kernel(renumber, types.void(INTS, INTS))
