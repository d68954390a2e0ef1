"""Copying a window of each item of a batch."""

import functools
import math
from typing import NamedTuple

import numpy as np

from impl.arrays.view import View
from impl.backends.cpu.codegen.pointers import call, pointer
from impl.backends.cpu.codegen.records import Record, record_at, table, table_at
from impl.backends.cpu.fill.gather import axes_of, gatherer, locate
from impl.backends.cpu.parallel.tasks import Task, compile_task, run_task
from impl.core.layout import memory_order, merged_axes
from impl.core.types import Sizes

_GRAIN_BYTES = 1 << 20


class _Arguments(NamedTuple):
    out: int
    source: int
    corners: int
    layout: int


class _Layout(NamedTuple):
    gather: int
    itemsize: int
    window_size: int
    window_axes: int
    batch_axes: int
    window_rank: int
    window_strides: int


def copy_windows(source: View, corners: np.ndarray, out: View) -> None:
    layout = _layout(out.shape, source.byte_strides(), out.byte_strides(), out.itemsize, corners.ndim - 1)
    arguments = _Arguments(out.address, source.address, corners.ctypes.data, layout.address)
    for_tensor = not isinstance(out.array, np.ndarray)
    run_task(_task(), arguments, out.size, _GRAIN_BYTES // out.itemsize, for_tensor)


@functools.lru_cache(maxsize=256)
def _layout(shape: Sizes, strides: Sizes, out_strides: Sizes, itemsize: int, batch_rank: int) -> Record:
    window, steps = shape[batch_rank:], strides[batch_rank:]
    order = memory_order(out_strides[batch_rank:])
    window_axes = axes_of(tuple(window[axis] for axis in order), tuple(steps[axis] for axis in order))
    batch_axes = table(merged_axes(shape[:batch_rank], strides[:batch_rank]) or [(1, 0)])
    gather = gatherer(itemsize).address
    return Record((gather, itemsize, math.prod(window), window_axes, batch_axes, len(window), Record(steps)))


@functools.cache
def _task() -> Task:
    def crop(start: int, stop: int, arguments: int) -> None:
        out, source, corners_address, layout = record_at(_Arguments, arguments)
        gather, itemsize, size, window_axes, batch_axes, rank, strides_address = record_at(_Layout, layout)
        corners, strides = pointer(corners_address, np.int64), pointer(strides_address, np.int64)
        for item in range(start // size, (stop - 1) // size + 1):
            window = source + locate(table_at(batch_axes), item, 0)[0]
            for axis in range(rank):
                window += corners[item * rank + axis] * strides[axis]
            begin, end = max(start, item * size), min(stop, (item + 1) * size)
            call(gather, (out + begin * itemsize, window, window_axes, begin - item * size, end - begin))

    return compile_task(crop)
