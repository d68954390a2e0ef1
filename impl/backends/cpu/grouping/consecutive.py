"""Runs of equal neighbours: one pass counts them in each part, and another writes them."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import register_jitable

from impl import dtypes
from impl.backends.cpu import jit
from impl.backends.cpu.grouping.elements import BLOCK, INT, INTS, KINDS, ORDERS, UNWANTED, array_of, load
from impl.backends.cpu.grouping.gathering import GRAIN
from impl.backends.cpu.threads import share
from impl.distinct.request import Found, Request


def find(address: int, count: int, request: Request) -> Found:
    dtype, order = dtypes.NUMPY_DTYPES[request.dtype], ORDERS[request.dtype]
    count_runs, write_runs = _counting_kernel(dtype.itemsize), _writing_kernel(dtype.itemsize)
    parts = -(-count // GRAIN)
    lengths = [0] * parts

    def count_parts(_: int, start: int, stop: int) -> None:
        for part in range(start, stop):
            lengths[part] = count_runs(address, order, part * GRAIN, min((part + 1) * GRAIN, count))

    share(count_parts, parts, 1) if parts > 1 else count_parts(0, 0, 1)
    ranks = [0, *itertools.accumulate(lengths)]
    values = np.empty(ranks[-1], dtype)
    inverse = np.empty(count, np.int64) if request.inverse else UNWANTED
    counts = np.empty(ranks[-1], np.int64) if request.counts else UNWANTED

    def write_parts(_: int, start: int, stop: int) -> None:
        ends = start * GRAIN, min(stop * GRAIN, count), count, ranks[start], ranks[stop]
        write_runs(address, order, ends, values, inverse, counts)

    share(write_parts, parts, 1) if parts > 1 else write_parts(0, 0, 1)
    return Found(values, None, inverse, counts)


@register_jitable
def _starts_run(kind: Any, address: int, order: int, position: int) -> bool:
    pattern, previous = load(kind, address, position), load(kind, address, position - 1)
    if order <= 0:
        return pattern != previous
    magnitudes = (pattern | previous) & (order | (order - 1))
    return (magnitudes != 0) & ((pattern != previous) | (magnitudes > order))


@functools.cache
def _counting_kernel(itemsize: int) -> Callable[..., int]:
    kind = KINDS[itemsize]

    def count_runs(address: int, order: int, start: int, stop: int) -> int:
        runs = 1 if start == 0 else 0
        for position in range(max(start, 1), stop):
            runs += _starts_run(kind, address, order, position)
        return runs

    return jit.kernel(count_runs, INT(INT, INT, INT, INT), itemsize)


@functools.cache
def _writing_kernel(itemsize: int) -> Callable[..., None]:
    kind = KINDS[itemsize]

    def write_runs(address: int, order: int, ends: Any, values: Any, inverse: Any, counts: Any) -> None:
        """Write the runs that start in a part. Going backwards leaves the first element of each."""
        start, stop, count, lowest, rank = ends
        rank, end = rank - 1, stop
        if len(counts) and rank >= lowest:
            while end < count and not _starts_run(kind, address, order, end):
                end += 1
        opens = np.empty(BLOCK, np.uint8)
        for top in range(stop, start, -BLOCK):
            bottom, runs = max(top - BLOCK, start), 0
            opens[0] = 1
            for lane in range(1 if bottom == 0 else 0, top - bottom):
                opens[lane] = _starts_run(kind, address, order, bottom + lane)
            for lane in range(top - bottom):
                runs += opens[lane]
            if runs == 0:
                for lane in range(top - bottom if len(inverse) else 0):
                    inverse[np.uint64(bottom + lane)] = rank
                continue
            for position in range(top - 1, bottom - 1, -1):
                if len(inverse):
                    inverse[np.uint64(position)] = rank
                if rank >= lowest:
                    values[np.uint64(rank)] = load(kind, address, position)
                    if len(counts):
                        counts[np.uint64(rank)] = end - position
                opened = np.int64(opens[np.uint64(position - bottom)])
                rank, end = rank - opened, position if opened else end

    signature = types.void(INT, INT, types.UniTuple(INT, 5), array_of(itemsize), INTS, INTS)
    return jit.kernel(write_runs, signature, itemsize)
