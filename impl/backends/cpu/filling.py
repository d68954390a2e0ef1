"""Running a program over host memory: choose the kernel for the layout, and share it among threads."""

import functools
import math
from collections.abc import Callable

import numpy as np

from impl.backends.cpu import strided
from impl.backends.cpu.grouping import gathering
from impl.backends.cpu.runs import Job, contiguous_kernel
from impl.backends.cpu.threads import share, thread_count
from impl.backends.cpu.vectors import BLOCKS, LANES, column_loop_for, is_compiled, loop_for
from impl.layout import Place, View, index_strides, merged_axes
from impl.maps import Program

GRAIN = 1 << 18
_TILE_BYTES = 1 << 17
_NO_ROWS = np.empty(0, np.int64)


def fill(
    view: View, program: Program, stream: tuple[int, int], place: Place, source: View | None = None
) -> None:
    """Write every element of `view`. `source`, if the map reads one, has the same shape and lies apart."""
    job = job_for(program, stream, place.first, view.address, source)
    if view.strides is None and place.strides is None and (source is None or source.strides is None):
        if view.size < 2 * GRAIN:
            contiguous_kernel()(job, 0, 0, view.size)
        else:
            share(functools.partial(contiguous_kernel(), job), view.size, GRAIN)
    elif _suits_columns(view, program, place, source):
        _fill_columns(Job(*job)._replace(loop=column_loop_for(program.map).address), view, source)
    else:
        _fill_strided(Job(*job), view, place, source)


def job_for(
    program: Program, stream: tuple[int, int], first: int = 0, out: int = 0, source: View | None = None
) -> tuple[int, ...]:
    """The fields of a `runs.Job`. They hold addresses: keep `program` alive while they are in use."""
    if (prepared := program.prepared.get("cpu")) is None:
        prepared = program.prepared.setdefault("cpu", _prepare(program))
    source_itemsize, source_address = (0, 0) if source is None else (source.itemsize, source.address)
    return (*prepared[0], source_itemsize, out, source_address, *stream, first >> 2, first & 3)


def _prepare(program: Program) -> tuple[tuple[int, int, int], np.ndarray]:
    """The first fields of a job, and the memory they point to: the parameters, then the table's address."""
    table = 0 if program.table is None else program.table.ctypes.data
    numbers = np.array([*program.parameters, table % 2**32, table >> 32], np.uint32)
    return (loop_for(program.map).address, numbers.ctypes.data, program.map.itemsize), numbers


def _suits_columns(view: View, program: Program, place: Place, source: View | None) -> bool:
    if len(view.shape) != 2 or place.strides is not None or place.first % 4:
        return False
    height, width = view.shape
    transposed = all(each.strides and each.strides[0] == each.itemsize for each in (view, source or view))
    return (
        transposed
        and height >= BLOCKS
        and width % 4 == 0
        and program.map.random
        and not is_compiled(program.map)
    )


def _fill_columns(job: Job, view: View, source: View | None) -> None:
    height, width = view.shape
    strips_down = -(-4 * height // GRAIN)
    matrix = height, strips_down, width // 4, *(each.byte_strides()[1] for each in (view, source or view))
    strips = strips_down * width // 4
    share(functools.partial(strided.column_kernel(), job, matrix), strips, -(-GRAIN * strips // view.size))


def _fill_strided(job: Job, view: View, place: Place, source: View | None) -> None:
    steps = index_strides(view.shape, place)
    kernel, tables, tiling = _plan(
        view.shape, view.byte_strides(), steps, view.itemsize, place.rows is not None
    )
    rows = _NO_ROWS if place.rows is None else place.rows
    if tiling is not None:
        if source is not None:
            source = gathering.contiguous(source)
            job = job._replace(source=source.address)
        height, width, tile_height, tile_width = tiling
        tiles = view.size // (height * width) * -(-height // tile_height) * -(-width // tile_width)
        share(functools.partial(kernel, job, *tables, tiling), tiles, -(-GRAIN * tiles // (2 * view.size)))
    elif source is None:
        share(functools.partial(kernel, job, *tables, rows), view.size, GRAIN // 2)
    else:

        def fill_stretch(thread: int, address: int, start: int, count: int) -> None:
            moved = job._replace(source=(address - start * job.source_itemsize) % 2**64)
            kernel(moved, *tables, rows, thread, start, start + count)

        gathering.each_stretch(source, fill_stretch, thread_count())


@functools.lru_cache(maxsize=256)
def _plan(
    shape: tuple[int, ...], strides: tuple[int, ...], steps: tuple[int, ...], itemsize: int, has_rows: bool
) -> tuple[Callable[..., None], tuple[np.ndarray, np.ndarray], tuple[int, int, int, int] | None]:
    memory = merged_axes(shape, strides) or [(1, itemsize)]
    if has_rows:
        indices = [(shape[0], steps[0]), *merged_axes(shape[1:], steps[1:])]
    else:
        indices = merged_axes(shape, steps)
    if len(indices) == has_rows or indices[-1][1] != 1:
        indices.append((1, 1))  # A run is consecutive in the stream.
    tables = np.array(memory, np.int64), np.array(indices, np.int64)

    contiguous = next((axis for axis, (_, stride) in enumerate(memory[:-1]) if stride == itemsize), None)
    if contiguous is None or has_rows:
        return strided.walking_kernel(itemsize), tables, None
    height, width = memory[contiguous][0], math.prod(size for size, _ in memory[contiguous + 1 :])
    if height * width < LANES:
        return strided.walking_kernel(itemsize), tables, None
    room = _TILE_BYTES // itemsize
    tile_width = min(width, max(room // height // LANES, 1) * LANES)
    tiling = height, width, min(height, room // tile_width // 64 * 64 or height), tile_width
    return strided.transposing_kernel(itemsize), tables, tiling
