"""Making a *run*: consecutive elements of the stream, in contiguous memory, from any word on."""

import functools
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from impl.backends.cpu.codegen.pointers import call, copy_bytes, pointer, stack_bytes
from impl.backends.cpu.codegen.records import on_stack, record_at
from impl.backends.cpu.fill.loops import LANES
from impl.backends.cpu.parallel.tasks import Task, compile_task

_VECTOR_BYTES = 8 * LANES


class KernelInfo(NamedTuple):
    """A compiled program, as kernels read it."""

    loop: int
    parameters: int
    lanes: int
    random: int
    outputs: int
    operands: int
    itemsizes: int
    """The address of each operand's."""
    shifts: int
    """Likewise, of the logarithm of each operand's rate."""
    has_rates: int


class Draw(NamedTuple):
    """A compiled program on a stream. Index 0 is word `phase` of `block`."""

    info: int
    key: int
    number: int
    block: int
    phase: int


class FillArgs(NamedTuple):
    """In the arguments of a task that fills, these follow a `Draw` and precede the operands' addresses."""

    size: int
    layout: int
    rows: int


_FILL_ARGS_AT = 8 * len(Draw._fields)
_OPERANDS_AT = _FILL_ARGS_AT + 8 * len(FillArgs._fields)


@register_jitable
def unpack(arguments: int) -> tuple[Draw, FillArgs, int]:
    return (
        record_at(Draw, arguments),
        record_at(FillArgs, arguments + _FILL_ARGS_AT),
        arguments + _OPERANDS_AT,
    )


@register_jitable
def word_of(draw: Draw, index: int) -> tuple[int, int]:
    """The block of a stream index, which is unsigned, and its place in that."""
    words = (index & 3) + draw.phase
    return draw.block + (index >> 2 & 2**62 - 1) + (words >> 2), words & 3


@register_jitable(error_model="numpy")
def make_run(draw: Draw, operands: int, position: int, index: int, count: int) -> None:
    """Make `count` elements of the operands from `position` on, with the words from stream index `index`.

    Whole vectors are made in place. One that the run covers only in part goes through spare memory.
    """
    info = record_at(KernelInfo, draw.info)
    starts, itemsizes = pointer(operands, np.int64), pointer(info.itemsizes, np.int64)
    shifts = pointer(info.shifts, np.int64)
    spare = stack_bytes(info.operands * (_VECTOR_BYTES + 8))
    addresses = spare + info.operands * _VECTOR_BYTES
    here = pointer(addresses, np.int64)
    while count > 0:
        if info.random:
            block, skipped = word_of(draw, index)
        elif info.has_rates:
            block, skipped = 0, 0
        else:  # Without words a vector may begin anywhere, so begin it on a cache line.
            block, skipped = 0, (starts[0] + position * itemsizes[0] & 63) // itemsizes[0] & info.lanes - 1
        in_place = skipped == 0 and count >= info.lanes
        made = count & -info.lanes if in_place else min(count, info.lanes - skipped)
        for i in range(info.operands):
            own = starts[i] + (position >> shifts[i]) * itemsizes[i]
            here[i] = own if in_place else spare + i * _VECTOR_BYTES
            if not in_place and i >= info.outputs:
                copy_bytes(here[i] + skipped * itemsizes[i], own, (made >> shifts[i]) * itemsizes[i])
        call(
            info.loop, (addresses, info.parameters, draw.key, draw.number, block, max(made // info.lanes, 1))
        )
        for i in range(0 if in_place else info.outputs):
            own = starts[i] + (position >> shifts[i]) * itemsizes[i]
            copy_bytes(own, here[i] + skipped * itemsizes[i], (made >> shifts[i]) * itemsizes[i])
        position, index, count = position + made, index + made, count - made


@register_jitable
def convert(draw: Draw, out: int, source: int, count: int) -> None:
    """Run a program of one input and no words."""
    make_run(draw, on_stack((out, source)), 0, 0, count)


@functools.cache
def contiguous_task() -> Task:
    """Its units are vectors."""

    def fill_contiguous(start: int, stop: int, arguments: int) -> None:
        draw, fill, operands = unpack(arguments)
        make_run(draw, operands, start * LANES, start * LANES, min(stop * LANES, fill.size) - start * LANES)

    return compile_task(fill_contiguous)
