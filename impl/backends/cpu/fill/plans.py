"""Which task fills a layout, and the numbers that it needs. Layouts repeat, so plans are cached."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from impl.backends.cpu.codegen.records import Field, Record, table
from impl.backends.cpu.fill import gather, strided, transposed
from impl.backends.cpu.fill.compiled import Signature
from impl.backends.cpu.fill.loops import BLOCKS, LANES, column_loop_for, listed_loop_for
from impl.backends.cpu.fill.runs import contiguous_task
from impl.backends.cpu.parallel.tasks import Task
from impl.core.layout import memory_order, merged_axes, row_major
from impl.core.types import Sizes
from impl.maps import Map

_SHORT_STRETCH = 2048
_TILE_BYTES = 1 << 17
_STRIP_ELEMENTS = 1 << 18


class Plan(NamedTuple):
    task: Task
    layout: Record | None
    units: int
    grain: int


class _Operand(NamedTuple):
    itemsize: int
    strides: Sizes
    axes: list[Sizes]
    """(size, stride) of the fewest axes that walk its memory."""

    def is_contiguous(self) -> bool:
        return len(self.axes) == 1 and self.axes[0][1] == self.itemsize

    def is_transposed(self) -> bool:
        return any(0 < abs(stride) < abs(self.axes[-1][1]) for _, stride in self.axes)


@functools.lru_cache(maxsize=1024)
def plan_for(
    signature: Signature,
    shape: Sizes,
    steps: Sizes | None,
    has_rows: bool,
    allows_columns: bool,
    *given_strides: Sizes | None,
) -> Plan:
    """Each operand's strides, and the stream's `steps`, are None where they are row-major."""
    itemsizes, map, size = signature.itemsizes, signature.map, math.prod(shape)
    strides = [
        own or row_major(shape, itemsize) for own, itemsize in zip(given_strides, itemsizes, strict=True)
    ]
    if not (signature.random or signature.rates):  # Any order will do, so take the output's own.
        order = memory_order(strides[0])
        shape, *strides = (tuple(each[axis] for axis in order) for each in (shape, *strides))
    if not signature.random:
        steps, has_rows = None, False
    operands = [
        _Operand(itemsize, own, merged_axes(shape, own) or [(1, itemsize)])
        for itemsize, own in zip(itemsizes, strides, strict=True)
    ]
    indices = _index_axes(shape, steps or row_major(shape), has_rows)

    def plan(task: Task, layout: Sequence[Field] | None, units: int) -> Plan:
        return Plan(
            task, None if layout is None else Record(layout), units, -(-signature.grain * units // size)
        )

    if indices == [(size, 1)] and not has_rows and all(operand.is_contiguous() for operand in operands):
        return plan(contiguous_task(), None, -(-size // LANES))
    by_rows = bool(signature.rates)  # A block's elements must meet in one vector.
    if (
        map
        and map.random
        and not by_rows
        and allows_columns
        and steps is None
        and _suits_columns(shape, operands)
    ):
        return plan(transposed.column_task(), *_by_columns(map, shape, operands))
    has_short_runs = indices[-1][0] < min(2 * LANES, size)
    listed_loop = listed_loop_for(map).address if map and has_short_runs and len(operands) == 1 else 0
    runs = Record((table(indices), listed_loop))
    if signature.outputs == 1 and not (has_rows or by_rows) and (tiling := _by_tiles(runs, shape, operands)):
        return plan(transposed.tile_task(itemsizes[0]), *tiling)
    return plan(strided.walking_task(), _by_walking(runs, shape, operands, signature), -(-size // LANES))


def _index_axes(shape: Sizes, steps: Sizes, has_rows: bool) -> list[Sizes]:
    """As an operand's `axes`, in the stream. The last has a step of 1, and listed rows keep their own."""
    if has_rows:
        axes = [(shape[0], steps[0]), *merged_axes(shape[1:], steps[1:])]
    else:
        axes = merged_axes(shape, steps)
    return [*axes, (1, 1)] if len(axes) == has_rows or axes[-1][1] != 1 else axes


def _by_walking(runs: Record, shape: Sizes, operands: list[_Operand], signature: Signature) -> list[Field]:
    """A `strided.Walk`."""
    # Gathering a transposed input needs many of its rows at once, so then no other row may end a stretch.
    turned = [operand.itemsize for operand in operands[signature.outputs :] if operand.is_transposed()]
    long_row = math.inf if turned else 8 * signature.lanes
    is_staged = [
        not operand.is_contiguous()
        and (operand.axes[-1][1] != operand.itemsize or operand.axes[-1][0] < long_row)
        for operand in operands
    ]
    stretch = math.prod(shape)
    if any(is_staged):
        stretch = min(gather.BUFFER_BYTES // max(turned) if turned else _SHORT_STRETCH, stretch)
    rows, scratch_bytes = _staging(shape, operands, is_staged, signature.outputs, stretch)
    return [runs, rows, scratch_bytes, stretch]


def _by_tiles(runs: Record, shape: Sizes, operands: list[_Operand]) -> tuple[list[Field], int] | None:
    """A `transposed.Tiling` and its number of tiles, if the output is contiguous along an outer axis."""
    itemsize, _, axes = operands[0]
    down = next((axis for axis, (_, stride) in enumerate(axes[:-1]) if stride == itemsize), None)
    if down is None:
        return None
    height, width = axes[down][0], math.prod(size for size, _ in axes[down + 1 :])
    if height * width < LANES:
        return None
    inputs = operands[1:]
    is_staged = [not operand.is_contiguous() for operand in inputs]
    room = _TILE_BYTES // max([itemsize, *(each.itemsize for each in itertools.compress(inputs, is_staged))])
    tile_width = min(width, max(room // height // LANES, 1) * LANES)
    tile_height = min(height, room // tile_width // 64 * 64 or height)
    padding = 64 if tile_width >= LANES else 0  # It keeps the rows of a block out of one cache set.
    pitch = tile_width * itemsize + padding
    rows, scratch_bytes = _staging(shape, operands, [False, *is_staged], 1, tile_height * tile_width)
    tiles = math.prod(shape) // (height * width) * -(-height // tile_height) * -(-width // tile_width)
    return [runs, rows, scratch_bytes, table(axes), height, width, tile_height, tile_width, pitch], tiles


def _staging(
    shape: Sizes, operands: list[_Operand], is_staged: list[bool], outputs: int, elements: int
) -> tuple[Record, int]:
    """The table that `strided.Walk.operands` describes, and the bytes of all its buffers."""
    rows: list[Sequence[Field]] = []
    used = 0
    for index, (operand, staged) in enumerate(zip(operands, is_staged, strict=True)):
        copier = gather.scatterer if index < outputs else gather.gatherer
        rows.append(
            (gather.axes_of(shape, operand.strides), copier(operand.itemsize).address if staged else 0, used)
        )
        used += staged * -(-elements * operand.itemsize // 64) * 64
    return table(rows), used


def _suits_columns(shape: Sizes, operands: list[_Operand]) -> bool:
    is_transposed = len(shape) == 2 and all(operand.strides[0] == operand.itemsize for operand in operands)
    return is_transposed and shape[0] >= BLOCKS and shape[1] % 4 == 0


def _by_columns(map: Map, shape: Sizes, operands: list[_Operand]) -> tuple[list[Field], int]:
    """A `transposed.Strips` and its number of strips."""
    height, width = shape
    down, pitches = -(-4 * height // _STRIP_ELEMENTS), Record([operand.strides[1] for operand in operands])
    return [column_loop_for(map).address, height, down, width // 4, pitches], down * width // 4
