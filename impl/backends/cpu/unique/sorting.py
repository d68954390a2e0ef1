"""Values and counts of wide elements: NumPy's vectorised sort of their keys."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from impl.backends.cpu.codegen import jit
from impl.backends.cpu.codegen.pointers import load
from impl.backends.cpu.parallel import thread_count
from impl.backends.cpu.unique.chunks import on_each
from impl.backends.cpu.unique.elements import (
    INTS,
    KINDS,
    ORDERS,
    UNWANTED,
    array_of,
    key_of,
    pattern_of,
    restore_shared_keys,
)
from impl.backends.cpu.unique.intrinsics import BLOCK, INT, compress, differing, popcount, within
from impl.backends.unique.request import Found, Request
from impl.core import dtypes

SORT_GRAIN = 1 << 17
"""The fewest keys that are worth a thread."""

_MOST_PARTS = 16
_SAMPLES_A_PART = 128


def find(address: int, count: int, request: Request) -> Found:
    """Sorted values, and int64 counts."""
    dtype, order = dtypes.NUMPY_DTYPES[request.dtype], ORDERS[request.dtype]
    parts = 1 if count < 2 * SORT_GRAIN else min(thread_count(), count // SORT_GRAIN, _MOST_PARTS)
    values = np.empty(count, KINDS[dtype.itemsize])
    counts = np.empty(count, np.int64) if request.counts else UNWANTED
    if parts == 1:
        _encoding_kernel(dtype.itemsize)(address, 1, order, values)
        values.sort()
        length, has_nan = _collapsing_kernel(dtype.itemsize)(address, count, order, values, counts)
    else:
        length, has_nan = _find_in_parts(address, order, parts, values, counts)
    values.resize(length, refcheck=False)
    if request.counts:
        counts.resize(length, refcheck=False)
    return Found(values.view(dtype), None, None, counts, has_nan)


def _find_in_parts(
    address: int, order: int, parts: int, values: np.ndarray, counts: np.ndarray
) -> tuple[int, bool]:
    """Each thread reads everything, and sorts one range of keys where it will lie among all of them."""
    count, itemsize = len(values), values.itemsize
    select, sample = _selecting_kernel(itemsize), np.empty(parts * _SAMPLES_A_PART, values.dtype)
    _encoding_kernel(itemsize)(address, (count // len(sample) - 1) | 1, order, sample)
    # Repeats cost a sort little, so the ranges hold equal numbers of distinct keys.
    pivots = sorted(set(sample.tolist()))
    parts = min(parts, len(pivots))
    half = 1 << 8 * itemsize - 1
    lows = [-half, *(pivots[len(pivots) * part // parts] for part in range(1, parts)), half]

    def find_range(part: int) -> tuple[int, int, bool]:
        start = select(address, count, order, -half, lows[part] - 1, values[:0]) if part else 0
        size = select(address, count, order, lows[part], lows[part + 1] - 1, values[start:])
        keys = values[start : start + size]
        keys.sort()
        return start, *_collapsing_kernel(itemsize)(address, count, order, keys, counts[start:])

    found, length = on_each(find_range, range(parts)), 0
    for start, size, _ in found:
        if start > length:
            values[length : length + size] = values[start : start + size]
            counts[length : length + size] = counts[start : start + size]
        length += size
    return length, found[-1][2]


@functools.cache
def _selecting_kernel(itemsize: int) -> Callable[..., int]:
    kind = KINDS[itemsize]

    def select(address: int, count: int, order: Any, low: int, high: int, keys: np.ndarray) -> int:
        """Count the keys from `low` to `high`, and list them while `keys` has room."""
        block, length, order = np.empty(BLOCK, kind), 0, kind(order)
        for start in range(0, count, BLOCK):
            size = min(BLOCK, count - start)
            if size == BLOCK:  # A constant length unrolls.
                for lane in range(BLOCK):
                    block[lane] = key_of(load(kind, address, start + lane), order)
            else:
                for lane in range(size):
                    block[lane] = key_of(load(kind, address, start + lane), order)
            kept = within(kind, block.ctypes.data, 0, low, high - low) & ~(-2 << size - 1)
            if length + popcount(kept) <= len(keys):
                compress(block.ctypes.data, kept, keys, length)
            length += popcount(kept)
        return length

    return jit.kernel(select, INT(INT, INT, INT, INT, INT, array_of(itemsize)), itemsize)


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

    def collapse(
        address: int, count: int, order: int, keys: np.ndarray, counts: np.ndarray
    ) -> tuple[int, bool]:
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
