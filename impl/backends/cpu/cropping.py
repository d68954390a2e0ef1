"""Copying a window of each item of a batch, from a corner that is drawn on the way."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from impl.backends.cpu import crew, gathering, jit
from impl.backends.cpu.filling import prepare
from impl.backends.cpu.gathering import locate
from impl.backends.cpu.pointers import call, pointer
from impl.backends.cpu.records import Record, record_at, table, table_at
from impl.backends.cpu.runs import Fill, job_of, make_run
from impl.layout import Sizes, merged_axes
from impl.maps import Program

_ITEMS_AT_ONCE = 256
_GRAIN_BYTES = 1 << 17


class _Layout(NamedTuple):
    gather: int
    itemsize: int
    window_size: int
    window_axes: Any
    batch_axes: Any
    corners: Any
    """For each axis of the window, the recipe that draws its start (or 0), and its stride."""


class Cropper:
    """`corners` has a program of int64 for each axis of the window, or None where it cannot move.

    The result is dense, with its axes in `order`, which begins with those of the batch.
    """

    def __init__(
        self, shape: Sizes, strides: Sizes, order: Sizes, itemsize: int, corners: Sequence[Program | None]
    ) -> None:
        leading = len(shape) - len(corners)
        window_size, recipes = (
            math.prod(shape[leading:]),
            [prepare(each).recipe if each else 0 for each in corners],
        )
        layout = _Layout(
            gathering.gatherer(itemsize).address,
            itemsize,
            window_size,
            gathering.axes_of(*(tuple(each[axis] for axis in order[leading:]) for each in (shape, strides))),
            table(merged_axes(shape[:leading], strides[:leading]) or [(1, 0)]),
            table(list(zip(recipes, strides[leading:], strict=True))),
        )
        self._layout, self._task, self._size = Record(layout), _task().address, math.prod(shape)
        self._grain = min(_GRAIN_BYTES // itemsize, _ITEMS_AT_ONCE * window_size)
        self._scratch_bytes = 8 * min(_ITEMS_AT_ONCE, self._size // window_size) * (1 + len(corners))

    def cut(self, out: int, source: int, stream: tuple[int, int], for_tensor: bool) -> None:
        arguments = 0, out, source, stream[0], stream[1], 0, 0, self._layout.address, 0
        crew.share(self._task, arguments, self._size, self._grain, self._scratch_bytes, 1, for_tensor)


@functools.cache
def _task() -> Any:
    def crop(arguments: int, scratch: int, start: int, stop: int) -> None:
        fill = record_at(Fill, arguments)
        gather, itemsize, size, window_axes, batch_axes, corners_address = record_at(_Layout, fill.layout)
        batch, corners, last = table_at(batch_axes), table_at(corners_address), (stop - 1) // size
        for first in range(start // size, last + 1, _ITEMS_AT_ONCE):
            items, rank = min(_ITEMS_AT_ONCE, last + 1 - first), len(corners)
            sources, starts = pointer(scratch, np.int64), pointer(scratch + 8 * items, np.int64)
            for item in range(items):
                sources[item] = fill.source + locate(batch, first + item, 0)[0]
            for axis in range(rank):
                if corners[axis, 0]:
                    job = job_of((corners[axis, 0], 0, 0, fill.key, fill.number, 0, 0))
                    make_run(job, scratch + 8 * items, 0, first * rank, items * rank)
                    for item in range(items):
                        sources[item] += starts[item * rank + axis] * corners[axis, 1]
            for item in range(items):
                origin = (first + item) * size
                begin, end = max(start, origin), min(stop, origin + size)
                call(
                    gather,
                    (fill.out + begin * itemsize, sources[item], window_axes, begin - origin, end - begin),
                )

    return jit.callback(crop, crew.TASK, None)
