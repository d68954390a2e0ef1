"""Rows, and wide elements whose positions are wanted: sorts of 64-bit words, the highest digits first.

A *window* is as many columns as fill 64 bits. A *word* holds a digit above the number of a row, so a
vectorised sort of words is a stable argsort. The digit is the leading bits in which a window varies.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.cpython.unsafe.numbers import leading_zeros
from numba.extending import register_jitable

from impl import dtypes
from impl.backends.cpu import jit
from impl.backends.cpu.grouping.elements import INT, INTS, KINDS, ORDERS, UNWANTED, array_of, key_of, load
from impl.backends.cpu.grouping.gathering import GRAIN
from impl.backends.cpu.grouping.sorting import sort
from impl.backends.cpu.threads import share
from impl.distinct.request import Found, Request

_SHORT_RUN = 32
_MATRIX = types.UniTuple(INT, 5)
"""Address, columns, bits in an element, order, and bits in a row's number."""


def find(address: int, height: int, width: int, request: Request) -> Found:
    """Sorted, with int64 indices and the values flat."""
    dtype = dtypes.NUMPY_DTYPES[request.dtype]
    itemsize, number_bits = dtype.itemsize, (height - 1).bit_length()
    matrix = address, width, 8 * itemsize, ORDERS[request.dtype], number_bits
    words = np.empty(height, np.int64)
    column = _packing_kernel(itemsize)(matrix, words)
    sort(words)
    if column < width:
        _break_ties(matrix, words, column)

    first, inverse, counts = _groups(words, number_bits, request)
    values, take = np.empty(len(first) * width, dtype), _taking_kernel(itemsize)
    if len(values) < GRAIN:
        take(address, width, first, values)
    else:

        def take_some(_: int, start: int, stop: int) -> None:
            take(address, width, first[start:stop], values[start * width :])

        share(take_some, len(first), -(-GRAIN // (2 * width)))
    return Found(values, first, inverse, counts)


def _break_ties(matrix: tuple[int, ...], words: np.ndarray, column: int) -> None:
    """Put the words in the order of their rows, so that only equal rows share a digit with a neighbour."""
    _, width, bits, _, number_bits = matrix
    deepest = -(-width * bits // 64) * -(-64 // (63 - number_bits))
    frames = np.empty((min(deepest, len(words)) + 1, 2), np.int64)
    frames[0] = len(words), column
    refine, start, depth = _refining_kernel(bits // 8), 0, 0
    while True:
        start, stop, depth = refine(matrix, words, frames, start, depth)
        if start == stop:
            return
        sort(words[start:stop])


def _groups(words: np.ndarray, number_bits: int, request: Request) -> tuple[np.ndarray, ...]:
    count_groups, describe = _counting_kernel(), _describing_kernel()
    length = count_groups(words, number_bits)
    first = np.empty(length, np.int64)
    inverse = np.empty(len(words), np.int64) if request.inverse else UNWANTED
    counts = np.empty(length, np.int64) if request.counts else UNWANTED
    if len(words) < GRAIN:
        describe(words, number_bits, 0, first, inverse, counts)
        return first, inverse, counts

    cuts = [0]
    while cuts[-1] < len(words):
        cuts.append(_cutting_kernel()(words, number_bits, min(cuts[-1] + GRAIN // 2, len(words))))
    parts = np.split(words, cuts[1:-1])
    ranks = np.cumsum([0] + [count_groups(part, number_bits) for part in parts]).tolist()

    def describe_parts(_: int, start: int, stop: int) -> None:
        for part in range(start, stop):
            own = slice(ranks[part], ranks[part + 1])
            describe(parts[part], number_bits, ranks[part], first[own], inverse, counts[own])

    share(describe_parts, len(parts), 1)
    return first, inverse, counts


@register_jitable
def _window(kind: Any, matrix: Any, row: int, column: int) -> int:
    address, width, bits, order, _ = matrix
    at = row * width + column
    window = key_of(load(kind, address, at), order)
    for step in range(1, min(64 // bits, width - column)):
        window = (window << bits) + key_of(load(kind, address, at + step), order) + (1 << bits - 1)
    return window


@register_jitable
def _dropped_bits(low: int, high: int, number_bits: int) -> int:
    return max(number_bits + 1 - leading_zeros(high - low), 0)


@register_jitable
def _word(window: int, low: int, dropped: int, number_bits: int, row: int) -> int:
    return np.int64(np.uint64(window - low) >> np.uint64(dropped)) << number_bits | row


@register_jitable
def _pack(kind: Any, matrix: Any, words: np.ndarray, column: int) -> int:
    """Give `words` their next digit that varies. Returns the first column that this leaves unsettled."""
    _, width, bits, _, number_bits = matrix
    numbers = (1 << number_bits) - 1
    while column < width:
        low = high = _window(kind, matrix, words[0] & numbers, column)
        for member in range(1, len(words)):
            window = _window(kind, matrix, words[member] & numbers, column)
            low, high = min(low, window), max(high, window)
        if low != high:
            dropped = _dropped_bits(low, high, number_bits)
            for member in range(len(words)):
                row = words[member] & numbers
                words[member] = _word(_window(kind, matrix, row, column), low, dropped, number_bits, row)
            return column if dropped else column + 64 // bits
        column += 64 // bits
    return column


@functools.cache
def _packing_kernel(itemsize: int) -> Callable[..., int]:
    kind = KINDS[itemsize]

    def pack_first(matrix: Any, words: np.ndarray) -> int:
        """As `_pack` for the first window, in loops that vectorise."""
        address, width, bits, order, number_bits = matrix
        if width == 1:
            for row in range(len(words)):
                words[row] = key_of(load(kind, address, row), order)
        else:
            for row in range(len(words)):
                words[row] = _window(kind, matrix, row, 0)
        low = high = words[0]
        for row in range(len(words)):
            low, high = min(low, words[row]), max(high, words[row])
        dropped = _dropped_bits(low, high, number_bits)
        for row in range(len(words)):
            words[row] = _word(words[row], low, dropped, number_bits, row)
        return 0 if dropped else 64 // bits

    return jit.kernel(pack_first, INT(_MATRIX, INTS), itemsize)


@register_jitable
def _end_of_run(words: np.ndarray, number_bits: int, stop: int, limit: int) -> int:
    while stop < limit and (words[stop] ^ words[stop - 1]) >> number_bits == 0:
        stop += 1
    return stop


@functools.cache
def _refining_kernel(itemsize: int) -> Callable[..., tuple[int, int, int]]:
    kind = KINDS[itemsize]

    def refine(matrix: Any, words: Any, frames: Any, start: int, depth: int) -> tuple[int, int, int]:
        """Settle words from `start` on, until a long run needs NumPy's sort: returns its ends, and `depth`.

        `frames` is a stack of sorted stretches: where each ends, and its first unsettled column.
        """
        _, width, _, _, number_bits = matrix
        while start < len(words):
            while start == frames[depth, 0]:
                depth -= 1
            stop, column = _end_of_run(words, number_bits, start + 1, frames[depth, 0]), frames[depth, 1]
            if stop - start == 1 or column >= width:
                digit = ~words[start - 1] & 1 << number_bits if start else 0
                for member in range(start, stop):
                    words[member] = digit | words[member] & (1 << number_bits) - 1
                start = stop
                continue
            depth += 1
            frames[depth, 0], frames[depth, 1] = stop, _pack(kind, matrix, words[start:stop], column)
            if stop - start > _SHORT_RUN:
                return start, stop, depth
            for member in range(start + 1, stop):
                word, hole = words[member], member
                while hole > start and words[hole - 1] > word:
                    words[hole] = words[hole - 1]
                    hole -= 1
                words[hole] = word
        return start, start, depth

    return jit.kernel(refine, types.UniTuple(INT, 3)(_MATRIX, INTS, types.int64[:, ::1], INT, INT), itemsize)


@functools.cache
def _cutting_kernel() -> Callable[..., int]:
    def cut(words: np.ndarray, number_bits: int, earliest: int) -> int:
        return _end_of_run(words, number_bits, earliest, len(words))

    return jit.kernel(cut, INT(INTS, INT, INT))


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
    def describe(words: Any, number_bits: int, base: int, first: Any, inverse: Any, counts: Any) -> None:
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
                for column in range(width):
                    values[np.uint64(rank * width + column)] = load(
                        kind, address, rows[rank] * width + column
                    )

    return jit.kernel(take, types.void(INT, INT, INTS, array_of(itemsize)), itemsize)
