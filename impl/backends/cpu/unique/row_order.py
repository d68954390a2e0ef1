"""Ordering rows by sorts of 64-bit words, the highest digits first.

A *field* is a key without the bits that are the same in the whole matrix, and a *window* is as many fields
as fill 64 bits. A *word* holds a digit above the number of a row, so a vectorised sort of words is a stable
argsort. The digit is the leading bits in which a window varies among rows that are tied so far.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numba import types
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import register_jitable

from impl.backends.cpu.codegen import jit
from impl.backends.cpu.codegen.pointers import load, prefetch
from impl.backends.cpu.parallel import thread_count
from impl.backends.cpu.unique.chunks import on_each
from impl.backends.cpu.unique.elements import INTS, KINDS, ORDERS, Kind, key_of
from impl.backends.cpu.unique.intrinsics import INT
from impl.backends.cpu.unique.sorting import SORT_GRAIN
from impl.core import dtypes

_PART = 1 << 16
_SHORT_RUN = 32
LOOK_AHEAD = 24
_SIGN = -(1 << 63)
Matrix: TypeAlias = tuple[int, ...]
_MATRIX = types.UniTuple(INT, 8)
"""Address, columns, order, number bits; least key, low bits cut, bits in a field, fields in a window."""


def sorted_words(address: int, height: int, width: int, dtype: str) -> tuple[list[np.ndarray], int]:
    """The words in the order of their rows, in parts, and the bits in a row's number.

    Equal rows lie in one part, and there only equal neighbours share a digit.
    """
    itemsize, number_bits = dtypes.NUMPY_DTYPES[dtype].itemsize, (height - 1).bit_length()
    words = np.empty(height, np.int64)
    matrix, column = _packing_kernel(itemsize)(address, width, ORDERS[dtype], number_bits, words)
    _sort(words)
    parts = [words] if height < 2 * SORT_GRAIN else _cut_between_runs(words, number_bits)
    if column < width:
        refine = _refining_kernel(itemsize)
        deepest = -(-width // matrix[-1]) * -(-64 // (63 - number_bits))

        def break_ties(part: np.ndarray) -> None:
            frames, scratch = np.empty((min(deepest, len(part)) + 1, 2), np.int64), np.empty_like(part)
            frames[0] = len(part), column
            start = depth = 0
            while start < len(part):
                start, stop, depth = refine(matrix, part, scratch, frames, start, depth)
                part[start:stop].sort()

        on_each(break_ties, parts)
    return parts, number_bits


def _cut_between_runs(words: np.ndarray, number_bits: int) -> list[np.ndarray]:
    last_of_runs = words[_PART::_PART] | (1 << number_bits) - 1
    return [part for part in np.split(words, words.searchsorted(last_of_runs, "right")) if len(part)]


def _sort(words: np.ndarray) -> None:
    """In place. Partitions make an independent part for each thread."""
    if len(words) < 2 * SORT_GRAIN:
        words.sort()
        return
    parts, threads = [words], min(thread_count(), len(words) // SORT_GRAIN)

    while len(parts) < threads:
        on_each(lambda part: part.partition(len(part) // 2), parts)
        parts = [half for part in parts for half in (part[: len(part) // 2], part[len(part) // 2 :])]
    on_each(np.ndarray.sort, parts)


@register_jitable(forceinline=True)
def _window(kind: Kind, matrix: Matrix, row: int, column: int) -> int:
    address, width, order, _, least, cut, bits, fields = matrix
    window = 0
    for at in range(row * width + column, row * width + min(column + fields, width)):
        field = np.uint64(key_of(load(kind, address, at), order) - least) >> np.uint64(cut)
        window = window << (bits & 63) | types.int64(field)
    return window ^ _SIGN


@register_jitable(forceinline=True)
def _word(window: int, low: int, dropped: int, number_bits: int, row: int) -> Any:
    return np.int64(np.uint64(window - low) >> np.uint64(dropped)) << number_bits | row


@register_jitable
def _range_of(windows: np.ndarray, number_bits: int) -> tuple[int, int, int]:
    """The least, the greatest, and how many low bits of their difference a digit has no room for."""
    low = high = windows[0]
    for member in range(len(windows)):
        low, high = min(low, windows[member]), max(high, windows[member])
    return low, high, max(number_bits + 1 - leading_zeros(high - low), 0)


@functools.cache
def _packing_kernel(itemsize: int) -> Callable[..., tuple[tuple[int, ...], int]]:
    kind = KINDS[itemsize]

    def pack_first(
        address: int, width: int, order: int, number_bits: int, words: np.ndarray
    ) -> tuple[Any, int]:
        """Make the first words. Returns the matrix, and the first column that they leave unsettled."""
        least = most = sample = key_of(load(kind, address, 0), order)
        varying = 0
        for at in range(len(words) * width):
            key = key_of(load(kind, address, at), order)
            least, most, varying = min(least, key), max(most, key), varying | key ^ sample
        cut = trailing_zeros(varying) & 63
        bits = max(64 - leading_zeros(most - least) - cut, 1)
        matrix = address, width, order, number_bits, least, cut, bits, 64 // bits
        if width == 1:
            dropped = max(bits + number_bits - 63, 0)
            for row in range(len(words)):
                words[row] = _word(
                    key_of(load(kind, address, row), order), least, cut + dropped, number_bits, row
                )
        else:
            for row in range(len(words)):
                words[row] = _window(kind, matrix, row, 0)
            low, _, dropped = _range_of(words, number_bits)
            for row in range(len(words)):
                words[row] = _word(words[row], low, dropped, number_bits, row)
        return matrix, 0 if dropped else 64 // bits if varying else width

    return jit.kernel(pack_first, types.Tuple((_MATRIX, INT))(INT, INT, INT, INT, INTS), itemsize)


@register_jitable
def _pack(kind: Kind, matrix: Matrix, words: np.ndarray, scratch: np.ndarray, column: int) -> int:
    """Give tied words their next digit that varies. Returns the first column that this leaves unsettled."""
    width, number_bits, fields = matrix[1], matrix[3], matrix[7]
    numbers, windows = (1 << number_bits) - 1, scratch[: len(words)]
    while column < width:
        for member in range(len(words)):
            windows[member] = _window(kind, matrix, words[member] & numbers, column)
        low, high, dropped = _range_of(windows, number_bits)
        if low != high:
            for member in range(len(words)):
                words[member] = _word(windows[member], low, dropped, number_bits, words[member] & numbers)
            return column if dropped else column + fields
        column += fields
    return column


@functools.cache
def _refining_kernel(itemsize: int) -> Callable[..., tuple[int, int, int]]:
    kind = KINDS[itemsize]

    def refine(
        matrix: Matrix, words: np.ndarray, scratch: np.ndarray, frames: np.ndarray, start: int, depth: int
    ) -> tuple[int, int, int]:
        """Settle words from `start` on, until a long run needs NumPy's sort: returns its ends, and `depth`.

        `frames` is a stack of sorted stretches: where each ends, and its first unsettled column.
        """
        width, number_bits = matrix[1], matrix[3]
        numbers, fetched = (1 << number_bits) - 1, start
        while start < len(words):
            while start == frames[depth, 0]:
                depth -= 1
            stop, limit, column = start + 1, frames[depth, 0], frames[depth, 1]
            while stop < limit and (words[stop] ^ words[start]) >> number_bits == 0:
                stop += 1
            for ahead in range(max(fetched, stop), min(stop + LOOK_AHEAD, len(words) - 1)):
                if (words[ahead] ^ words[ahead + 1]) >> number_bits == 0:
                    for tied in (words[ahead], words[ahead + 1]):
                        prefetch(matrix[0] + (tied & numbers) * width * itemsize)
                fetched = ahead + 1
            if stop - start == 1 or column >= width:
                digit = ~words[start - 1] & 1 << number_bits if start else 0
                for member in range(start, stop):
                    words[member] = digit | words[member] & numbers
                start = stop
                continue
            depth += 1
            frames[depth, 0], frames[depth, 1] = stop, _pack(kind, matrix, words[start:stop], scratch, column)
            if stop - start > _SHORT_RUN:
                return start, stop, depth
            for member in range(start + 1, stop):
                word, hole = words[member], member
                while hole > start and words[hole - 1] > word:
                    words[hole] = words[hole - 1]
                    hole -= 1
                words[hole] = word
        return start, start, depth

    return jit.kernel(
        refine, types.UniTuple(INT, 3)(_MATRIX, INTS, INTS, types.int64[:, ::1], INT, INT), itemsize
    )
