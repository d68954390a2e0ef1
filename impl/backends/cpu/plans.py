"""Which task fills a layout, and the numbers that it needs. Layouts repeat, so plans are cached."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from impl.backends.cpu import gathering, strided
from impl.backends.cpu.records import Record, table
from impl.backends.cpu.vectors import BLOCKS, LANES, column_loop_for, is_compiled, listed_loop_for
from impl.layout import Sizes, merged_axes, row_major
from impl.maps import Map

GRAIN = 1 << 14
"""The elements that are worth a thread which is awake."""

_TILE_BYTES = 1 << 17
_STRIP_ELEMENTS = 1 << 18
_SHORT_STRETCH = 2 * strided.BUFFER_ELEMENTS


class Plan(NamedTuple):
    task: int
    layout: Record
    units: int
    grain: int
    weight: int
    scratch_bytes: int


@functools.cache
def planner_for(map: Map) -> Callable[..., Plan | None]:
    """`plan_for` with a cache of its own, since a map is slow to hash."""
    return functools.lru_cache(maxsize=128)(functools.partial(plan_for, map))


def plan_for(
    map: Map,
    shape: Sizes,
    strides: Sizes | None,
    source_strides: Sizes | None,
    steps: Sizes | None,
    has_rows: bool,
    begins_a_block: bool,
) -> Plan | None:
    """Strides and steps are None where they are row-major. One plain run needs no plan."""
    strides = strides or row_major(shape, map.itemsize)
    source_strides = source_strides or row_major(shape, map.source_itemsize)
    if not map.random:  # Any order will do, so take the target's own.
        axes = sorted(zip(shape, strides, source_strides, strict=True), key=lambda axis: -abs(axis[1]))
        shape, strides, source_strides = (tuple(axis[part] for axis in axes) for part in range(3))
        steps, has_rows = None, False
    elif steps is None and begins_a_block and _suits_columns(map, shape, strides, source_strides):
        return _by_columns(map, shape, strides, source_strides)
    return _by_rows(map, shape, strides, source_strides, steps or row_major(shape), has_rows)


def _suits_columns(map: Map, shape: Sizes, strides: Sizes, source_strides: Sizes) -> bool:
    transposed = len(shape) == 2 and (strides[0], source_strides[0]) == (map.itemsize, map.source_itemsize)
    return transposed and shape[0] >= BLOCKS and shape[1] % 4 == 0 and not is_compiled(map)


def _by_columns(map: Map, shape: Sizes, strides: Sizes, source_strides: Sizes) -> Plan:
    height, width = shape
    down = -(-4 * height // _STRIP_ELEMENTS)
    strips = strided.Strips(
        column_loop_for(map).address, height, down, width // 4, strides[1], source_strides[1]
    )
    return _plan(strided.column_task(), strips, down * width // 4, shape)


def _by_rows(
    map: Map, shape: Sizes, strides: Sizes, source_strides: Sizes, steps: Sizes, has_rows: bool
) -> Plan | None:
    itemsize, size = map.itemsize, math.prod(shape)
    memory = merged_axes(shape, strides) or [(1, itemsize)]
    if has_rows:
        indices = [(shape[0], steps[0]), *merged_axes(shape[1:], steps[1:])]
    else:
        indices = merged_axes(shape, steps)
    if len(indices) == has_rows or indices[-1][1] != 1:
        indices.append((1, 1))  # A run is consecutive in the stream.
    source = merged_axes(shape, source_strides)
    gathers = source not in ([], [(size, map.source_itemsize)])
    if (memory, indices) == ([(size, itemsize)], [(size, 1)]) and not (gathers or has_rows):
        return None

    has_short_runs = indices[-1][0] < min(2 * LANES, size) and not (map.source_kind or is_compiled(map))
    tables = (
        table(memory),
        table(indices),
        listed_loop_for(map).address if has_short_runs else 0,
        gathering.gatherer(map.source_itemsize).address if gathers else 0,
        gathering.axes_of(shape, source_strides) if gathers else 0,
    )
    gathered_itemsize = map.source_itemsize if gathers else 0
    contiguous = next((axis for axis, (_, stride) in enumerate(memory[:-1]) if stride == itemsize), None)
    if contiguous is not None and not has_rows:
        height, width = memory[contiguous][0], math.prod(size for size, _ in memory[contiguous + 1 :])
        if height * width >= LANES:
            return _by_tiles(tables, shape, height, width, itemsize, gathered_itemsize)

    stretch = size
    if gathers:
        turns = any(0 < abs(stride) < abs(source[-1][1]) for _, stride in source)
        stretch = min(gathering.BUFFER_BYTES // gathered_itemsize if turns else _SHORT_STRETCH, size)
    scratch_bytes = strided.BUFFER_ELEMENTS * itemsize + stretch * gathered_itemsize
    return _plan(strided.walking_task(itemsize), strided.Walk(*tables, stretch), size, shape, scratch_bytes)


def _by_tiles(
    tables: Any, shape: Sizes, height: int, width: int, itemsize: int, gathered_itemsize: int
) -> Plan:
    room = _TILE_BYTES // max(itemsize, gathered_itemsize)
    tile_width = min(width, max(room // height // LANES, 1) * LANES)
    tile_height = min(height, room // tile_width // 64 * 64 or height)
    padding = 64 if tile_width >= LANES else 0  # It keeps the rows of a block out of one cache set.
    pitch = tile_width * itemsize + padding
    tiling = strided.Tiling._make((*tables, height, width, tile_height, tile_width, pitch))
    tiles = math.prod(shape) // (height * width) * -(-height // tile_height) * -(-width // tile_width)
    scratch_bytes = tile_height * (pitch + tile_width * gathered_itemsize)
    return _plan(strided.transposing_task(itemsize), tiling, tiles, shape, scratch_bytes)


def _plan(task: Any, layout: tuple[Any, ...], units: int, shape: Sizes, scratch_bytes: int = 0) -> Plan:
    size = math.prod(shape)
    grain, weight = -(-GRAIN * units // size), size // (units * GRAIN) or 1
    return Plan(task.address, Record(layout), units, grain, weight, scratch_bytes)
