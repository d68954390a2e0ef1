"""Few elements of one or two bytes: a bit for each key, so that no large table is cleared or searched."""

import functools
from collections.abc import Callable

import numpy as np
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros

from impl.backends.cpu.codegen import jit
from impl.backends.cpu.codegen.pointers import load
from impl.backends.cpu.unique.elements import (
    INTS,
    KINDS,
    ORDERS,
    UNWANTED,
    array_of,
    is_constant,
    key_of,
    pattern_of,
    restore_shared_keys,
)
from impl.backends.cpu.unique.intrinsics import BLOCK, INT, popcount, within
from impl.backends.unique.request import Found, Request
from impl.core import dtypes

_FEW = 8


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
    words = max(2 * half // 64, BLOCK)

    def find_by_bitset(
        address: int,
        count: int,
        order: int,
        values: np.ndarray,
        first: np.ndarray,
        inverse: np.ndarray,
        counts: np.ndarray,
    ) -> tuple[int, bool]:
        present, slots = np.empty(words, np.int64), np.empty(BLOCK, np.uint16)

        def read(start: int) -> int:
            """Fill `slots` from a block, and say how many stand for it: one, if they are all alike."""
            size = 1 if is_constant(kind, address, start, count) else min(BLOCK, count - start)
            for lane in range(size):
                slots[lane] = key_of(load(kind, address, start + lane), order) + half
            return size

        for word in range(words):
            present[word] = 0
        is_quiet = 0
        for start in range(0, count, BLOCK):
            size, known = read(start), 1
            # Setting bits of one word is slow, and needless once few values are new.
            if is_quiet or start % (8 * BLOCK) == BLOCK:
                for lane in range(size):
                    known &= present[slots[lane] >> 6] >> (slots[lane] & 63)
                is_quiet = known
            if not is_quiet:
                for lane in range(size):
                    present[slots[lane] >> 6] |= 1 << (slots[lane] & 63)

        needs_ranks = len(first) + len(inverse) + len(counts) > 0
        ranks, length = np.empty(2 * half if needs_ranks else 0, np.uint16), 0
        for group in range(0, words, BLOCK):
            occupied = ~within(np.int64, present.ctypes.data, group, 0, 0)
            while occupied:
                word = group + trailing_zeros(occupied)
                bits, occupied = present[word], occupied & occupied - 1
                while bits:
                    slot, bits = word * 64 + trailing_zeros(bits), bits & bits - 1
                    values[np.uint64(length)] = pattern_of(slot - half, order)
                    if needs_ranks:
                        ranks[np.uint64(slot)] = length
                    length += 1

        for rank in range(min(length, len(counts))):
            counts[rank] = 0
        for start in range((count - 1) // BLOCK * BLOCK if needs_ranks else -1, -1, -BLOCK):
            size, covered = read(start), min(BLOCK, count - start)
            for lane in range(size):
                slots[lane] = min(ranks[slots[lane]], length - 1)  # Another thread may write the input.
            for lane in range(size - 1 if len(first) else -1, -1, -1):
                first[slots[np.uint64(lane)]] = start + lane
            if size == BLOCK and length <= _FEW:
                for rank in range(min(length, len(counts))):
                    counts[rank] += popcount(within(np.uint16, slots.ctypes.data, 0, rank, 0))
            elif len(counts):
                for lane in range(size):
                    counts[slots[lane]] += covered - size + 1
            for lane in range(size, covered):
                slots[np.uint64(lane)] = slots[0]
            for lane in range(covered if len(inverse) else 0):
                inverse[np.uint64(start + lane)] = slots[lane]
        return length, restore_shared_keys(kind, address, count, order, values[:length])

    signature = types.Tuple((INT, types.boolean))(INT, INT, INT, array_of(itemsize), INTS, INTS, INTS)
    return jit.kernel(find_by_bitset, signature, itemsize)
