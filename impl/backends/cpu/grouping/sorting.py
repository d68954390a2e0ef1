"""Values and counts of wide elements: NumPy's vectorised sort of their keys."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from impl import dtypes
from impl.backends.cpu import jit
from impl.backends.cpu.grouping.elements import (
    INTS,
    KINDS,
    ORDERS,
    UNWANTED,
    array_of,
    key_of,
    pattern_of,
    restore_shared_keys,
)
from impl.backends.cpu.grouping.gathering import on_each
from impl.backends.cpu.grouping.intrinsics import BLOCK, INT, compress, differing, load, popcount, within
from impl.backends.cpu.threads import thread_count
from impl.distinct.request import Found, Request

SORT_GRAIN = 1 << 17
"""The fewest keys that are worth a thread."""

_MOST_PARTS = 16
_SAMPLES_A_PART = 128


def find(address: int, count: int, request: Request) -> Found:
    """Sorted values, and int64 counts."""
    dtype, order = dtypes.NUMPY_DTYPES[request.dtype], ORDERS[request.dtype]
    parts = 1 if count < 2 * SORT_GRAIN else min(thread_count(), count // SORT_GRAIN, _MOST_PARTS)
    if parts == 1:
        values = np.empty(count, KINDS[dtype.itemsize])
        _encoding_kernel(dtype.itemsize)(address, 1, order, values)
        length, counts, has_nan = _collapse(address, count, values, request)
        values.resize(length, refcheck=False)
        if request.counts:
            counts.resize(length, refcheck=False)
    else:
        values, counts, has_nan = _find_in_parts(address, count, parts, request)
    return Found(values.view(dtype), None, None, counts, has_nan)


def _collapse(address: int, count: int, keys: np.ndarray, request: Request) -> tuple[int, np.ndarray, bool]:
    """Leave sorted, distinct patterns at the front of `keys`: how many, their counts, and if one is a NaN."""
    keys.sort()
    counts = np.empty(len(keys), np.int64) if request.counts else UNWANTED
    length, has_nan = _collapsing_kernel(keys.itemsize)(address, count, ORDERS[request.dtype], keys, counts)
    return length, counts, has_nan


def _find_in_parts(
    address: int, count: int, parts: int, request: Request
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Each thread reads everything and keeps one range of keys, so their results need only be joined."""
    itemsize, order = dtypes.NUMPY_DTYPES[request.dtype].itemsize, ORDERS[request.dtype]
    select, sample = _selecting_kernel(itemsize), np.empty(parts * _SAMPLES_A_PART, KINDS[itemsize])
    _encoding_kernel(itemsize)(address, (count // len(sample) - 1) | 1, order, sample)
    # Repeats cost a sort little, so the ranges hold equal numbers of distinct keys.
    pivots = sorted(set(sample.tolist()))
    parts = min(parts, len(pivots))
    half = 1 << 8 * itemsize - 1
    lows = [-half, *(pivots[len(pivots) * part // parts] for part in range(1, parts)), half]

    def find_range(part: int) -> tuple[np.ndarray, np.ndarray, bool]:
        room = np.empty(count, sample.dtype)  # Only the pages that are written take memory.
        keys = room[: select(address, order, lows[part], lows[part + 1] - 1, room)]
        length, counts, has_nan = _collapse(address, count, keys, request)
        return keys[:length], counts[:length], has_nan

    values, counts, has_nan = zip(*on_each(find_range, range(parts)), strict=True)
    return np.concatenate(values), np.concatenate(counts), has_nan[-1]


@functools.cache
def _selecting_kernel(itemsize: int) -> Callable[..., int]:
    kind = KINDS[itemsize]

    def select(address: int, order: Any, low: int, high: int, keys: np.ndarray) -> int:
        """List the keys from `low` to `high` of as many elements as `keys` has room for."""
        block, length, order = np.empty(BLOCK, kind), 0, kind(order)
        for start in range(0, len(keys), BLOCK):
            size = min(BLOCK, len(keys) - start)
            if size == BLOCK:  # A constant length unrolls.
                for lane in range(BLOCK):
                    block[lane] = key_of(load(kind, address, start + lane), order)
            else:
                for lane in range(size):
                    block[lane] = key_of(load(kind, address, start + lane), order)
            kept = within(kind, block.ctypes.data, 0, low, high - low) & ~(-2 << size - 1)
            compress(block.ctypes.data, kept, keys, length)
            length += popcount(kept)
        return length

    return jit.kernel(select, INT(INT, INT, INT, INT, array_of(itemsize)), itemsize)


@functools.cache
def _encoding_kernel(itemsize: int) -> Callable[..., None]:
    kind = KINDS[itemsize]

    def encode(address: int, step: int, order: int, keys: np.ndarray) -> None:
        for place in range(len(keys)):
            keys[place] = key_of(load(kind, address, place * step), order)

    return jit.kernel(encode, types.void(INT, INT, INT, array_of(itemsize)), itemsize)


@functools.cache
def _collapsing_kernel(itemsize: int) -> Callable[..., tuple[int, bool]]:
    kind = KINDS[itemsize]

    def collapse(address: int, count: int, order: int, keys: Any, counts: Any) -> tuple[int, bool]:
        """Move the last of each run of keys to the front, as its pattern."""
        length = start = 0
        ends = np.empty(BLOCK, np.int64)
        while start + BLOCK < len(keys):
            here = np.int64(keys.ctypes.data) + start * itemsize
            kept = differing(kind, here, here + itemsize)
            if kept:
                compress(here, kept, keys, length)
                if len(counts):
                    for lane in range(BLOCK):
                        ends[lane] = start + lane + 1
                    compress(ends.ctypes.data, kept, counts, length)
            length, start = length + popcount(kept), start + BLOCK
        for place in range(start, len(keys)):
            keys[length] = keys[place]
            if len(counts):
                counts[length] = place + 1
            length += place + 1 == len(keys) or keys[place] != keys[place + 1]

        previous = 0
        for rank in range(min(length, len(counts))):
            counts[rank], previous = counts[rank] - previous, counts[rank]
        for rank in range(length):
            keys[rank] = pattern_of(np.int64(keys[rank]), order)
        return length, restore_shared_keys(kind, address, count, order, keys[:length])

    signature = types.Tuple((INT, types.boolean))(INT, INT, INT, array_of(itemsize), INTS)
    return jit.kernel(collapse, signature, itemsize)
