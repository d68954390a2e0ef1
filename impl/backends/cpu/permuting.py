"""The order that sorts random keys. They are uniform, so two counting sorts all but finish the job.

The keys' top bits choose a bucket that fits the cache. There an *entry* holds the next bits of a key,
above the element's index.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import register_jitable

from impl.backends.cpu import crew, jit
from impl.backends.cpu.filling import job_for
from impl.backends.cpu.planes import PLANES, inlined, joined, make_plane
from impl.backends.cpu.pointers import pointer, stack_bytes
from impl.backends.cpu.records import Record, on_stack, record_at
from impl.backends.cpu.runs import JOB_FIELDS, Fill, Job, job_of
from impl.maps import Program

_CHUNK = 1024
_CHUNK_BYTES = 4 * _CHUNK
_ELEMENTS_A_GRAIN = 1 << 11
_MOST_PARTS = 64
_FEW_TIES = 1 << 22  # Up to this size, fetching a second word only for the ties is faster.
_ONE_BUCKET_BITS = 13


class _Pass(NamedTuple):
    """What a task finds as its layout."""

    size: int
    index_bits: int
    bucket_bits: int
    parts: int
    cursors: Any
    """For each part, a place in each bucket. For sorting, where the buckets begin, and the last one ends."""
    stores: int


def sort_keys(words: Program, stream: tuple[int, int], out: int, size: int, for_tensor: bool) -> None:
    """Write at `out` the int64 indices below `size`, in the order of their keys."""
    job, index_bits = job_for(words, stream, out=out), (size - 1).bit_length()
    if index_bits <= _ONE_BUCKET_BITS:
        _one_bucket_kernel()(job, size, index_bits)
        return
    bucket_bits = max(min(index_bits - 11, 9), index_bits - 15)
    parts, buckets = min(1 << max(index_bits - 14, 0), _MOST_PARTS), 1 << bucket_bits

    def run(task: Any, cursors: np.ndarray, stores: bool, count: int, scratch_bytes: int = 0) -> None:
        layout = Record(_Pass(size, index_bits, bucket_bits, parts, cursors, stores))
        weight = size // (count * _ELEMENTS_A_GRAIN) or 1
        crew.share(
            task.address,
            (*job, layout.address, 0),
            count,
            1,
            scratch_bytes,
            weight,
            for_tensor,
        )

    counts = np.zeros((parts, buckets), np.int64)
    run(_dealing_task(), counts, False, parts)
    starts = np.zeros(counts.size + 1, np.int64)
    counts.T.cumsum(out=starts[1:])
    cursors, bounds = starts[:-1].reshape(buckets, parts).T.copy(), starts[::parts].copy()
    run(_dealing_task(), cursors, True, parts)
    run(
        _sorting_task(),
        bounds,
        True,
        buckets,
        _scratch_bytes(index_bits, bucket_bits, int(np.diff(bounds).max())),
    )


@register_jitable
def _scratch_bytes(index_bits: int, bucket_bits: int, longest: int) -> int:
    return (4 << max(index_bits - bucket_bits, 1)) + 8 * longest


@functools.cache
def _one_bucket_kernel() -> Callable[..., None]:
    def sort_one_bucket(fields: Any, size: int, index_bits: int) -> int:
        job, scratch = job_of(fields), np.empty(_scratch_bytes(index_bits, 0, size), np.uint8)
        _deal(job, _Pass(size, index_bits, 0, 1, on_stack((0,)), 1), 0)
        _sort(job, _Pass(size, index_bits, 0, 1, on_stack((0, size)), 1), 0, types.int64(scratch.ctypes.data))
        return len(scratch)  # Numba frees an array after its last use.

    return jit.kernel(sort_one_bucket, types.int64(JOB_FIELDS, types.int64, types.int64))


@functools.cache
def _dealing_task() -> Any:
    def deal(arguments: int, _: int, start: int, stop: int) -> None:
        fill = record_at(Fill, arguments)
        for part in range(start, stop):
            _deal(job_of(fill), record_at(_Pass, fill.layout), part)

    return jit.callback(deal, crew.TASK, None)


@functools.cache
def _sorting_task() -> Any:
    def sort(arguments: int, scratch: int, start: int, stop: int) -> None:
        fill = record_at(Fill, arguments)
        for bucket in range(start, stop):
            _sort(job_of(fill), record_at(_Pass, fill.layout), bucket, scratch)

    return jit.callback(sort, crew.TASK, None)


@register_jitable(error_model="numpy")
def _deal(job: Job, layout: _Pass, part: int) -> None:
    """Move on the part's cursor in each key's bucket, and if it stores, leave the entry there."""
    size, index_bits, bucket_bits, parts, cursors, stores = layout
    high_buffer, low_buffer = stack_bytes(_CHUNK_BYTES), stack_bytes(_CHUNK_BYTES)
    high, low = pointer(high_buffer, np.uint32), pointer(low_buffer, np.uint32)
    entries, part_size = pointer(job.out, np.uint64), (size // (parts * _CHUNK) + 1) * _CHUNK
    cursor, index_mask = pointer(cursors + (8 * part << bucket_bits), np.int64), (1 << index_bits) - 1
    for i in range(_CHUNK):
        low[i] = 0
    for first in range(part * part_size, min((part + 1) * part_size, size), _CHUNK):
        count = min(_CHUNK, size - first)
        make_plane(job, 0, high_buffer, first, count)
        if not stores:
            for i in range(count):
                cursor[np.int64(high[i]) >> 32 - bucket_bits] += 1
            continue
        if size > _FEW_TIES:
            make_plane(job, 1, low_buffer, first, count)
        for i in range(count):
            bucket = np.int64(high[i]) >> 32 - bucket_bits
            entry = np.int64(joined(high[i], low[i])) << bucket_bits & ~index_mask | first + i
            position = cursor[bucket]
            cursor[bucket], entries[position] = position + 1, entry


@register_jitable(error_model="numpy")
def _sort(job: Job, layout: _Pass, bucket: int, scratch: int) -> None:
    """Turn a bucket's entries into indices, in order."""
    bin_bits, bounds = max(layout.index_bits - layout.bucket_bits, 1), pointer(layout.cursors, np.int64)
    bins, spare = pointer(scratch, np.uint32), pointer(scratch + (4 << bin_bits), np.uint64)
    shift, index_mask = np.uint64(64 - bin_bits), np.uint64((1 << layout.index_bits) - 1)
    entries, count = pointer(job.out + 8 * bounds[bucket], np.uint64), bounds[bucket + 1] - bounds[bucket]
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
    _finish(job, spare, count, index_mask)
    for i in range(count):
        entries[i] = spare[i] & index_mask


@inlined
def _finish(job: Job, entries: Any, count: int, index_mask: np.uint64) -> None:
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
            while place and _precedes(job, entry, entries[place - 1], index_mask):
                entries[place] = entries[place - 1]
                place -= 1
            entries[place] = entry


@inlined
def _precedes(job: Job, entry: np.uint64, other: np.uint64, index_mask: np.uint64) -> bool:
    if entry ^ other <= index_mask:
        buffer = stack_bytes(8)
        words = pointer(buffer, np.uint32)
        for plane in range(PLANES):
            make_plane(job, plane, buffer, np.int64(entry & index_mask), 1)
            make_plane(job, plane, buffer + 4, np.int64(other & index_mask), 1)
            if words[0] != words[1]:
                return words[0] < words[1]
    return entry < other  # type: ignore[return-value]
