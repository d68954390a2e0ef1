"""Fills whose memory or stream indices have gaps, or another order.

A *position* counts the elements in row-major order. Tables of (size, stride), with the fewest axes that
will do, turn it into a byte offset in each operand and into a stream index.
"""

import functools
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from impl.backends.cpu.codegen.pointers import call, copy_bytes, pointer, stack_bytes
from impl.backends.cpu.codegen.records import on_stack, record_at, table_at
from impl.backends.cpu.fill.gather import locate
from impl.backends.cpu.fill.loops import BLOCKS, LANES
from impl.backends.cpu.fill.runs import Draw, KernelInfo, make_run, unpack, word_of
from impl.backends.cpu.parallel.tasks import Task, allocate, compile_task, free

_LISTED_BLOCKS = 256
_LIST_BYTES, _LISTED_VALUE_BYTES = 8 * _LISTED_BLOCKS, 32 * _LISTED_BLOCKS


class Runs(NamedTuple):
    indices: int
    listed_loop: int
    """For runs that are shorter than two vectors, or else 0."""


class Walk(NamedTuple):
    runs: int
    operands: int
    """A row for each: its axes; a function that copies it to or from a buffer, or 0; that buffer's offset."""
    scratch_bytes: int
    stretch: int
    """The positions that a buffer holds."""


@functools.cache
def walking_task() -> Task:
    """Any layout, in row-major order: long contiguous rows in place, others through a buffer.

    Its units are vectors.
    """

    def fill_walking(start: int, stop: int, arguments: int) -> None:
        draw, fill, addresses = unpack(arguments)
        walk, info = record_at(Walk, fill.layout), record_at(KernelInfo, draw.info)
        outputs, itemsizes, shifts = (
            info.outputs,
            pointer(info.itemsizes, np.int64),
            pointer(info.shifts, np.int64),
        )
        operands, starts = table_at(walk.operands), pointer(addresses, np.int64)
        stretch_addresses = stack_bytes(8 * len(operands))
        here = pointer(stretch_addresses, np.int64)
        allocation, scratch = allocate(walk.scratch_bytes)
        if not allocation:
            return
        position, end = start * LANES, min(stop * LANES, fill.size)
        while position < end:
            count = min(walk.stretch, end - position)
            for i in range(len(operands)):
                if operands[i, 1]:
                    here[i] = scratch + operands[i, 2]
                elif shifts[i]:
                    here[i] = starts[i] + (position >> shifts[i]) * itemsizes[i]
                else:
                    offset, room = locate(table_at(operands[i, 0]), position, 0)
                    here[i], count = starts[i] + offset, min(count, room)
            for i in range(outputs, len(operands)):
                if operands[i, 1]:
                    call(operands[i, 1], (here[i], starts[i], operands[i, 0], position, count))
            make_positions(draw, walk.runs, fill.rows, stretch_addresses, position, count)
            for i in range(outputs):
                if operands[i, 1]:
                    call(operands[i, 1], (here[i], starts[i], operands[i, 0], position, count))
            position += count
        free(allocation)

    return compile_task(fill_walking)


@register_jitable
def make_positions(draw: Draw, runs_address: int, rows: int, operands: int, start: int, count: int) -> None:
    """Make `count` positions from `start` on. Each operand holds them side by side, from its address on."""
    runs, done = record_at(Runs, runs_address), 0
    indices = table_at(runs.indices)
    if runs.listed_loop:
        _make_short_runs(
            draw, runs.listed_loop, indices, rows, pointer(operands, np.int64)[0], start, start + count
        )
        return
    while done < count:
        index, room = locate(indices, start + done, rows)
        length = min(room, count - done)
        make_run(draw, operands, done, index, length)
        done += length


@register_jitable
def _make_short_runs(
    draw: Draw, loop: int, indices: np.ndarray, rows: int, out: int, start: int, stop: int
) -> None:
    """Each run would leave most of a vector unused, so list the blocks of many and make them together."""
    info = record_at(KernelInfo, draw.info)
    itemsize = pointer(info.itemsizes, np.int64)[0]
    listed, made = stack_bytes(_LIST_BYTES), stack_bytes(_LISTED_VALUE_BYTES)
    blocks, operands = pointer(listed, np.int64), on_stack((made, listed))
    firsts, lengths = pointer(stack_bytes(_LIST_BYTES), np.int64), pointer(stack_bytes(_LIST_BYTES), np.int64)
    while start < stop:
        runs = used = 0
        while start < stop and used < _LISTED_BLOCKS:
            index, room = locate(indices, start, rows)
            block, skipped = word_of(draw, index)
            length = min(room, stop - start, 4 * (_LISTED_BLOCKS - used) - skipped)
            needed = (skipped + length + 3) >> 2
            for step in range(needed):
                blocks[used + step] = block + step
            firsts[runs], lengths[runs] = 4 * used + skipped, length
            runs, used, start = runs + 1, used + needed, start + length
        call(loop, (operands, info.parameters, draw.key, draw.number, 0, -(-used // BLOCKS)))
        for run in range(runs):
            copy_bytes(out, made + firsts[run] * itemsize, lengths[run] * itemsize)
            out += lengths[run] * itemsize
