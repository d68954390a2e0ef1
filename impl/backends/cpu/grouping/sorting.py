"""Values and counts of wide elements: NumPy's vectorised sort of their keys."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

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
    key_of,
    load,
    pattern_of,
    restore_shared_keys,
)
from impl.backends.cpu.grouping.gathering import GRAIN
from impl.backends.cpu.threads import share, thread_count
from impl.distinct.request import Found, Request

_SORT_GRAIN = 1 << 15


def sort(keys: np.ndarray) -> None:
    """In place. Partitions make one independent part for each thread."""
    if len(keys) < 2 * _SORT_GRAIN:
        return keys.sort()
    parts, threads = [keys], min(thread_count(), len(keys) // _SORT_GRAIN)
    while len(parts) < threads:
        _each(parts, lambda part: part.partition(len(part) // 2))
        parts = [half for part in parts for half in (part[: len(part) // 2], part[len(part) // 2 :])]
    return _each(parts, np.ndarray.sort)


def _each(parts: list[np.ndarray], action: Callable[[np.ndarray], None]) -> None:
    share(lambda _, start, stop: list(map(action, parts[start:stop])), len(parts), 1)


def find(address: int, count: int, request: Request) -> Found:
    """Sorted values, and int64 counts."""
    dtype, order = dtypes.NUMPY_DTYPES[request.dtype], ORDERS[request.dtype]
    itemsize = dtype.itemsize
    keys, encode = np.empty(count, KINDS[itemsize]), _encoding_kernel(itemsize)
    if count < 2 * GRAIN:
        encode(address, order, keys)
    else:
        share(
            lambda _, start, stop: encode(address + start * itemsize, order, keys[start:stop]), count, GRAIN
        )
    sort(keys)
    counts = np.empty(count, np.int64) if request.counts else UNWANTED
    length, has_nan = _collapsing_kernel(itemsize)(address, order, keys, counts)
    keys.resize(length, refcheck=False)
    if request.counts:
        counts.resize(length, refcheck=False)
    return Found(keys.view(dtype), None, None, counts, has_nan)


@functools.cache
def _encoding_kernel(itemsize: int) -> Callable[..., None]:
    kind = KINDS[itemsize]

    def encode(address: int, order: int, keys: np.ndarray) -> None:
        for position in range(len(keys)):
            keys[position] = key_of(load(kind, address, position), order)

    return jit.kernel(encode, types.void(INT, INT, array_of(itemsize)), itemsize)


@functools.cache
def _collapsing_kernel(itemsize: int) -> Callable[..., tuple[int, bool]]:
    kind = KINDS[itemsize]

    def collapse(address: int, order: int, keys: Any, counts: Any) -> tuple[int, bool]:
        """Move one of each sorted key to the front, as its pattern."""
        last, previous, one = np.uint64(0), keys[0], np.uint64(1)
        for start in range(0, len(keys), BLOCK):
            stop = min(start + BLOCK, len(keys))
            for position in range(stop - 1 if keys[stop - 1] == previous else start, stop):
                key = keys[np.uint64(position)]
                last += one if key != previous else np.uint64(0)
                keys[last] = previous = key
                if len(counts):
                    counts[last] = position + 1
        length = np.int64(last) + 1
        for rank in range(min(length, len(counts)) - 1, 0, -1):
            counts[np.uint64(rank)] -= counts[np.uint64(rank - 1)]
        for rank in range(length):
            keys[rank] = pattern_of(np.int64(keys[rank]), order)
        return length, restore_shared_keys(kind, address, len(keys), order, keys[:length])

    return jit.kernel(
        collapse, types.Tuple((INT, types.boolean))(INT, INT, array_of(itemsize), INTS), itemsize
    )
