"""Copying between memory of any layout and a contiguous buffer, in row-major order."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numba import types
from numba.core.ccallback import CFunc
from numba.extending import register_jitable

from impl.arrays.view import View, describe
from impl.backends.cpu.codegen import jit
from impl.backends.cpu.codegen.pointers import (
    BLOCK_COLUMN_BYTES,
    BLOCK_OFFSET_BYTES,
    BLOCK_ROW_BYTES,
    call,
    copy_bytes,
    copy_spaced,
    pointer,
    prefetch,
    stack_bytes,
    transpose_block,
)
from impl.backends.cpu.codegen.records import Record, record_at, table, table_at
from impl.backends.cpu.parallel import parallel_for
from impl.backends.cpu.parallel.tasks import Task, compile_task, run_task
from impl.core.layout import merged_axes
from impl.core.types import Sizes

BUFFER_BYTES = 1 << 18
"""Room for enough rows of a transposed matrix to use whole cache lines of it."""

_GRAIN = 1 << 17
_TILE_WIDTH = 8
_SHORT_ROW_BYTES, _LINE_BYTES = 32, 64


class _Copy(NamedTuple):
    gather: int
    out: int
    source: int
    axes: int
    itemsize: int


def contiguous(view: View) -> View:
    if view.strides is None:
        return view
    copy, axes = describe(np.empty(view.shape, f"i{view.itemsize}")), axes_of(view.shape, view.strides)
    arguments = _Copy(
        gatherer(view.itemsize).address, copy.address, view.address, axes.address, view.itemsize
    )
    run_task(_copying_task(), arguments, view.size, _GRAIN, for_tensor=not isinstance(view.array, np.ndarray))
    return copy


@functools.cache
def _copying_task() -> Task:
    def copy(start: int, stop: int, arguments: int) -> None:
        gather, out, source, axes, itemsize = record_at(_Copy, arguments)
        call(gather, (out + start * itemsize, source, axes, start, stop - start))

    return compile_task(copy)


def take(values: np.ndarray, order: np.ndarray, axis: int) -> np.ndarray:
    if not values.flags.c_contiguous:  # `take` would copy it first.
        return values[(slice(None),) * axis + (order,)]
    stacks = values.reshape(math.prod(values.shape[:axis]), *values.shape[axis:])
    result = np.empty_like(stacks)

    # With its default mode, `take` writes through a buffer.
    def take_part(start: int, stop: int) -> None:
        if len(stacks) == 1:
            stacks.take(order[start:stop], 1, result[:, start:stop], "clip")
        else:
            stacks[start:stop].take(order, 1, result[start:stop], "clip")

    parts = len(order) if len(stacks) == 1 else len(stacks)
    parallel_for(take_part, parts, parts if values.dtype.hasobject else -(-_GRAIN * parts // values.size))
    return result.reshape(values.shape)


@functools.lru_cache(maxsize=256)
def axes_of(shape: Sizes, strides: Sizes) -> Record:
    """A table of (size, stride), with at least two axes."""
    return table([(1, 0), (1, 0), *merged_axes(shape, strides)])


@register_jitable
def locate(axes: np.ndarray, position: int, rows: int) -> tuple[int, int]:
    """The offset of a position, and how many elements its innermost axis has left.

    `rows`, if not null, renumbers the outermost axis.
    """
    offset, room = 0, axes[-1, 0] - position
    for axis in range(len(axes) - 1, 0, -1):
        outer = types.int64(np.uint64(position) // np.uint64(axes[axis, 0]))
        inner = position - outer * axes[axis, 0]
        if axis == len(axes) - 1:
            room = axes[axis, 0] - inner
        offset += inner * axes[axis, 1]
        position = outer
    return offset + (pointer(rows, np.int64)[position] if rows else position) * axes[0, 1], room


@register_jitable(forceinline=True, error_model="numpy")
def _next_rows(axes: np.ndarray, start: int, stop: int) -> tuple[int, int, int]:
    """The offset, rows and columns of what begins at `start`: part of a row, or whole rows of one matrix."""
    (offset, room), height, width = locate(axes, start, 0), axes[-2, 0], axes[-1, 0]
    columns = min(room, stop - start)
    rows = min(height - start // width % height, (stop - start) // width) if columns == width else 1
    return offset, rows, columns


@register_jitable(forceinline=True)
def _copy_row(out: int, source: int, size: int, down: int) -> None:
    """Fetch the next row meanwhile, since the processor cannot guess where that begins."""
    if size < _LINE_BYTES:
        copy_bytes(out, source, size)
        return
    last = size - _LINE_BYTES
    for offset in range(0, last, _LINE_BYTES):
        prefetch(source + down + offset)
        copy_bytes(out + offset, source + offset, _LINE_BYTES)
    copy_bytes(out + last, source + last, _LINE_BYTES)


@register_jitable
def _repeat(out: int, made: int, size: int) -> None:
    """Continue the first bytes at `out`, doubling them."""
    while made < size:
        copy_bytes(out + made, out, min(made, size - made))
        made *= 2


@functools.cache
def gatherer(itemsize: int) -> CFunc:
    """A C function that copies `count` elements, from position `start` on, side by side to `out`."""
    block_rows, block_columns = BLOCK_ROW_BYTES // itemsize, BLOCK_COLUMN_BYTES // itemsize

    def gather(out: int, address: int, axes_address: int, start: int, count: int) -> None:
        axes, offsets = table_at(axes_address), stack_bytes(BLOCK_OFFSET_BYTES)
        down, across, pitch, stop = axes[-2, 1], axes[-1, 1], axes[-1, 0] * itemsize, start + count
        while start < stop:
            offset, wanted, columns = _next_rows(axes, start, stop)
            corner, rows, turned = address + offset, wanted if down else 1, 0
            if down == itemsize and rows >= block_rows:
                turned = columns - columns % block_columns
                for line in range(block_rows):
                    pointer(offsets, np.int64)[line] = line * pitch
                for left in range(0, turned, block_columns):
                    for top in range(0, rows, block_rows):
                        line = min(top, rows - block_rows)  # The last block overlaps the one before.
                        to, source = (
                            out + line * pitch + left * itemsize,
                            corner + line * down + left * across,
                        )
                        transpose_block(itemsize, to, offsets, source, across)
            # Narrow tiles use each cache line of a transposed source before it is evicted.
            tile = _TILE_WIDTH if rows > 1 and abs(down) < abs(across) else columns
            for left in range(turned, columns, tile):
                size = min(tile, columns - left)
                for line in range(rows):
                    to, source = out + line * pitch + left * itemsize, corner + line * down + left * across
                    if across == itemsize and size * itemsize >= _SHORT_ROW_BYTES:
                        _copy_row(to, source, size * itemsize, down)
                    else:
                        copy_spaced(itemsize, to, itemsize, source, across, size)
            _repeat(out, rows * pitch, wanted * pitch)
            out, start = out + wanted * columns * itemsize, start + wanted * columns

    return jit.c_function(gather, 5, itemsize)


@functools.cache
def scatterer(itemsize: int) -> CFunc:
    """The reverse of `gatherer`'s function, with the same arguments."""

    def scatter(buffer: int, address: int, axes_address: int, start: int, count: int) -> None:
        axes, stop = table_at(axes_address), start + count
        down, across = axes[-2, 1], axes[-1, 1]
        while start < stop:
            offset, rows, columns = _next_rows(axes, start, stop)
            for row in range(rows):
                out, made = address + offset + row * down, buffer + row * columns * itemsize
                if across == itemsize and columns * itemsize >= _SHORT_ROW_BYTES:
                    copy_bytes(out, made, columns * itemsize)
                else:
                    copy_spaced(itemsize, out, across, made, itemsize, columns)
            buffer, start = buffer + rows * columns * itemsize, start + rows * columns

    return jit.c_function(scatter, 5, itemsize)
