"""Fills of memory that is contiguous along an outer axis, while the stream runs along the inner one."""

import functools
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from impl.backends.cpu.codegen.pointers import (
    BLOCK_COLUMN_BYTES,
    BLOCK_OFFSET_BYTES,
    BLOCK_ROW_BYTES,
    call,
    copy_spaced,
    pointer,
    stack_bytes,
    transpose_block,
)
from impl.backends.cpu.codegen.records import on_stack, record_at, table_at
from impl.backends.cpu.fill.gather import locate
from impl.backends.cpu.fill.loops import BLOCKS
from impl.backends.cpu.fill.runs import KernelInfo, unpack
from impl.backends.cpu.fill.strided import make_positions
from impl.backends.cpu.parallel.tasks import Task, allocate, compile_task, free


class Tiling(NamedTuple):
    """It begins as a `strided.Walk` does. `memory` is the output's axes; `pitch` is a tile row's bytes."""

    runs: int
    operands: int
    scratch_bytes: int
    memory: int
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
    pitches: int
    """The address of each operand's bytes from one column to the next."""


@functools.cache
def tile_task(itemsize: int) -> Task:
    """One output, a stack of matrices whose columns are contiguous: tiles are made by rows, then turned."""
    block_height, block_width = BLOCK_COLUMN_BYTES // itemsize, BLOCK_ROW_BYTES // itemsize

    def fill_tiles(start: int, stop: int, arguments: int) -> None:
        draw, fill, addresses = unpack(arguments)
        tiling, starts = record_at(Tiling, fill.layout), pointer(addresses, np.int64)
        _, _, _, _, height, width, tile_height, tile_width, pitch = tiling
        operands, memory = table_at(tiling.operands), table_at(tiling.memory)
        itemsizes = pointer(record_at(KernelInfo, draw.info).itemsizes, np.int64)
        row_addresses, offsets_address = stack_bytes(8 * len(operands)), stack_bytes(BLOCK_OFFSET_BYTES)
        here, offsets = pointer(row_addresses, np.int64), pointer(offsets_address, np.int64)
        allocation, scratch = allocate(tiling.scratch_bytes + tile_height * pitch)
        if not allocation:
            return
        made = scratch + tiling.scratch_bytes
        tiles_down, tiles_across = -(-height // tile_height), -(-width // tile_width)
        for tile in range(start, stop):
            strip, top = tile // tiles_down, tile % tiles_down * tile_height
            matrix, left = strip // tiles_across, strip % tiles_across * tile_width
            rows, columns = min(tile_height, height - top), min(tile_width, width - left)
            corner = (matrix * height + top) * width + left
            for i in range(1, len(operands)):
                if operands[i, 1]:
                    _gather_tile(tiling, operands[i], starts[i], itemsizes[i], scratch, corner, rows, columns)
            at_once = rows if pitch == width * itemsize else 1  # Whole rows are one range of positions.
            for row in range(0, rows, at_once):
                position, here[0] = corner + row * width, made + row * pitch
                for i in range(1, len(operands)):
                    gathered = scratch + operands[i, 2] + row * columns * itemsizes[i]
                    here[i] = gathered if operands[i, 1] else starts[i] + position * itemsizes[i]
                make_positions(draw, tiling.runs, 0, row_addresses, position, at_once * columns)

            for column in range(0, columns, block_width):
                group, first = min(block_width, columns - column), made + column * itemsize
                for member in range(group):
                    offsets[member] = locate(memory, corner + column + member, 0)[0]
                turned = rows if group == block_width and rows >= block_height else 0
                for block in range(0, turned, block_height):
                    row = min(block, rows - block_height)  # The last block overlaps the one before.
                    out = starts[0] + row * itemsize
                    transpose_block(itemsize, out, offsets_address, first + row * pitch, pitch)
                for member in range(0 if turned else group):
                    out, source = starts[0] + offsets[member], first + member * itemsize
                    copy_spaced(itemsize, out, itemsize, source, pitch, rows)
        free(allocation)

    return compile_task(fill_tiles, itemsize)


@register_jitable
def _gather_tile(
    tiling: Tiling,
    operand: np.ndarray,
    source: int,
    itemsize: int,
    scratch: int,
    corner: int,
    rows: int,
    columns: int,
) -> None:
    axes, gather, out = table_at(operand[0]), operand[1], scratch + operand[2]
    if (axes[-2, 0], axes[-1, 0]) == (tiling.height, tiling.width):
        tile_axes = on_stack((3, 2, 1, 0, rows, axes[-2, 1], columns, axes[-1, 1]))  # As `axes_of` has them.
        call(gather, (out, source + locate(axes, corner, 0)[0], tile_axes, 0, rows * columns))
        return
    at_once = rows if columns == tiling.width else 1
    for row in range(0, rows, at_once):
        position, to = corner + row * tiling.width, out + row * columns * itemsize
        call(gather, (to, source, operand[0], position, at_once * columns))


@functools.cache
def column_task() -> Task:
    """Transposed matrices whose rows all begin blocks, straight from `loops.column_loop_for`.

    Its units are strips of four columns and at least `BLOCKS` rows.
    """

    def fill_columns(start: int, stop: int, arguments: int) -> None:
        draw, fill, addresses = unpack(arguments)
        info, (loop, height, strips_down, row_blocks, pitches_address) = (
            record_at(KernelInfo, draw.info),
            record_at(Strips, fill.layout),
        )
        starts, itemsizes = pointer(addresses, np.int64), pointer(info.itemsizes, np.int64)
        pitches, operands = pointer(pitches_address, np.int64), stack_bytes(16 * info.operands + 8)
        fields = pointer(operands, np.int64)
        fields[2 * info.operands] = row_blocks
        for strip in range(start, stop):
            across, down = divmod(strip, strips_down)
            top, bottom = height * down // strips_down, height * (down + 1) // strips_down
            # A last vector that overlaps the one before makes the rest.
            whole, rest = divmod(bottom - top, BLOCKS)
            for row, vectors in ((top, whole), (bottom - BLOCKS, min(rest, 1))):
                for i in range(info.operands):
                    fields[i] = starts[i] + 4 * across * pitches[i] + row * itemsizes[i]
                    fields[info.operands + i] = pitches[i]
                block = draw.block + row * row_blocks + across
                call(loop, (operands, info.parameters, draw.key, draw.number, block, vectors))

    return compile_task(fill_columns)
