"""Making a run of consecutive elements in contiguous memory, from any word of the stream."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import register_jitable

from impl.backends.cpu import crew, jit
from impl.backends.cpu.pointers import call, copy_bytes, pointer, stack_bytes
from impl.backends.cpu.records import on_stack, record_at
from impl.backends.cpu.vectors import LANES, WORDLESS_LANES

_VECTOR_BYTES = 8 * LANES


class Recipe(NamedTuple):
    """What a program's fills have in common."""

    loop: int
    parameters: Any
    itemsize: int
    source_itemsize: int
    wordless: int
    """Whether the loop is one of `vectors.short_loop_for`."""


class Fill(NamedTuple):
    """The arguments of a task that fills. A kernel takes all but the last two, as `JOB_FIELDS`."""

    recipe: int
    out: int
    source: int
    key: int
    number: int
    block: int
    phase: int
    layout: int
    rows: int


class Job(NamedTuple):
    """One fill, as addresses and signed numbers. Its index 0 is word `phase` of `block`."""

    loop: int
    parameters: int
    itemsize: int
    source_itemsize: int
    wordless: int
    out: int
    source: int
    key: int
    number: int
    block: int
    phase: int


JOB_FIELDS = types.UniTuple(types.uint64, 7)


@register_jitable
def job_of(fields: Any) -> Job:
    """Signed, since Numba would add a uint64 and an int64 in floating point."""
    words: Any = pointer(on_stack(fields), np.int64)
    out, source, key, number, block, phase = words[1], words[2], words[3], words[4], words[5], words[6]
    loop, parameters, itemsize, source_itemsize, wordless = record_at(Recipe, words[0])
    return Job(loop, parameters, itemsize, source_itemsize, wordless, out, source, key, number, block, phase)


@register_jitable
def moved(job: Job, source: int, block: int) -> Job:
    loop, parameters, itemsize, source_itemsize, wordless, out, _, key, number, _, phase = job
    return Job(loop, parameters, itemsize, source_itemsize, wordless, out, source, key, number, block, phase)


@register_jitable
def word_of(job: Job, index: int) -> tuple[int, int]:
    """The block of a stream index, which is unsigned, and its place in that."""
    words = (index & 3) + job.phase
    return job.block + (index >> 2 & 2**62 - 1) + (words >> 2), words & 3


@register_jitable
def _make_overlapping(job: Job, out: int, source: int, count: int) -> None:
    """Without words a vector may begin anywhere, so only the first and the last straddle cache lines."""
    head = min((-out & 63) // job.itemsize, count - WORDLESS_LANES)
    body, tail = divmod(count - head, WORDLESS_LANES)
    for first, vectors in ((0, min(head, 1)), (head, body), (count - WORDLESS_LANES, min(tail, 1))):
        if vectors:
            at = out + first * job.itemsize, source + first * job.source_itemsize
            call(job.loop, (at[0], at[1], job.parameters, 0, 0, 0, vectors))


@register_jitable
def make_run(job: Job, out: int, position: int, index: int, count: int) -> None:
    """Write `count` elements at `out`, from stream index `index` and source element `position` on."""
    spare_out, spare_source = stack_bytes(_VECTOR_BYTES), stack_bytes(_VECTOR_BYTES)
    source = job.source + position * job.source_itemsize
    if job.wordless and count >= WORDLESS_LANES:
        _make_overlapping(job, out, source, count)
        return
    while count > 0:
        block, skipped = (0, 0) if job.wordless else word_of(job, index)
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
    """For small fills. Separate numbers reach it sooner than a tuple does."""

    def fill_alone(
        recipe: int, out: int, source: int, key: int, number: int, block: int, phase: int, count: int
    ) -> None:
        job = job_of((recipe, out, source, key, number, block, phase))
        make_run(job, job.out, 0, 0, count)

    return jit.kernel(fill_alone, types.void(*JOB_FIELDS, types.int64))


@functools.cache
def contiguous_task() -> Any:
    def fill_contiguous(arguments: int, _: int, start: int, stop: int) -> None:
        job = job_of(record_at(Fill, arguments))
        make_run(job, job.out + start * job.itemsize, start, start, stop - start)

    return jit.callback(fill_contiguous, crew.TASK, None)
