"""Drawing classes by weight.

Weights are widened to float64, read as patterns, and split into an integer and a power of two, so that
neither their size nor flush-to-zero can change a result.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import register_jitable

from impl.arrays.view import View
from impl.backends.cpu.codegen import jit
from impl.backends.cpu.codegen.pointers import copy_bytes, pointer, stack_bytes
from impl.backends.cpu.codegen.records import on_stack, record_at
from impl.backends.cpu.fill.compiled import CompiledProgram, compile_program
from impl.backends.cpu.fill.runs import Draw, convert
from impl.backends.cpu.parallel import parallel_for
from impl.backends.cpu.random.math import BIAS, MANTISSA_BITS, bits_of, float_of, log, unit_interval
from impl.backends.cpu.random.partial_sort import NEVER, scratch_size, smallest
from impl.backends.cpu.random.substreams import inlined, make_words
from impl.core.formats import FLOAT64
from impl.core.types import Stream
from impl.maps import Program
from impl.maps.casts import rounding_program
from impl.maps.rounding import NEAREST

_CHUNK = 1024
_WORD_BYTES, _VALUE_BYTES = 4 * _CHUNK, 8 * _CHUNK
_GRAIN = 1 << 15
_MAGNITUDE, _INFINITY = FLOAT64.sign_bit - 1, FLOAT64.infinity


class _Weights(NamedTuple):
    widening: int
    """The `KernelInfo` of the program that makes them float64."""
    address: int
    itemsize: int
    classes: int


_DRAW, _WEIGHTS = (types.UniTuple(types.uint64, len(record._fields)) for record in (Draw, _Weights))
_DRAWING = types.void(types.int64, types.int64, _DRAW, _WEIGHTS, types.int64, types.int64)


def first_faulty_row(weights: View, needed: int) -> int | None:
    widening, classes, found = _widening(weights), weights.shape[-1], []
    survey, fields = _survey_kernel(), _fields_of(weights, widening)
    parallel_for(
        lambda start, stop: found.append(survey(start, stop, fields, needed)),
        weights.size // classes,
        -(-8 * _GRAIN // classes),
    )
    return min((row for row in found if row >= 0), default=None)


def draw_classes(words: Program, stream: Stream, weights: View, replacement: bool, out: View) -> None:
    compiled, widening = compile_program(words), _widening(weights)
    classes, samples = weights.shape[-1], out.shape[-1]
    arguments = compiled.on(stream), _fields_of(weights, widening), out.address, samples
    if not replacement:
        parallel_for(_racing_kernel(), weights.size // classes, -(-_GRAIN // classes), arguments)
        return
    # A piece sums every row that it touches, so it takes whole rows unless their samples cost far more.
    grain = max(_GRAIN, 4 * classes)
    if samples < grain:
        grain = samples * -(-2 * _GRAIN // (classes + 2 * samples))
    parallel_for(_searching_kernel(), out.size, grain, arguments)


def _widening(weights: View) -> CompiledProgram:
    return compile_program(rounding_program(weights.dtype, "float64", NEAREST))


def _fields_of(weights: View, widening: CompiledProgram) -> _Weights:
    return _Weights(widening.info.address, weights.address, weights.itemsize, weights.shape[-1])


@register_jitable
def _read(weights: _Weights, out: int, first: int, count: int) -> None:
    convert(Draw(weights.widening, 0, 0, 0, 0), out, weights.address + first * weights.itemsize, count)


@functools.cache
def _survey_kernel() -> Callable[..., int]:
    def survey(start: int, stop: int, fields: Any, needed: int) -> int:
        weights, buffer = record_at(_Weights, on_stack(fields)), stack_bytes(_VALUE_BYTES)
        classes = weights.classes
        patterns, row, positive, faulty = pointer(buffer, np.int64), start, 0, 0
        for first in range(start * classes, stop * classes, _CHUNK):
            count, done = min(_CHUNK, stop * classes - first), 0
            _read(weights, buffer, first, count)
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

    return jit.kernel(survey, types.int64(types.int64, types.int64, _WEIGHTS, types.int64))


@inlined
def _field(pattern: int) -> int:
    return max((pattern & _MAGNITUDE) >> MANTISSA_BITS, 1)


@inlined
def _significand(pattern: int) -> float:
    """The weight is this integer times `2**(_field(pattern) - 1075)`."""
    return float((pattern & _MAGNITUDE) - (_field(pattern) - 1 << MANTISSA_BITS))


@register_jitable
def _make_uniforms(words: Draw, out: Any, index: int, count: int) -> None:
    high, low = stack_bytes(_WORD_BYTES), stack_bytes(_WORD_BYTES)
    make_words(words, 0, high, index, count)
    make_words(words, 1, low, index, count)
    for i in range(count):
        out[i] = unit_interval(pointer(high, np.uint32)[i], pointer(low, np.uint32)[i])


@functools.cache
def _searching_kernel() -> Callable[..., None]:
    """With replacement: look each sample up in its row's running sums. `start` and `stop` count samples."""

    def search(start: int, stop: int, draw: Any, fields: Any, out: int, samples: int) -> None:
        words, weights = record_at(Draw, on_stack(draw)), record_at(_Weights, on_stack(fields))
        classes, row, last_row = weights.classes, start // samples - 1, (stop - 1) // samples
        held = np.empty(min(_CHUNK // classes + 1, last_row - row) * classes, np.float64)
        slots = min(min(samples, stop - start) // 2, 2 * classes + 256) if 16 * samples > classes + 256 else 0
        guide, uniforms = np.empty(slots + 2, np.int64), pointer(stack_bytes(_VALUE_BYTES), np.float64)
        address = held_end = np.int64(held.ctypes.data) + 8 * len(held)
        sums, total, to_slot = pointer(address, np.float64), 0.0, 0.0
        for first in range(start, stop, _CHUNK):
            count, done = min(_CHUNK, stop - first), 0
            _make_uniforms(words, uniforms, first, count)
            results = pointer(out + 8 * first, np.int64)
            while done < count:
                if first + done >= (row + 1) * samples:
                    row, address = row + 1, address + 8 * classes
                    if address >= held_end:
                        address = np.int64(held.ctypes.data)
                        _read(weights, address, row * classes, min(len(held), (last_row + 1 - row) * classes))
                    sums = pointer(address, np.float64)
                    total = _accumulate(sums, classes, weights.itemsize == 8)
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

    def race(start: int, stop: int, draw: Any, fields: Any, out: int, samples: int) -> None:
        words, weights = record_at(Draw, on_stack(draw)), record_at(_Weights, on_stack(fields))
        classes, group = weights.classes, max(_CHUNK // weights.classes, 1)
        memory = np.empty(group * classes + scratch_size(classes, samples), np.int64)
        held, uniforms = np.int64(memory.ctypes.data), pointer(stack_bytes(_VALUE_BYTES), np.float64)
        scratch = held + 8 * group * classes
        for first_row in range(start, stop, group):
            rows = min(group, stop - first_row)
            for done in range(0, rows * classes, _CHUNK):
                first, count = first_row * classes + done, min(_CHUNK, rows * classes - done)
                _read(weights, held + 8 * done, first, count)
                _make_uniforms(words, uniforms, first, count)
                patterns = pointer(held + 8 * done, np.int64)
                for i in range(count):
                    patterns[i] = _finishing_time(uniforms[i], patterns[i])
            for row in range(rows):
                smallest(pointer(held + 8 * row * classes, np.uint64), classes, samples, scratch)
                copy_bytes(out + 8 * (first_row + row) * samples, scratch, 8 * samples)
        memory[0] = 0  # Numba frees an array after its last use.

    return jit.kernel(race, _DRAWING)


@inlined
def _finishing_time(uniform: float, pattern: int) -> np.uint64:
    """`-log(uniform) / weight` as a pattern with a twelfth exponent bit, which neither end can overflow."""
    time = bits_of(-log(uniform) / _significand(pattern)) + (2 * BIAS - _field(pattern) << MANTISSA_BITS)
    return np.uint64(time) if pattern & _MAGNITUDE else NEVER
