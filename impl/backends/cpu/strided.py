"""Fills whose memory or stream indices have gaps or another order.

A *position* counts the target's elements in row-major order. `memory` and `indices` are tables of
(size, stride) that turn it into a byte offset and a stream index; each merges the axes that it can.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import register_jitable

from impl.backends.cpu import jit
from impl.backends.cpu.pointers import BLOCK_COLUMN_BYTES, BLOCK_ROW_BYTES, call, copy_bytes, transpose_block
from impl.backends.cpu.runs import JOB_FIELDS, Job, as_job, make_run
from impl.backends.cpu.vectors import BLOCKS, LANES

_BUFFER_ELEMENTS = 2048
_TABLE, _ROWS = types.int64[:, ::1], types.int64[::1]
_RANGE = (types.int64,) * 3


@register_jitable
def _locate(axes: np.ndarray, position: int, rows: np.ndarray) -> tuple[int, int]:
    """The offset of a position, and how many elements its innermost axis has left.

    `rows`, if not empty, renumbers the outermost axis.
    """
    offset, room = 0, axes[-1, 0] - position
    for axis in range(len(axes) - 1, 0, -1):
        outer = types.int64(np.uint64(position) // np.uint64(axes[axis, 0]))
        inner = position - outer * axes[axis, 0]
        if axis == len(axes) - 1:
            room = axes[axis, 0] - inner
        offset += inner * axes[axis, 1]
        position = outer
    return offset + (rows[position] if len(rows) else position) * axes[0, 1], room


@register_jitable
def _make(job: Job, indices: np.ndarray, rows: np.ndarray, out: int, start: int, count: int) -> None:
    """Make `count` positions from `start` on, side by side at `out`."""
    done = 0
    while done < count:
        index, room = _locate(indices, start + done, rows)
        length = min(room, count - done)
        make_run(job, out + done * job.itemsize, start + done, index, length)
        done += length


@functools.cache
def walking_kernel(itemsize: int) -> Callable[..., None]:
    """Any layout, in row-major order: long contiguous stretches directly, others through a buffer."""

    def fill_walking(
        fields: Any, memory: np.ndarray, indices: np.ndarray, rows: np.ndarray, _: int, start: int, stop: int
    ) -> None:
        job, no_rows, stride = as_job(fields), rows[:0], memory[-1, 1]
        direct = stride == itemsize and (len(memory) == 1 or memory[-1, 0] >= 8 * LANES)
        buffer = np.empty(_BUFFER_ELEMENTS * itemsize, np.uint8)
        taken = buffered = 0
        while start < stop:
            offset, room = _locate(memory, start, no_rows)
            out, count = job.out + offset, min(room, stop - start)
            if direct:
                _make(job, indices, rows, out, start, count)
            else:
                if taken == buffered:
                    taken, buffered = 0, min(_BUFFER_ELEMENTS, stop - start)
                    _make(job, indices, rows, np.int64(buffer.ctypes.data), start, buffered)
                count = min(count, buffered - taken)
                made = np.int64(buffer.ctypes.data) + taken * itemsize
                if stride == itemsize and count >= 16:
                    copy_bytes(out, made, count * itemsize)
                else:
                    for element in range(count):
                        copy_bytes(out + element * stride, made + element * itemsize, itemsize)
                taken += count
            start += count

    return jit.kernel(fill_walking, types.void(JOB_FIELDS, _TABLE, _TABLE, _ROWS, *_RANGE), itemsize)


@functools.cache
def transposing_kernel(itemsize: int) -> Callable[..., None]:
    """A stack of matrices whose columns are contiguous in memory: tiles are made by rows, then turned."""
    block_height, block_width = BLOCK_COLUMN_BYTES // itemsize, BLOCK_ROW_BYTES // itemsize

    def fill_transposing(
        fields: Any, memory: np.ndarray, indices: np.ndarray, tiling: Any, _: int, start: int, stop: int
    ) -> None:
        job, no_rows = as_job(fields), memory[0, :0]
        height, width, tile_height, tile_width = tiling
        tiles_down, tiles_across = -(-height // tile_height), -(-width // tile_width)
        # Padding keeps the rows of a block out of one cache set.
        pitch = tile_width * itemsize + (64 if tile_width >= LANES else 0)
        buffer = np.empty(tile_height * pitch, np.uint8)
        offsets = np.empty(block_width, np.int64)
        for tile in range(start, stop):
            made = np.int64(buffer.ctypes.data)
            strip, top = tile // tiles_down, tile % tiles_down * tile_height
            matrix, left = strip // tiles_across, strip % tiles_across * tile_width
            rows, columns = min(tile_height, height - top), min(tile_width, width - left)
            corner = (matrix * height + top) * width + left
            if pitch == width * itemsize:
                _make(job, indices, no_rows, made, corner, rows * width)
            else:
                for row in range(rows):
                    _make(job, indices, no_rows, made + row * pitch, corner + row * width, columns)

            for column in range(0, columns, block_width):
                group, first = min(block_width, columns - column), made + column * itemsize
                for member in range(group):
                    offsets[member] = _locate(memory, corner + column + member, no_rows)[0]
                turned = rows if group == block_width and rows >= block_height else 0
                for block in range(0, turned, block_height):
                    row = min(block, rows - block_height)  # The last block overlaps the one before.
                    out = job.out + row * itemsize
                    transpose_block(itemsize, out, offsets.ctypes.data, first + row * pitch, pitch)
                for member in range(group):
                    out, source = job.out + offsets[member], first + member * itemsize
                    for row in range(turned, rows):
                        copy_bytes(out + row * itemsize, source + row * pitch, itemsize)

    signature = types.void(JOB_FIELDS, _TABLE, _TABLE, types.UniTuple(types.int64, 4), *_RANGE)
    return jit.kernel(fill_transposing, signature, itemsize)


@functools.cache
def column_kernel() -> Callable[..., None]:
    """A transposed matrix whose rows all begin blocks, straight from `vectors.column_loop_for`.

    Its units of work are strips of four columns and at least `BLOCKS` rows.
    """

    def fill_columns(fields: Any, matrix: Any, _: int, start: int, stop: int) -> None:
        job = as_job(fields)
        height, strips_down, row_blocks, pitch, source_pitch = matrix
        steps = np.array([row_blocks, pitch, source_pitch, 0])
        for strip in range(start, stop):
            across, down = divmod(strip, strips_down)
            top, bottom = height * down // strips_down, height * (down + 1) // strips_down
            # A last vector that overlaps the one before makes the rest.
            for row, vectors in (
                (top, (bottom - top) // BLOCKS),
                (bottom - BLOCKS, min((bottom - top) % BLOCKS, 1)),
            ):
                out, block = (
                    job.out + 4 * across * pitch + row * job.itemsize,
                    job.block + row * row_blocks + across,
                )
                steps[3] = job.source + 4 * across * source_pitch + row * job.source_itemsize
                call(job.loop, (out, steps.ctypes.data, job.parameters, job.key, job.number, block, vectors))

    return jit.kernel(fill_columns, types.void(JOB_FIELDS, types.UniTuple(types.int64, 5), *_RANGE))
