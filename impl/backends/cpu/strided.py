"""Fills whose memory or stream indices have gaps or another order. Each is a task of the crew.

A *position* counts the target's elements in row-major order. `memory` and `indices` are tables of
(size, stride) that turn it into a byte offset and a stream index; each merges the axes that it can.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from impl.backends.cpu import crew, jit
from impl.backends.cpu.gathering import locate
from impl.backends.cpu.pointers import (
    BLOCK_COLUMN_BYTES,
    BLOCK_OFFSET_BYTES,
    BLOCK_ROW_BYTES,
    call,
    copy_bytes,
    copy_spaced,
    pointer,
    stack_bytes,
    transpose_block,
)
from impl.backends.cpu.records import on_stack, record_at, table_at
from impl.backends.cpu.runs import Fill, Job, job_of, make_run, moved, word_of
from impl.backends.cpu.vectors import BLOCKS, LANES, WORDLESS_LANES

BUFFER_ELEMENTS = 2048
_LISTED_BLOCKS = 256
_LIST_BYTES, _LISTED_VALUE_BYTES = 8 * _LISTED_BLOCKS, 32 * _LISTED_BLOCKS


class Walk(NamedTuple):
    memory: Any
    indices: Any
    listed_loop: int
    gather: int
    """With `source_axes`, it reads a source that is not contiguous. Else 0."""
    source_axes: Any
    stretch: int
    """The positions whose source is gathered at once."""


class Tiling(NamedTuple):
    memory: Any
    indices: Any
    listed_loop: int
    gather: int
    source_axes: Any
    height: int
    width: int
    tile_height: int
    tile_width: int
    pitch: int


class Strips(NamedTuple):
    loop: int
    height: int
    strips_down: int
    row_blocks: int
    pitch: int
    source_pitch: int


@register_jitable
def _make(job: Job, index_table: int, listed_loop: int, rows: int, out: int, start: int, count: int) -> None:
    """Make `count` positions from `start` on, side by side at `out`."""
    indices, stop = table_at(index_table), start + count
    if listed_loop:
        _make_short_runs(job, listed_loop, indices, rows, out, start, stop)
        return
    while start < stop:
        index, room = locate(indices, start, rows)
        length = min(room, stop - start)
        make_run(job, out, start, index, length)
        out, start = out + length * job.itemsize, start + length


@register_jitable
def _make_short_runs(
    job: Job, loop: int, indices: np.ndarray, rows: int, out: int, start: int, stop: int
) -> None:
    """Each run would leave most of a vector unused, so list the blocks of many and make them together."""
    listed, made = stack_bytes(_LIST_BYTES), stack_bytes(_LISTED_VALUE_BYTES)
    blocks = pointer(listed, np.int64)
    firsts, lengths = pointer(stack_bytes(_LIST_BYTES), np.int64), pointer(stack_bytes(_LIST_BYTES), np.int64)
    while start < stop:
        runs = used = 0
        while start < stop and used < _LISTED_BLOCKS:
            index, room = locate(indices, start, rows)
            block, skipped = word_of(job, index)
            length = min(room, stop - start, 4 * (_LISTED_BLOCKS - used) - skipped)
            needed = (skipped + length + 3) >> 2
            for step in range(needed):
                blocks[used + step] = block + step
            firsts[runs], lengths[runs] = 4 * used + skipped, length
            runs, used, start = runs + 1, used + needed, start + length
        call(loop, (made, listed, job.parameters, job.key, job.number, 0, -(-used // BLOCKS)))
        for run in range(runs):
            copy_bytes(out, made + firsts[run] * job.itemsize, lengths[run] * job.itemsize)
            out += lengths[run] * job.itemsize


@functools.cache
def walking_task(itemsize: int) -> Any:
    """Any layout, in row-major order: long contiguous stretches directly, others through a buffer."""

    def fill_walking(arguments: int, buffer: int, start: int, end: int) -> None:
        fill = record_at(Fill, arguments)
        job, walk = job_of(fill), record_at(Walk, fill.layout)
        memory = table_at(walk.memory)
        stride, gathered = memory[-1, 1], buffer + BUFFER_ELEMENTS * itemsize
        width, long_row = memory[-1, 0], WORDLESS_LANES if job.wordless else 8 * LANES
        direct = stride == itemsize and (len(memory) == 1 or width >= long_row)
        stop, taken, buffered = start, 0, 0
        while start < end:
            if start == stop:
                stop = min(start + walk.stretch, end)
                if walk.gather:
                    call(walk.gather, (gathered, fill.source, walk.source_axes, start, stop - start))
                    job = moved(job, gathered - start * job.source_itemsize, job.block)
            offset, room = locate(memory, start, 0)
            out, count = job.out + offset, min(room, stop - start)
            if direct:
                _make(job, walk.indices, walk.listed_loop, fill.rows, out, start, count)
            else:
                if taken == buffered:
                    taken, buffered = 0, min(BUFFER_ELEMENTS, stop - start)
                    _make(job, walk.indices, walk.listed_loop, fill.rows, buffer, start, buffered)
                count, rows, down = min(count, buffered - taken), 1, 0
                if count == width and len(memory) > 1:  # Short rows go many at a time.
                    height, down = memory[-2, 0], memory[-2, 1]
                    rows = min((buffered - taken) // width, height - start // width % height)
                for row in range(rows):
                    to, made = out + row * down, buffer + (taken + row * count) * itemsize
                    if stride == itemsize and count >= 16:
                        copy_bytes(to, made, count * itemsize)
                    else:
                        copy_spaced(itemsize, to, stride, made, itemsize, count)
                count *= rows
                taken += count
            start += count

    return jit.callback(fill_walking, crew.TASK, itemsize)


@register_jitable
def _gather_tile(
    tiling: Tiling, source: int, itemsize: int, out: int, corner: int, rows: int, columns: int
) -> None:
    axes = table_at(tiling.source_axes)
    if (axes[-2, 0], axes[-1, 0]) == (tiling.height, tiling.width):
        tile_axes = on_stack((3, 2, 1, 0, rows, axes[-2, 1], columns, axes[-1, 1]))  # As `axes_of` has them.
        call(tiling.gather, (out, source + locate(axes, corner, 0)[0], tile_axes, 0, rows * columns))
        return
    at_once = rows if columns == tiling.width else 1
    for row in range(0, rows, at_once):
        position, to = corner + row * tiling.width, out + row * columns * itemsize
        call(tiling.gather, (to, source, tiling.source_axes, position, at_once * columns))


@functools.cache
def transposing_task(itemsize: int) -> Any:
    """A stack of matrices whose columns are contiguous in memory: tiles are made by rows, then turned."""
    block_height, block_width = BLOCK_COLUMN_BYTES // itemsize, BLOCK_ROW_BYTES // itemsize

    def fill_transposing(arguments: int, made: int, start: int, stop: int) -> None:
        fill, offsets_address = record_at(Fill, arguments), stack_bytes(BLOCK_OFFSET_BYTES)
        job, tiling, offsets = (
            job_of(fill),
            record_at(Tiling, fill.layout),
            pointer(offsets_address, np.int64),
        )
        memory = table_at(tiling.memory)
        _, indices, listed_loop, gather, _, height, width, tile_height, tile_width, pitch = tiling
        tiles_down, tiles_across = -(-height // tile_height), -(-width // tile_width)
        gathered = made + tile_height * pitch
        for tile in range(start, stop):
            strip, top = tile // tiles_down, tile % tiles_down * tile_height
            matrix, left = strip // tiles_across, strip % tiles_across * tile_width
            rows, columns = min(tile_height, height - top), min(tile_width, width - left)
            corner = (matrix * height + top) * width + left
            if gather:
                _gather_tile(tiling, fill.source, job.source_itemsize, gathered, corner, rows, columns)
            at_once = rows if pitch == width * itemsize else 1  # Whole rows are one range of positions.
            for row in range(0, rows, at_once):
                position = corner + row * width
                if gather:
                    job = moved(job, gathered + (row * columns - position) * job.source_itemsize, job.block)
                _make(job, indices, listed_loop, 0, made + row * pitch, position, at_once * columns)

            for column in range(0, columns, block_width):
                group, first = min(block_width, columns - column), made + column * itemsize
                for member in range(group):
                    offsets[member] = locate(memory, corner + column + member, 0)[0]
                turned = rows if group == block_width and rows >= block_height else 0
                for block in range(0, turned, block_height):
                    row = min(block, rows - block_height)  # The last block overlaps the one before.
                    out = job.out + row * itemsize
                    transpose_block(itemsize, out, offsets_address, first + row * pitch, pitch)
                for member in range(0 if turned else group):
                    out, source = job.out + offsets[member], first + member * itemsize
                    copy_spaced(itemsize, out, itemsize, source, pitch, rows)

    return jit.callback(fill_transposing, crew.TASK, itemsize)


@functools.cache
def column_task() -> Any:
    """A transposed matrix whose rows all begin blocks, straight from `vectors.column_loop_for`.

    Its units of work are strips of four columns and at least `BLOCKS` rows.
    """

    def fill_columns(arguments: int, _: int, start: int, stop: int) -> None:
        fill = record_at(Fill, arguments)
        job = job_of(fill)
        loop, height, strips_down, row_blocks, pitch, source_pitch = record_at(Strips, fill.layout)
        for strip in range(start, stop):
            across, down = divmod(strip, strips_down)
            top, bottom = height * down // strips_down, height * (down + 1) // strips_down
            # A last vector that overlaps the one before makes the rest.
            for row, vectors in (
                (top, (bottom - top) // BLOCKS),
                (bottom - BLOCKS, min((bottom - top) % BLOCKS, 1)),
            ):
                out = job.out + 4 * across * pitch + row * job.itemsize
                source = job.source + 4 * across * source_pitch + row * job.source_itemsize
                steps = on_stack((row_blocks, pitch, source_pitch, source))
                block = job.block + row * row_blocks + across
                call(loop, (out, steps, job.parameters, job.key, job.number, block, vectors))

    return jit.callback(fill_columns, crew.TASK, None)
