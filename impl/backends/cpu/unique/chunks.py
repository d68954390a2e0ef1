"""Handing the input to threads, in row-major order whatever its layout."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from impl.arrays.view import View
from impl.backends.cpu.fill.gather import BUFFER_BYTES, axes_of, gatherer
from impl.backends.cpu.parallel import parallel_for

GRAIN = 1 << 18
T = TypeVar("T")
R = TypeVar("R")


def on_each(action: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """`map`, with each part worth a thread."""
    results: dict[int, R] = {}

    def work(start: int, stop: int) -> None:
        for index in range(start, stop):
            results[index] = action(parts[index])

    parallel_for(work, len(parts), 1)
    return [results[index] for index in range(len(parts))]


def each_chunk(view: View, work: Callable[[int, int, int], object], threads: int) -> None:
    """Call `work(address, position, count)` on contiguous chunks, in ascending order in each thread."""
    if view.strides is None:

        def read(start: int, stop: int) -> None:
            work(view.address + start * view.itemsize, start, stop - start)

    else:
        gather, axes = gatherer(view.itemsize).ctypes, axes_of(view.shape, view.strides)

        def read(start: int, stop: int) -> None:
            buffer = np.empty(min(BUFFER_BYTES // view.itemsize, view.size), f"i{view.itemsize}")
            address = buffer.ctypes.data
            for position in range(start, stop, len(buffer)):
                count = min(len(buffer), stop - position)
                gather(address, view.address, axes.address, position, count)
                work(address, position, count)

    parallel_for(read, view.size, GRAIN, threads=threads)
