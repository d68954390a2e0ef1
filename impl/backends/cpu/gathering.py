"""Reading memory of any layout in row-major order."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import register_jitable

from impl.backends.cpu import crew, jit
from impl.backends.cpu.pointers import (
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
from impl.backends.cpu.records import Record, record_at, table, table_at
from impl.layout import View, merged_axes

BUFFER_BYTES = 1 << 18
"""Room for enough rows of a transposed matrix to use whole cache lines of it."""

_GRAIN = 1 << 15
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
    copy, axes = View(np.empty(view.shape, f"i{view.itemsize}")), axes_of(view.shape, view.strides)
    arguments = _Copy(
        gatherer(view.itemsize).address, copy.address, view.address, axes.address, view.itemsize
    )
    crew.share(_copying_task().address, crew.padded(arguments), view.size, _GRAIN)
    return copy


@functools.cache
def _copying_task() -> Any:
    def copy(arguments: int, _: int, start: int, stop: int) -> None:
        gather, out, source, axes, itemsize = record_at(_Copy, arguments)
        call(gather, (out + start * itemsize, source, axes, start, stop - start))

    return jit.callback(copy, crew.TASK, None)


@functools.lru_cache(maxsize=256)
def axes_of(shape: tuple[int, ...], strides: tuple[int, ...]) -> Record:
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
def gatherer(itemsize: int) -> Any:
    """A C function that copies `count` elements, from position `start` on, side by side to `out`."""
    block_rows, block_columns = BLOCK_ROW_BYTES // itemsize, BLOCK_COLUMN_BYTES // itemsize

    def gather(out: int, address: int, axes_address: int, start: int, count: int) -> None:
        axes, offsets = table_at(axes_address), stack_bytes(BLOCK_OFFSET_BYTES)
        height, down, width, across = axes[-2, 0], axes[-2, 1], axes[-1, 0], axes[-1, 1]
        pitch, stop = width * itemsize, start + count
        while start < stop:
            offset, room = locate(axes, start, 0)
            corner, columns = address + offset, min(room, stop - start)
            wanted = min(height - start // width % height, (stop - start) // width) if columns == width else 1
            rows, turned = wanted if down else 1, 0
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

    return jit.callback(gather, types.void(*[types.int64] * 5), itemsize)
