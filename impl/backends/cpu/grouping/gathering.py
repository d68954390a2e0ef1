"""Handing the input to threads, in row-major order whatever its layout."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numba import types

from impl.backends.cpu import jit
from impl.backends.cpu.grouping.elements import KINDS, array_of
from impl.backends.cpu.grouping.intrinsics import INT, load
from impl.backends.cpu.pointers import BLOCK_COLUMN_BYTES, BLOCK_ROW_BYTES, transpose_block
from impl.backends.cpu.threads import share
from impl.layout import View, merged_axes

GRAIN = 1 << 18
BUFFER_BYTES = 1 << 18
_TILE_WIDTH = 8
T = TypeVar("T")
R = TypeVar("R")


def on_each(action: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """`map`, with each part worth a thread."""
    if len(parts) == 1:
        return [action(parts[0])]
    results: list[Any] = [None] * len(parts)

    def work(_: int, start: int, stop: int) -> None:
        results[start:stop] = [action(part) for part in parts[start:stop]]

    share(work, len(parts), 1)
    return results


def contiguous(view: View) -> View:
    if view.strides is None:
        return view
    copy, gather = np.empty(view.size, KINDS[view.itemsize]), _gatherer(view)
    share(lambda _, start, stop: gather(start, copy[start:stop]), view.size, GRAIN // 2)
    return View(copy.reshape(view.shape))


def each_stretch(view: View, work: Callable[[int, int, int, int], object], threads: int) -> None:
    """Call `work(thread, address, position, count)` on contiguous stretches, in ascending order a thread."""
    if view.strides is None:

        def read(thread: int, start: int, stop: int) -> None:
            work(thread, view.address + start * view.itemsize, start, stop - start)

    else:
        gather, room = _gatherer(view), min(BUFFER_BYTES // view.itemsize, view.size)
        buffers = np.empty((threads, room), KINDS[view.itemsize])

        def read(thread: int, start: int, stop: int) -> None:
            address = buffers[thread].ctypes.data
            for position in range(start, stop, room):
                count = min(room, stop - position)
                gather(position, buffers[thread, :count])
                work(thread, address, position, count)

    share(read, view.size, GRAIN, threads)


def _gatherer(view: View) -> Callable[[int, np.ndarray], None]:
    axes = _axes(view.shape, view.byte_strides())
    return functools.partial(_kernel(view.itemsize), view.address, axes)


@functools.lru_cache(maxsize=256)
def _axes(shape: tuple[int, ...], strides: tuple[int, ...]) -> np.ndarray:
    return np.array([(1, 0), (1, 0), *merged_axes(shape, strides)], np.int64)


@functools.cache
def _kernel(itemsize: int) -> Callable[..., None]:
    kind = KINDS[itemsize]
    block_rows, block_columns = BLOCK_ROW_BYTES // itemsize, BLOCK_COLUMN_BYTES // itemsize

    def gather(address: int, axes: np.ndarray, start: int, out: np.ndarray) -> None:
        height, down, width, across = axes[-2, 0], axes[-2, 1], axes[-1, 0], axes[-1, 1]
        done, offsets = 0, np.empty(block_rows, np.int64)
        while done < len(out):
            corner, rest = address, start + done
            for axis in range(len(axes) - 1, 0, -1):
                corner += rest % axes[axis, 0] * axes[axis, 1]
                rest //= axes[axis, 0]
            row, column = (start + done) // width % height, (start + done) % width
            columns = min(width - column, len(out) - done)
            rows = min(height - row, (len(out) - done) // width) if columns == width else 1
            turned = 0
            if down == itemsize and rows >= block_rows:
                turned = columns - columns % block_columns
                for line in range(block_rows):
                    offsets[line] = line * width * itemsize
                for left in range(0, turned, block_columns):
                    for top in range(0, rows, block_rows):
                        line = min(top, rows - block_rows)  # The last block overlaps the one before.
                        to = np.int64(out.ctypes.data) + (done + line * width + left) * itemsize
                        source = corner + line * down + left * across
                        transpose_block(itemsize, to, offsets.ctypes.data, source, across)
            # Narrow tiles use each cache line of a transposed source before it is evicted.
            tile = _TILE_WIDTH if rows > 1 and abs(down) < abs(across) else columns
            for left in range(turned, columns, tile):
                size = min(tile, columns - left)
                for line in range(rows):
                    source, to = corner + line * down + left * across, done + line * width + left
                    for step in range(size):
                        out[np.uint64(to + step)] = (
                            load(kind, source, step)
                            if across == itemsize
                            else load(kind, source + step * across, 0)
                        )
            done += rows * columns

    return jit.kernel(gather, types.void(INT, types.int64[:, ::1], INT, array_of(itemsize)), itemsize)
