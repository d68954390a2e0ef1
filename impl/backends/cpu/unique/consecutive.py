"""Runs of equal neighbours. Threads first count those in each part, to know where to write them."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from impl.backends.cpu.codegen import jit
from impl.backends.cpu.codegen.pointers import load
from impl.backends.cpu.unique.chunks import GRAIN, on_each
from impl.backends.cpu.unique.elements import INTS, KINDS, ORDERS, UNWANTED, array_of
from impl.backends.cpu.unique.intrinsics import BLOCK, INT, compress, differing, popcount, within
from impl.backends.unique.request import Found, Request
from impl.core import dtypes

_MOST_PARTS = 256


def find(address: int, count: int, request: Request) -> Found:
    dtype, order = dtypes.NUMPY_DTYPES[request.dtype], ORDERS[request.dtype]
    kernel = _runs_kernel(dtype.itemsize)
    inverse = np.empty(count, np.int64) if request.inverse else UNWANTED
    if count >= 2 * GRAIN:
        values, counts = _find_in_parts(functools.partial(kernel, address, order), count, inverse, request)
    else:
        values, counts = np.empty(count, dtype), np.empty(count, np.int64) if request.counts else UNWANTED
        length = kernel(address, order, 0, count, 0, values, inverse, counts)
        values.resize(length, refcheck=False)
        if request.counts:
            counts.resize(length, refcheck=False)
    if request.counts:
        _lengths_kernel()(counts, count)
    return Found(values, None, inverse, counts)


def _find_in_parts(
    kernel: Callable[..., int], count: int, inverse: np.ndarray, request: Request
) -> tuple[np.ndarray, np.ndarray]:
    dtype, length = dtypes.NUMPY_DTYPES[request.dtype], max(GRAIN, count // _MOST_PARTS)
    parts = [(start, min(start + length, count)) for start in range(0, count, length)]
    runs = on_each(lambda part: kernel(*part, 0, np.empty(0, dtype), UNWANTED, UNWANTED), parts)
    ranks = [0, *itertools.accumulate(runs)]
    values, starts = np.empty(ranks[-1], dtype), np.empty(ranks[-1] * request.counts, np.int64)

    def write_runs(part: int) -> None:
        own = slice(ranks[part], ranks[part + 1])
        kernel(*parts[part], own.start, values[own], inverse, starts[own])

    on_each(write_runs, [part for part in range(len(parts)) if request.inverse or runs[part]])
    return values, starts


@functools.cache
def _runs_kernel(itemsize: int) -> Callable[..., int]:
    kind = KINDS[itemsize]

    def list_runs(
        address: int,
        order: int,
        start: int,
        stop: int,
        earlier: int,
        values: np.ndarray,
        inverse: np.ndarray,
        starts: np.ndarray,
    ) -> int:
        """Count the runs that open from `start` to `stop`, and list them while `values` has room."""
        edge, positions = np.empty(BLOCK + 1, kind), np.empty(BLOCK, np.int64)
        magnitude, length = order | (order - 1), 0
        for block in range(start, stop, BLOCK):
            size, skipped = min(BLOCK, stop - block), 1 if block == 0 else 0
            here: Any = address + block * itemsize
            if skipped or size < BLOCK:
                for lane in range(skipped, size + 1):
                    edge[lane] = load(kind, here, lane - 1)
                here = np.int64(edge.ctypes.data) + itemsize
            opens = differing(kind, here, here - itemsize)
            if order > 0:
                sign = ~magnitude
                zeros = within(kind, here, 0, 0, 0) | within(kind, here, 0, sign, 0)
                after_zero = zeros << 1 | (load(kind, here, -1) & magnitude == 0)
                numbers = within(kind, here, 0, 0, order) | within(kind, here, 0, sign, order)
                opens = opens & ~(zeros & after_zero) | ~numbers
            opens = (opens | skipped) & ~(-2 << size - 1)

            if opens and length + popcount(opens) <= len(values):
                compress(here, opens, values, length)
                if len(starts):
                    for lane in range(BLOCK):
                        positions[lane] = block + lane
                    compress(positions.ctypes.data, opens, starts, length)
            for lane in range(size if len(inverse) else 0):
                inverse[np.uint64(block + lane)] = earlier + length - 1 + popcount(opens << BLOCK - 1 - lane)
            length += popcount(opens)
        return length

    return jit.kernel(list_runs, INT(INT, INT, INT, INT, INT, array_of(itemsize), INTS, INTS), itemsize)


@functools.cache
def _lengths_kernel() -> Callable[..., None]:
    def starts_to_lengths(starts: np.ndarray, count: int) -> None:
        for run in range(len(starts) - 1):
            starts[run] = starts[run + 1] - starts[run]
        starts[-1] = count - starts[-1]

    return jit.kernel(starts_to_lengths, types.void(INTS, INT))
