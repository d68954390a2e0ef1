"""A stable partial sort of integer keys that are spread in any way."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from impl.backends.cpu.codegen.pointers import pointer

NEVER = np.uint64(2**64 - 1)
"""The key of an item that is known not to be among the smallest."""

_FEW = 24
_MOST_BINS = 1 << 12
_ONE = np.uint64(1)


@register_jitable
def scratch_size(count: int, wanted: int) -> int:
    """In int64s, for `smallest`."""
    return count if wanted <= _FEW else 3 * count + 2 * (count // _FEW) + _MOST_BINS + 1


@register_jitable
def smallest(keys: Any, count: int, wanted: int, scratch: int) -> None:
    """Leave at `scratch` the indices of the `wanted` smallest keys, in order. `keys` is overwritten."""
    items = pointer(scratch, np.int64)
    if wanted > _FEW:
        for i in range(count):
            items[i] = i
        count = _nearly_sort(keys, count, wanted, scratch)
    for i in range(count):
        key = keys[i]
        if i < wanted or key < keys[wanted - 1]:
            item, place = items[i] if wanted > _FEW else i, min(i, wanted - 1)
            while place and key < keys[place - 1]:
                keys[place], items[place] = keys[place - 1], items[place - 1]
                place -= 1
            keys[place], items[place] = key, item


@register_jitable
def _nearly_sort(keys: Any, count: int, wanted: int, scratch: int) -> int:
    """Split crowded stretches into bins of equal width, and drop those past `wanted`. Gives what is kept."""
    items, spare_items = pointer(scratch, np.int64), pointer(scratch + 8 * count, np.int64)
    spare_keys, bins = pointer(scratch + 16 * count, np.uint64), pointer(scratch + 24 * count, np.int64)
    crowded, depth = pointer(scratch + 8 * (3 * count + _MOST_BINS + 1), np.int64), 2
    crowded[0], crowded[1] = 0, count
    while depth:
        depth -= 2
        start, stop = crowded[depth], crowded[depth + 1]
        least, past = NEVER, np.uint64(0)
        for i in range(start, stop):
            least, past = min(least, keys[i]), max(past, keys[i] + _ONE)  # NEVER wraps to 0.
        if past - least == _ONE:
            continue
        shift = np.uint64(0)
        while (past - least) >> shift >= np.uint64(min(4 * (stop - start), _MOST_BINS)):
            shift += _ONE
        last = ((past - least) >> shift) + _ONE  # A bin for NEVER.
        for i in range(np.int64(last) + 1):
            bins[i] = 0
        for i in range(start, stop):
            bins[min((keys[i] - least) >> shift if keys[i] < past else NEVER, last)] += 1

        end, used = start, 0
        while end < min(stop, wanted):
            size, bins[used] = bins[used], end
            if size > _FEW:
                crowded[depth], crowded[depth + 1] = end, end + size
                depth += 2
            end, used = end + size, used + 1
        for i in range(start, stop):
            key = keys[i]
            if (key < past) & ((key - least) >> shift < np.uint64(used)):
                place = bins[(key - least) >> shift]
                bins[(key - least) >> shift], spare_keys[place], spare_items[place] = place + 1, key, items[i]
        for i in range(start, end):
            keys[i], items[i] = spare_keys[i], spare_items[i]
        if end < stop:
            count = end
    return count
