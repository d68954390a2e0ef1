"""Few elements of one or two bytes: a bit for each key, so that a rank is a population count."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros

from impl import dtypes
from impl.backends.cpu import jit
from impl.backends.cpu.grouping.elements import (
    BLOCK,
    INT,
    INTS,
    KINDS,
    ORDERS,
    UNWANTED,
    array_of,
    is_constant,
    key_of,
    load,
    pattern_of,
    popcount,
    restore_shared_keys,
)
from impl.distinct.request import Found, Request


def find(address: int, count: int, request: Request) -> Found:
    """Sorted, with int64 indices."""
    room = count if count < 1 << 16 else 1 << 16
    values = np.empty(room, dtypes.NUMPY_DTYPES[request.dtype])
    first = np.empty(room, np.int64) if request.first else UNWANTED
    inverse = np.empty(count, np.int64) if request.inverse else UNWANTED
    counts = np.empty(room, np.int64) if request.counts else UNWANTED
    kernel = _kernel(values.itemsize)
    length, has_nan = kernel(address, count, ORDERS[request.dtype], values, first, inverse, counts)
    values.resize(length, refcheck=False)
    if request.first:
        first.resize(length, refcheck=False)
    if request.counts:
        counts.resize(length, refcheck=False)
    return Found(values, first, inverse, counts, has_nan)


@functools.cache
def _kernel(itemsize: int) -> Callable[..., tuple[int, bool]]:
    kind, half = KINDS[itemsize], 1 << 8 * itemsize - 1
    words = 2 * half // 64

    def find_by_bitset(
        address: int, count: int, order: int, values: Any, first: Any, inverse: Any, counts: Any
    ) -> tuple[int, bool]:
        tables = np.empty(2 * words, np.int64)
        present, ranks = tables[:words], tables[words:]
        slots = np.empty(BLOCK, np.uint16)
        for word in range(words):
            present[word] = 0
        for start in range(0, count, BLOCK):
            size = 1 if is_constant(kind, address, start, count) else min(BLOCK, count - start)
            for lane in range(size):
                slots[lane] = key_of(load(kind, address, start + lane), order) + half
            for lane in range(size):
                present[slots[lane] >> 6] |= 1 << (slots[lane] & 63)

        length = 0
        for word in range(words):
            bits = present[word]
            if bits:
                ranks[word] = length
            while bits:
                values[length] = pattern_of(word * 64 + trailing_zeros(bits) - half, order)
                length += 1
                bits &= bits - 1

        if len(first) or len(inverse) or len(counts):
            for rank in range(min(length, len(counts))):
                counts[rank] = 0
            for position in range(count - 1, -1, -1):
                slot = np.uint16(key_of(load(kind, address, position), order) + half)
                rank = ranks[slot >> 6] + popcount(present[slot >> 6] & ~(-1 << (slot & 63)))
                if len(first):
                    first[np.uint64(rank)] = position
                if len(inverse):
                    inverse[np.uint64(position)] = rank
                if len(counts):
                    counts[np.uint64(rank)] += 1
        return length, restore_shared_keys(kind, address, count, order, values[:length])

    signature = types.Tuple((INT, types.boolean))(INT, INT, INT, array_of(itemsize), INTS, INTS, INTS)
    return jit.kernel(find_by_bitset, signature, itemsize)
