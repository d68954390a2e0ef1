"""Choosing the method for a dtype, a size and a request."""

from impl.backends.cpu.gathering import contiguous
from impl.backends.cpu.grouping import bitset, consecutive, hashing, rows, sorting, tally
from impl.distinct.request import Found, Request
from impl.distinct.results import as_requested
from impl.layout import View

LARGEST_BITSET = 1 << 18
SMALLEST_HASH = 1 << 13


def distinct(view: View, request: Request) -> Found:
    """The distinct elements of `view.array`: not empty, of any shape and strides, without autograd history.

    Every backend serves bfloat16 and float16; this one and the host copy serve every dtype. The two zeros are
    one value, all NaNs are one value, and subnormals are distinct. Positions count in row-major order.

    - `values`: one-dimensional, in the input's dtype, each with the bits of its first occurrence. Ascending
      with the NaN last if `request.sorted`, and else in order of first occurrence.
    - `first`: for each value, the position of its first occurrence.
    - `inverse`: in the input's shape, for each element the place of its value in `values`.
    - `counts`: for each value, how many elements have it. It may pass 2^32.
    - `has_nan`: a Python bool, true if any element is a NaN.

    All are contiguous, new, and in the input's library and device. `first`, `inverse` and `counts` are None
    unless requested, and have `request.index_dtype`: any integer dtype, known to be wide enough.
    """
    if view.itemsize <= 2:
        # Reordering takes memory, and the tally needs less of it.
        if view.size > (LARGEST_BITSET if request.sorted else LARGEST_BITSET // 2):
            return as_requested(tally.find(view, request), request, view.array, view.shape, ordered=True)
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


def distinct_rows(view: View, request: Request) -> Found:
    """As `distinct`, for the slices along the first axis, in lexicographic order. `inverse` is flat."""
    source, height = contiguous(view), view.shape[0]
    found = rows.find(source.address, height, view.size // height, request)
    found = found._replace(values=found.values.reshape(-1, *view.shape[1:]))
    return as_requested(found, request, view.array, (height,))


def distinct_neighbours(view: View, request: Request) -> Found:
    """As `distinct`, for runs of equal neighbours, without `first`. Every NaN is a run of its own."""
    source = contiguous(view)
    return as_requested(consecutive.find(source.address, view.size, request), request, view.array, view.shape)
