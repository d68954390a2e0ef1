"""Many elements of one or two bytes: a histogram, then a table look-up.

Threads share the int64 tables, which they seldom touch, and each keeps one small table by pattern.
"""

import threading

import numpy as np

from impl.arrays.view import View
from impl.backends.cpu.fill.gather import BUFFER_BYTES
from impl.backends.cpu.parallel import thread_count
from impl.backends.cpu.unique import histogram_kernels as kernels
from impl.backends.cpu.unique.chunks import GRAIN, each_chunk
from impl.backends.cpu.unique.elements import KINDS, ORDERS
from impl.backends.unique.request import Found, Request
from impl.core import dtypes

_THREAD_BYTES = 1 << 21
"""What all threads may hold between them. It limits their number to about what memory can feed."""

_NEVER = np.iinfo(np.int64).max


class Histogram:
    """Give it every piece in ascending order with `add`, call `finish`, and then `look_up` any piece."""

    def __init__(self, request: Request) -> None:
        self._request, self._order = request, ORDERS[request.dtype]
        self._itemsize = dtypes.NUMPY_DTYPES[request.dtype].itemsize
        self._size = 1 << 8 * self._itemsize
        self._sightings = np.full(self._size, _NEVER)  # By slot: the first position, above its pattern.
        self._totals = np.zeros(self._size * request.counts, np.int64)
        self._own: dict[int, np.ndarray] = {}

    def add(self, view: View, origin: int = 0) -> None:
        counting = self._request.counts
        kernel = (kernels.counting_kernel if counting else kernels.marking_kernel)(self._itemsize)
        own_dtype = np.dtype(np.uint16 if counting else np.uint8)

        def scan(address: int, position: int, count: int) -> None:
            if (thread := threading.get_ident()) not in self._own:
                self._own[thread] = np.zeros(self._size, own_dtype)
            own = self._own[thread]
            kernel(address, count, origin + position, self._order, own, self._sightings, self._totals)

        each_chunk(view, scan, _threads(view, self._size * own_dtype.itemsize))

    def finish(self) -> Found:
        """All but the inverse."""
        request, slot_of = self._request, kernels.slots(self._request.dtype)
        while self._own:
            own = self._own.popitem()[1]
            if request.counts:
                kernels.refunding_kernel()(own, slot_of, self._totals)
        slots = np.flatnonzero(self._sightings != _NEVER)
        has_nan = 0 < self._order < int(slots[-1]) - self._size // 2
        if not request.sorted:
            slots = slots[self._sightings[slots].argsort()]
        sightings = self._sightings[slots]
        if request.inverse:
            ranks = np.zeros(self._size, np.uint16)
            ranks[slots] = np.arange(len(slots), dtype=np.uint16)
            self._ranks = ranks[slot_of]
        return Found(
            sightings.astype(KINDS[self._itemsize]).view(dtypes.NUMPY_DTYPES[request.dtype]),
            (sightings >> kernels.PATTERN_BITS).astype(request.index_dtype, copy=False)
            if request.first
            else None,
            None,
            self._totals[slots].astype(request.index_dtype, copy=False) if request.counts else None,
            has_nan,
        )

    def look_up(self, view: View) -> np.ndarray:
        inverse = np.empty(view.size, self._request.index_dtype)
        kernel = kernels.look_up_kernel(self._itemsize, inverse.itemsize)

        def write(address: int, position: int, count: int) -> None:
            kernel(address, self._ranks, inverse[position : position + count])

        each_chunk(view, write, _threads(view, 1))
        return inverse.reshape(view.shape)


def find(view: View, request: Request) -> Found:
    histogram = Histogram(request)
    histogram.add(view)
    found = histogram.finish()
    return found._replace(inverse=histogram.look_up(view)) if request.inverse else found


def _threads(view: View, table_bytes: int) -> int:
    affordable = _THREAD_BYTES // (table_bytes + (0 if view.strides is None else BUFFER_BYTES))
    return min(thread_count(), affordable, max(view.size // GRAIN, 1))
