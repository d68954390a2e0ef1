"""Making a run of consecutive elements in contiguous memory, from any word of the stream."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from numba import types
from numba.extending import intrinsic, register_jitable

from impl.backends.cpu import jit
from impl.backends.cpu.pointers import call, copy_bytes, stack_bytes
from impl.backends.cpu.vectors import LANES

_VECTOR_BYTES = 8 * LANES


class Job(NamedTuple):
    """One fill, as addresses and numbers. Its index 0 is word `phase` of `block`."""

    loop: int
    parameters: int
    itemsize: int
    source_itemsize: int
    out: int
    source: int
    key: int
    number: int
    block: int
    phase: int


JOB_FIELDS = types.UniTuple(types.uint64, len(Job._fields))


@intrinsic
def as_job(typing_context: Any, fields: Any) -> Any:
    """Name the fields, and make them signed: Numba would add a uint64 and an int64 in floating point."""
    job = types.NamedUniTuple(types.int64, len(Job._fields), Job)
    return job(JOB_FIELDS), lambda context, builder, signature, values: values[0]


@register_jitable
def make_run(job: Job, out: int, position: int, index: int, count: int) -> None:
    """Write `count` elements at `out`, from stream index `index` and source element `position` on."""
    spare_out, spare_source = stack_bytes(_VECTOR_BYTES), stack_bytes(_VECTOR_BYTES)
    source = job.source + position * job.source_itemsize
    while count > 0:
        skipped = (index & 3) + job.phase
        block = job.block + (index >> 2 & 2**62 - 1) + (skipped >> 2)  # Indices are unsigned.
        skipped &= 3
        if skipped == 0 and count >= LANES:
            made = count - count % LANES
            call(job.loop, (out, source, job.parameters, job.key, job.number, block, made // LANES))
        else:
            made = min(count, LANES - skipped)
            if job.source_itemsize:
                copy_bytes(spare_source + skipped * job.source_itemsize, source, made * job.source_itemsize)
            call(job.loop, (spare_out, spare_source, job.parameters, job.key, job.number, block, 1))
            copy_bytes(out, spare_out + skipped * job.itemsize, made * job.itemsize)
        out += made * job.itemsize
        source += made * job.source_itemsize
        index += made
        count -= made


@functools.cache
def contiguous_kernel() -> Callable[..., None]:
    def fill_contiguous(fields: Any, thread: int, start: int, stop: int) -> None:
        job = as_job(fields)
        make_run(job, job.out + start * job.itemsize, start, start, stop - start)

    return jit.kernel(fill_contiguous, types.void(JOB_FIELDS, types.int64, types.int64, types.int64))
