"""Handing the input to threads, in row-major order whatever its layout."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from impl.backends.cpu.gathering import BUFFER_BYTES, axes_of, gatherer
from impl.backends.cpu.threads import share
from impl.layout import View, address_of

GRAIN = 1 << 18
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


def each_stretch(view: View, work: Callable[[int, int, int, int], object], threads: int) -> None:
    """Call `work(thread, address, position, count)` on contiguous stretches, in ascending order a thread."""
    if view.strides is None:

        def read(thread: int, start: int, stop: int) -> None:
            work(thread, view.address + start * view.itemsize, start, stop - start)

    else:
        gather, axes = gatherer(view.itemsize).ctypes, axes_of(view.shape, view.strides)
        room = min(BUFFER_BYTES // view.itemsize, view.size)
        buffers = np.empty((threads, room * view.itemsize), np.uint8)

        def read(thread: int, start: int, stop: int) -> None:
            address = address_of(buffers[thread])
            for position in range(start, stop, room):
                count = min(room, stop - position)
                gather(address, view.address, axes.address, position, count)
                work(thread, address, position, count)

    share(read, view.size, GRAIN, threads)
