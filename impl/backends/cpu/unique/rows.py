"""Rows, and wide elements whose positions are wanted: the groups among their sorted words."""

import functools
import itertools
from collections.abc import Callable

import numpy as np
from numba import types

from impl.backends.cpu.codegen import jit
from impl.backends.cpu.codegen.pointers import load, prefetch
from impl.backends.cpu.unique.chunks import on_each
from impl.backends.cpu.unique.elements import INTS, KINDS, UNWANTED, array_of
from impl.backends.cpu.unique.intrinsics import INT
from impl.backends.cpu.unique.row_order import LOOK_AHEAD, sorted_words
from impl.backends.unique.request import Found, Request
from impl.core import dtypes


def find(address: int, height: int, width: int, request: Request) -> Found:
    """Sorted, with int64 indices and the values flat."""
    parts, number_bits = sorted_words(address, height, width, request.dtype)
    count_groups = _counting_kernel()
    ranks = [0, *itertools.accumulate([count_groups(part, number_bits) for part in parts])]
    values, first = (
        np.empty(ranks[-1] * width, dtypes.NUMPY_DTYPES[request.dtype]),
        np.empty(ranks[-1], np.int64),
    )
    inverse = np.empty(height, np.int64) if request.inverse else UNWANTED
    counts = np.empty(ranks[-1], np.int64) if request.counts else UNWANTED
    describe, take = _describing_kernel(), _taking_kernel(values.itemsize)

    def write(part: int) -> None:
        low, high = ranks[part], ranks[part + 1]
        rows = first[low:high]
        describe(parts[part], number_bits, low, rows, inverse, counts[low:high])
        take(address, width, rows, values[low * width :])

    on_each(write, range(len(parts)))
    return Found(values, first, inverse, counts)


@functools.cache
def _counting_kernel() -> Callable[..., int]:
    def count_groups(words: np.ndarray, number_bits: int) -> int:
        length = 1
        for place in range(1, len(words)):
            length += (words[place] ^ words[place - 1]) >> number_bits != 0
        return length

    return jit.kernel(count_groups, INT(INTS, INT))


@functools.cache
def _describing_kernel() -> Callable[..., None]:
    def describe(
        words: np.ndarray,
        number_bits: int,
        base: int,
        first: np.ndarray,
        inverse: np.ndarray,
        counts: np.ndarray,
    ) -> None:
        rank, end, later = len(first) - 1, len(words), words[len(words) - 1]
        for place in range(len(words) - 1, -1, -1):
            word = words[np.uint64(place)]
            is_new = (word ^ later) >> number_bits != 0
            rank, end, later = rank - is_new, place + 1 if is_new else end, word
            row = word & (1 << number_bits) - 1
            first[np.uint64(rank)] = row
            if len(inverse):
                inverse[np.uint64(row)] = base + rank
            if len(counts):
                counts[np.uint64(rank)] = end - place

    return jit.kernel(describe, types.void(INTS, INT, INT, INTS, INTS, INTS))


@functools.cache
def _taking_kernel(itemsize: int) -> Callable[..., None]:
    kind = KINDS[itemsize]

    def take(address: int, width: int, rows: np.ndarray, values: np.ndarray) -> None:
        if width == 1:
            for rank in range(len(rows)):
                values[rank] = load(kind, address, rows[rank])
        else:
            for rank in range(len(rows)):
                prefetch(address + rows[min(rank + LOOK_AHEAD, len(rows) - 1)] * width * itemsize)
                for column in range(width):
                    values[np.uint64(rank * width + column)] = load(
                        kind, address, rows[rank] * width + column
                    )

    return jit.kernel(take, types.void(INT, INT, INTS, array_of(itemsize)), itemsize)
