"""The order that sorts random keys. They are uniform, so two counting sorts all but finish the job.

The keys' top bits choose a bucket that fits the cache. There an *entry* holds the next bits of a key,
above the element's index.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from impl.arrays.view import View
from impl.backends.cpu.codegen.pointers import pointer, stack_bytes
from impl.backends.cpu.codegen.records import record_at
from impl.backends.cpu.fill.compiled import compile_program
from impl.backends.cpu.fill.runs import Draw
from impl.backends.cpu.parallel.tasks import Task, allocate, compile_task, free, run_task
from impl.backends.cpu.random.substreams import SUBSTREAMS, inlined, joined, make_words
from impl.core.types import Stream
from impl.maps import Program

_CHUNK = 1024
_CHUNK_BYTES = 4 * _CHUNK
_GRAIN = 1 << 15
_MOST_PARTS = 64
_FEW_TIES = 1 << 22  # Up to this size, fetching a second word only for the ties is faster.
_PASS_AT = 8 * len(Draw._fields)


class _Pass(NamedTuple):
    """In a task's arguments, this follows the `Draw` of the random words."""

    out: int
    size: int
    index_bits: int
    bucket_bits: int
    parts: int
    cursors: int
    """For each part, a place in each bucket. For sorting, where the buckets begin, and the last one ends."""
    stores: int


def sort_keys(words: Program, stream: Stream, out: View) -> None:
    compiled, size, index_bits = compile_program(words), out.size, (out.size - 1).bit_length()
    bucket_bits = max(min(index_bits - 11, 9), index_bits - 15, 0)
    parts, buckets = min(1 << max(index_bits - 14, 0), _MOST_PARTS), 1 << bucket_bits

    def run(task: Task, cursors: np.ndarray, stores: bool, count: int) -> None:
        layout = _Pass(out.address, size, index_bits, bucket_bits, parts, cursors.ctypes.data, stores)
        grain, for_tensor = -(-_GRAIN * count // size), not isinstance(out.array, np.ndarray)
        run_task(task, (*compiled.on(stream), *layout), count, grain, for_tensor)

    counts = np.zeros((parts, buckets), np.int64)
    run(_dealing_task(), counts, False, parts)
    starts = np.zeros(counts.size + 1, np.int64)
    counts.T.cumsum(out=starts[1:])
    run(_dealing_task(), starts[:-1].reshape(buckets, parts).T.copy(), True, parts)
    run(_sorting_task(), starts[::parts].copy(), True, buckets)


@functools.cache
def _dealing_task() -> Task:
    def deal(start: int, stop: int, arguments: int) -> None:
        for part in range(start, stop):
            _deal(record_at(Draw, arguments), record_at(_Pass, arguments + _PASS_AT), part)

    return compile_task(deal)


@functools.cache
def _sorting_task() -> Task:
    def sort(start: int, stop: int, arguments: int) -> None:
        words, layout = record_at(Draw, arguments), record_at(_Pass, arguments + _PASS_AT)
        bounds, longest = pointer(layout.cursors, np.int64), 0
        for bucket in range(start, stop):
            longest = max(longest, bounds[bucket + 1] - bounds[bucket])
        allocation, scratch = allocate((4 << _bin_bits(layout)) + 8 * longest)
        if not allocation:
            return
        for bucket in range(start, stop):
            _sort(words, layout, bucket, scratch)
        free(allocation)

    return compile_task(sort)


@inlined
def _bin_bits(layout: _Pass) -> int:
    return max(layout.index_bits - layout.bucket_bits, 1)


@register_jitable(error_model="numpy")
def _deal(words: Draw, layout: _Pass, part: int) -> None:
    """Move on the part's cursor in each key's bucket, and if it stores, leave the entry there."""
    out, size, index_bits, bucket_bits, parts, cursors, stores = layout
    high_buffer, low_buffer = stack_bytes(_CHUNK_BYTES), stack_bytes(_CHUNK_BYTES)
    high, low = pointer(high_buffer, np.uint32), pointer(low_buffer, np.uint32)
    entries, part_size = pointer(out, np.uint64), (size // (parts * _CHUNK) + 1) * _CHUNK
    cursor, index_mask = pointer(cursors + (8 * part << bucket_bits), np.int64), (1 << index_bits) - 1
    for i in range(_CHUNK):
        low[i] = 0
    for first in range(part * part_size, min((part + 1) * part_size, size), _CHUNK):
        count = min(_CHUNK, size - first)
        make_words(words, 0, high_buffer, first, count)
        if not stores:
            for i in range(count):
                cursor[np.int64(high[i]) >> 32 - bucket_bits] += 1
            continue
        if size > _FEW_TIES:
            make_words(words, 1, low_buffer, first, count)
        for i in range(count):
            bucket = np.int64(high[i]) >> 32 - bucket_bits
            entry = np.int64(joined(high[i], low[i])) << bucket_bits & ~index_mask | first + i
            position = cursor[bucket]
            cursor[bucket], entries[position] = position + 1, entry


@register_jitable(error_model="numpy")
def _sort(words: Draw, layout: _Pass, bucket: int, scratch: int) -> None:
    """Turn a bucket's entries into indices, in order."""
    bin_bits, bounds = _bin_bits(layout), pointer(layout.cursors, np.int64)
    bins, spare = pointer(scratch, np.uint32), pointer(scratch + (4 << bin_bits), np.uint64)
    shift, index_mask = np.uint64(64 - bin_bits), np.uint64((1 << layout.index_bits) - 1)
    entries, count = pointer(layout.out + 8 * bounds[bucket], np.uint64), bounds[bucket + 1] - bounds[bucket]
    for i in range(1 << bin_bits):
        bins[i] = 0
    for i in range(count):
        bins[entries[i] >> shift] += 1
    total = 0
    for i in range(1 << bin_bits):
        bins[i], total = total, total + bins[i]
    for i in range(count):
        entry = entries[i]
        position = bins[entry >> shift]
        bins[entry >> shift], spare[position] = position + 1, entry
    _finish(words, spare, count, index_mask)
    for i in range(count):
        entries[i] = spare[i] & index_mask


@inlined
def _finish(words: Draw, entries: Any, count: int, index_mask: np.uint64) -> None:
    """Sort entries that are near their places. Vectorised exchanges spare the insertions most branches."""
    for sweep in range(4):
        first = sweep & 1
        for pair in range((count - first) >> 1):
            left, right = entries[first + 2 * pair], entries[first + 2 * pair + 1]
            entries[first + 2 * pair], entries[first + 2 * pair + 1] = min(left, right), max(left, right)
    for i in range(1, count):
        entry = entries[i]
        if entry <= entries[i - 1] | index_mask:
            place = i
            while place and _precedes(words, entry, entries[place - 1], index_mask):
                entries[place] = entries[place - 1]
                place -= 1
            entries[place] = entry


@inlined
def _precedes(words: Draw, entry: np.uint64, other: np.uint64, index_mask: np.uint64) -> bool:
    if entry ^ other <= index_mask:
        buffer = stack_bytes(8)
        pair = pointer(buffer, np.uint32)
        for substream in range(SUBSTREAMS):
            make_words(words, substream, buffer, np.int64(entry & index_mask), 1)
            make_words(words, substream, buffer + 4, np.int64(other & index_mask), 1)
            if pair[0] != pair[1]:
                return pair[0] < pair[1]
    return entry < other  # type: ignore[return-value]
