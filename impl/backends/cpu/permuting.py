"""The order that sorts random keys. They are uniform, so two counting sorts all but finish the job.

The keys' top bits choose a bucket that fits the cache. There an *entry* holds the next bits of a key,
above the element's index.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from impl.backends.cpu import jit
from impl.backends.cpu.filling import job_for
from impl.backends.cpu.planes import PLANES, inlined, joined, make_plane
from impl.backends.cpu.pointers import pointer, stack_bytes
from impl.backends.cpu.runs import JOB_FIELDS, Job, job_of
from impl.backends.cpu.threads import share
from impl.maps import Program

_CHUNK = 1024
_CHUNK_BYTES = 4 * _CHUNK
_GRAIN = 1 << 15
_MOST_PARTS = 64
_FEW_TIES = 1 << 22  # Up to this size, fetching a second word only for the ties is faster.
_ONE_BUCKET_BITS = 13
_CURSORS, _BOUNDS = types.int64[:, ::1], types.int64[::1]


def sort_keys(words: Program, stream: tuple[int, int], out: int, size: int) -> None:
    """Write at `out` the int64 indices below `size`, in the order of their keys."""
    job, index_bits = job_for(words, stream, out=out), (size - 1).bit_length()
    if index_bits <= _ONE_BUCKET_BITS:
        _dealing_kernel()(job, size, 0, np.zeros((1, 1), np.int64), True, 0, 0, 1)
        _sorting_kernel()(job, index_bits, 0, np.array([0, size], np.int64), 0, 0, 1)
        return
    bucket_bits = max(min(index_bits - 11, 9), index_bits - 15)
    parts, buckets = min(1 << max(index_bits - 16, 0), _MOST_PARTS), 1 << bucket_bits
    counts = np.zeros((parts, buckets), np.int64)
    share(functools.partial(_dealing_kernel(), job, size, bucket_bits, counts, False), parts, 4)
    starts = np.zeros(counts.size + 1, np.int64)
    counts.T.cumsum(out=starts[1:])
    cursors, bounds = starts[:-1].reshape(buckets, parts).T.copy(), starts[::parts].copy()
    share(functools.partial(_dealing_kernel(), job, size, bucket_bits, cursors, True), parts, 1)
    sort = functools.partial(_sorting_kernel(), job, index_bits, bucket_bits, bounds)
    share(sort, buckets, -(-_GRAIN * buckets // size))


@functools.cache
def _dealing_kernel() -> Callable[..., None]:
    """Move on each part's cursor in each key's bucket, and if `store`, leave the entry there."""

    def deal(
        fields: Any,
        size: int,
        bucket_bits: int,
        cursors: np.ndarray,
        store: bool,
        _: int,
        start: int,
        stop: int,
    ) -> None:
        job, high_buffer, low_buffer = job_of(fields), stack_bytes(_CHUNK_BYTES), stack_bytes(_CHUNK_BYTES)
        high, low = pointer(high_buffer, np.uint32), pointer(low_buffer, np.uint32)
        entries, part_size = pointer(job.out, np.uint64), (size // (len(cursors) * _CHUNK) + 1) * _CHUNK
        for i in range(_CHUNK):
            low[i] = 0
        index_mask = 0
        while index_mask < size - 1:
            index_mask = 2 * index_mask + 1
        for part in range(start, stop):
            cursor = pointer(cursors[part].ctypes.data, np.int64)
            for first in range(part * part_size, min((part + 1) * part_size, size), _CHUNK):
                count = min(_CHUNK, size - first)
                make_plane(job, 0, high_buffer, first, count)
                if not store:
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

    signature = types.void(JOB_FIELDS, types.int64, types.int64, _CURSORS, types.boolean, *[types.int64] * 3)
    return jit.kernel(deal, signature)


@functools.cache
def _sorting_kernel() -> Callable[..., None]:
    """Turn each bucket's entries into indices, in order."""

    def sort(
        fields: Any, index_bits: int, bucket_bits: int, bounds: np.ndarray, _: int, start: int, stop: int
    ) -> None:
        job, bin_bits, room = job_of(fields), max(index_bits - bucket_bits, 1), 0
        for bucket in range(start, stop):
            room = max(room, bounds[bucket + 1] - bounds[bucket])
        bins, spare = np.empty(1 << bin_bits, np.uint32), np.empty(room, np.uint64)
        shift, index_mask = np.uint64(64 - bin_bits), np.uint64((1 << index_bits) - 1)
        for bucket in range(start, stop):
            entries, count = (
                pointer(job.out + 8 * bounds[bucket], np.uint64),
                bounds[bucket + 1] - bounds[bucket],
            )
            bins.fill(0)
            for i in range(count):
                bins[entries[i] >> shift] += 1
            total = 0
            for i in range(len(bins)):
                bins[i], total = total, total + bins[i]
            for i in range(count):
                entry = entries[i]
                position = bins[entry >> shift]
                bins[entry >> shift], spare[position] = position + 1, entry
            _finish(job, pointer(spare.ctypes.data, np.uint64), count, index_mask)
            for i in range(count):
                entries[i] = spare[i] & index_mask

    return jit.kernel(sort, types.void(JOB_FIELDS, types.int64, types.int64, _BOUNDS, *[types.int64] * 3))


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
