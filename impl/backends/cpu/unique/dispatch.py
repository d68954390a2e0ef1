"""Choosing the method for a dtype, a size and a request."""

from impl.arrays.view import View
from impl.backends.cpu.fill.gather import contiguous
from impl.backends.cpu.unique import bitset, consecutive, hashing, histogram, rows, sorting
from impl.backends.unique.request import Found, Request
from impl.backends.unique.results import as_requested

LARGEST_BITSET = 1 << 18
SMALLEST_HASH = 1 << 13


def unique(view: View, request: Request) -> Found:
    if view.itemsize <= 2:
        # Reordering takes memory, and the histogram needs less of it.
        if view.size > (LARGEST_BITSET if request.sorted else LARGEST_BITSET // 2):
            return as_requested(histogram.find(view, request), request, view.array, view.shape, ordered=True)
        source = contiguous(view)
        found = bitset.find(source.address, view.size, request.for_sorting())
    else:
        found = _find_wide(contiguous(view), request.for_sorting())
    return as_requested(found, request, view.array, view.shape)


def _find_wide(source: View, request: Request) -> Found:
    if source.size >= SMALLEST_HASH and (found := hashing.find(source.address, source.size, request)):
        return found
    if request.first or request.inverse:
        return rows.find(source.address, source.size, 1, request)
    return sorting.find(source.address, source.size, request)


def unique_rows(view: View, request: Request) -> Found:
    source, height = contiguous(view), view.shape[0]
    found = rows.find(source.address, height, view.size // height, request)
    found = found._replace(values=found.values.reshape(-1, *view.shape[1:]))
    return as_requested(found, request, view.array, (height,))


def unique_consecutive(view: View, request: Request) -> Found:
    source = contiguous(view)
    return as_requested(consecutive.find(source.address, view.size, request), request, view.array, view.shape)
