"""Drawing classes by weight.

`weights` is a job that widens contiguous weights to float64. They are read as patterns, and split into an
integer and a power of two, so that neither their size nor flush-to-zero can change a result.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import register_jitable

from impl.backends.cpu import jit
from impl.backends.cpu.elementary import BIAS, MANTISSA_BITS, bits_of, float_of, log, unit_interval
from impl.backends.cpu.planes import inlined, make_plane
from impl.backends.cpu.pointers import copy_bytes, pointer, stack_bytes
from impl.backends.cpu.runs import JOB_FIELDS, Job, job_of, make_run
from impl.backends.cpu.selection import NEVER, scratch_size, smallest
from impl.backends.cpu.threads import share
from impl.formats import FLOAT64

Fields = tuple[int, ...]

_CHUNK = 1024
_WORD_BYTES, _VALUE_BYTES = 4 * _CHUNK, 8 * _CHUNK
_GRAIN = 1 << 15
_MAGNITUDE, _INFINITY = FLOAT64.sign_bit - 1, FLOAT64.infinity
_DRAWING = types.void(JOB_FIELDS, JOB_FIELDS, *[types.int64] * 5)


def first_fault(weights: Fields, rows: int, classes: int, needed: int) -> int | None:
    """The first row with a negative or non-finite weight, or with fewer than `needed` positive ones."""
    kernel, found = _survey_kernel(), []
    share(
        lambda _, start, stop: found.append(kernel(weights, classes, needed, start, stop)),
        rows,
        -(-8 * _GRAIN // classes),
    )
    return min((row for row in found if row >= 0), default=None)


def draw(words: Fields, weights: Fields, rows: int, classes: int, samples: int, replacement: bool) -> None:
    """Write `samples` int64 classes for each row at the `out` of the job `words`."""
    if not replacement:
        share(
            functools.partial(_racing_kernel(), words, weights, classes, samples), rows, -(-_GRAIN // classes)
        )
        return
    # A piece sums every row that it touches, so it takes whole rows unless their samples cost far more.
    grain = max(_GRAIN, 4 * classes)
    if samples < grain:
        grain = samples * -(-2 * _GRAIN // (classes + 2 * samples))
    share(functools.partial(_searching_kernel(), words, weights, classes, samples), rows * samples, grain)


@functools.cache
def _survey_kernel() -> Callable[..., int]:
    def survey(fields: Any, classes: int, needed: int, start: int, stop: int) -> int:
        weights, buffer = job_of(fields), stack_bytes(_VALUE_BYTES)
        patterns, row, positive, faulty = pointer(buffer, np.int64), start, 0, 0
        for first in range(start * classes, stop * classes, _CHUNK):
            count, done = min(_CHUNK, stop * classes - first), 0
            make_run(weights, buffer, first, 0, count)
            while done < count:
                row_end = (row + 1) * classes - first
                for i in range(done, min(row_end, count)):
                    nonzero = patterns[i] & _MAGNITUDE != 0
                    positive += nonzero
                    faulty += nonzero & (np.uint64(patterns[i]) >= np.uint64(_INFINITY))
                if row_end <= count:
                    if faulty or positive < needed:
                        return row
                    row, positive = row + 1, 0
                done = row_end
        return -1

    return jit.kernel(survey, types.int64(JOB_FIELDS, *[types.int64] * 4))


@inlined
def _field(pattern: int) -> int:
    return max((pattern & _MAGNITUDE) >> MANTISSA_BITS, 1)


@inlined
def _significand(pattern: int) -> float:
    """The weight is this integer times `2**(_field(pattern) - 1075)`."""
    return float((pattern & _MAGNITUDE) - (_field(pattern) - 1 << MANTISSA_BITS))


@register_jitable
def _make_uniforms(words: Job, out: Any, index: int, count: int) -> None:
    high, low = stack_bytes(_WORD_BYTES), stack_bytes(_WORD_BYTES)
    make_plane(words, 0, high, index, count)
    make_plane(words, 1, low, index, count)
    for i in range(count):
        out[i] = unit_interval(pointer(high, np.uint32)[i], pointer(low, np.uint32)[i])


@functools.cache
def _searching_kernel() -> Callable[..., None]:
    """With replacement: look each sample up in its row's running sums. `start` and `stop` count samples."""

    def search(
        word_fields: Any, weight_fields: Any, classes: int, samples: int, _: int, start: int, stop: int
    ) -> None:
        words, weights = job_of(word_fields), job_of(weight_fields)
        row, last_row = start // samples - 1, (stop - 1) // samples
        held = np.empty(min(_CHUNK // classes + 1, last_row - row) * classes, np.float64)
        slots = min(min(samples, stop - start) // 2, 2 * classes + 256) if 16 * samples > classes + 256 else 0
        guide, uniforms = np.empty(slots + 2, np.int64), pointer(stack_bytes(_VALUE_BYTES), np.float64)
        address = held_end = np.int64(held.ctypes.data) + 8 * len(held)
        sums, total, to_slot = pointer(address, np.float64), 0.0, 0.0
        for first in range(start, stop, _CHUNK):
            count, done = min(_CHUNK, stop - first), 0
            _make_uniforms(words, uniforms, first, count)
            results = pointer(words.out + 8 * first, np.int64)
            while done < count:
                if first + done >= (row + 1) * samples:
                    row, address = row + 1, address + 8 * classes
                    if address >= held_end:
                        address = np.int64(held.ctypes.data)
                        make_run(
                            weights, address, row * classes, 0, min(len(held), (last_row + 1 - row) * classes)
                        )
                    sums = pointer(address, np.float64)
                    total = _accumulate(sums, classes, weights.source_itemsize == 8)
                    to_slot = slots / total
                    _mark_slots(guide, sums, classes, to_slot)
                row_end = min((row + 1) * samples - first, count)
                for i in range(done, row_end):
                    point = uniforms[i] * total
                    slot = np.uint64(np.int64(point * to_slot))
                    results[i] = _first_above(sums, point, guide[slot], guide[slot + np.uint64(1)])
                done = row_end

    return jit.kernel(search, _DRAWING)


@inlined
def _accumulate(sums: Any, classes: int, rescale: bool) -> float:
    """Turn weights into running sums. Narrow dtypes give the same samples without rescaling."""
    top, total = 1, 0.0
    if rescale:
        for j in range(classes):
            top = max(top, _field(bits_of(sums[j])))
        for j in range(classes):
            pattern = bits_of(sums[j])
            sums[j] = _significand(pattern) * float_of(max(_field(pattern) - top + BIAS, 0) << MANTISSA_BITS)
    for j in range(classes):
        total += sums[j]
        sums[j] = total
    return total


@inlined
def _mark_slots(guide: np.ndarray, sums: Any, classes: int, to_slot: float) -> None:
    """`guide[s]` counts the sums that fall before slot `s`, so a point in it lies between two entries."""
    if to_slot == 0:
        guide[0], guide[1] = 0, classes - 1
        return
    guide.fill(0)
    for j in range(classes):
        guide[np.uint64(np.int64(sums[j] * to_slot) + 1)] = min(j + 1, classes - 1)
    before = 0
    for slot in range(len(guide)):
        before = guide[slot] = max(before, guide[slot])


@inlined
def _first_above(sums: Any, point: float, low: int, high: int) -> int:
    """A search from `low` to `high` inclusive, whose branches depend on their distance alone."""
    length = high - low + 1
    while length > 2:
        half = length >> 1
        low += half & (bits_of(sums[low + half - 1]) - bits_of(point) - 1 >> 63)
        length -= half
    return low + (sums[low] <= point)


@functools.cache
def _racing_kernel() -> Callable[..., None]:
    """Without replacement: classes finish in the order of an exponential time over their weight."""

    def race(
        word_fields: Any, weight_fields: Any, classes: int, samples: int, _: int, start: int, stop: int
    ) -> None:
        words, weights, group = job_of(word_fields), job_of(weight_fields), max(_CHUNK // classes, 1)
        memory = np.empty(group * classes + scratch_size(classes, samples), np.int64)
        held, uniforms = np.int64(memory.ctypes.data), pointer(stack_bytes(_VALUE_BYTES), np.float64)
        scratch = held + 8 * group * classes
        for first_row in range(start, stop, group):
            rows = min(group, stop - first_row)
            for done in range(0, rows * classes, _CHUNK):
                first, count = first_row * classes + done, min(_CHUNK, rows * classes - done)
                make_run(weights, held + 8 * done, first, 0, count)
                _make_uniforms(words, uniforms, first, count)
                patterns = pointer(held + 8 * done, np.int64)
                for i in range(count):
                    patterns[i] = _finishing_time(uniforms[i], patterns[i])
            for row in range(rows):
                smallest(pointer(held + 8 * row * classes, np.uint64), classes, samples, scratch)
                copy_bytes(words.out + 8 * (first_row + row) * samples, scratch, 8 * samples)
        memory[0] = 0  # Numba frees an array after its last use.

    return jit.kernel(race, _DRAWING)


@inlined
def _finishing_time(uniform: float, pattern: int) -> np.uint64:
    """`-log(uniform) / weight` as a pattern with a twelfth exponent bit, which neither end can overflow."""
    time = bits_of(-log(uniform) / _significand(pattern)) + (2 * BIAS - _field(pattern) << MANTISSA_BITS)
    return np.uint64(time) if pattern & _MAGNITUDE else NEVER
