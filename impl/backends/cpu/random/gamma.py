"""Gamma variates by Marsaglia and Tsang's rejection method (2000), a vector at a time."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numba.core.ccallback import CFunc

from impl.backends.cpu.codegen import jit
from impl.backends.cpu.codegen.pointers import call, pointer, stack_bytes
from impl.backends.cpu.codegen.records import on_stack, record_at
from impl.backends.cpu.fill.loops import BLOCKS, LANES, LOOP_ARGUMENTS, lanes_of, loop_for
from impl.backends.cpu.random.math import (
    MANTISSA_BITS,
    MANTISSA_MASK,
    bits_of,
    float_of,
    log,
    sine,
    split_exp,
    unit_interval,
)
from impl.backends.cpu.random.substreams import SUBSTREAMS, cpu_program, inlined, make_vector
from impl.backends.protocol import CpuProgram
from impl.core.formats import FLOAT64, Format
from impl.maps.casts import rounding_program
from impl.maps.rounding import NEAREST
from impl.maps.samplers import WORDS

_ALWAYS_ACCEPTED = 2.0**40  # From this shape on, no word can reject a proposal, though rounding errors could.
_LEAST_LOG = -3000.0  # No rate lifts the exponential of this back into float64.
_TOP_FIELD = 2 * FLOAT64.bias + 1
_WORD_BYTES = 4 * LANES
_TRIAL_BYTES, _VALUE_BYTES = 3 * _WORD_BYTES, 8 * LANES
_GROUP = 16  # The retries are padded to a multiple of this, so that they too run as vectors.


class _Integers(NamedTuple):
    """The first parameters. Four floats follow."""

    words_loop: int
    rounding_loop: int
    rounding_vectors: int
    itemsize: int
    power: int
    lowest: int
    highest: int


_INTEGER_BYTES = 8 * len(_Integers._fields)


def gamma_program(fmt: Format, alpha: float, beta: float) -> CpuProgram:
    shape = 1.0 if alpha == 1 else (alpha + 1 if alpha < 1 else alpha) - 1 / 3
    (numerator, up), (denominator, down) = math.frexp(shape), math.frexp(beta)
    rounding = rounding_program("float64", fmt.name, NEAREST).map
    integers = _Integers(
        words_loop=loop_for(WORDS.map).address,
        rounding_loop=loop_for(rounding).address,
        rounding_vectors=LANES // lanes_of(rounding),
        itemsize=fmt.itemsize,
        power=up - down,
        lowest=1 if fmt == FLOAT64 else FLOAT64.encode(fmt.value(1)),
        highest=FLOAT64.encode(fmt.largest),
    )
    floats = (
        *(max(alpha, 1e-300), 1 / (3 * math.sqrt(shape))),
        *(3 * shape if shape < _ALWAYS_ACCEPTED else 0.0, numerator / denominator),
    )
    return cpu_program(_loop(), fmt.itemsize, (*integers, *floats))


@functools.cache
def _loop() -> CFunc:
    def gammas(operands: int, parameters: int, key: int, number: int, block: int, vectors: int) -> None:
        _, rounding, short_vectors, itemsize, power, lowest, highest = record_at(_Integers, parameters)
        out, floats = pointer(operands, np.int64)[0], pointer(parameters + _INTEGER_BYTES, np.float64)
        alpha, step, weight, scale = floats[0], floats[1], floats[2], floats[3]
        buffer, made = stack_bytes(_TRIAL_BYTES), stack_bytes(_VALUE_BYTES)
        words, values = pointer(buffer, np.uint32), pointer(made, np.float64)
        powers = pointer(stack_bytes(_VALUE_BYTES), np.int64)
        for vector in range(vectors):
            place = parameters, key, number, block + vector * BLOCKS
            if alpha != 1:
                _sample_cubes(place, buffer, values, step, weight)
            if alpha <= 1:
                _make_substreams(place, 0, 2, buffer)
            if alpha == 1:
                for lane in range(LANES):
                    values[lane] = -log(unit_interval(words[lane], words[LANES + lane]))
            if alpha < 1:
                for lane in range(LANES):
                    exponent = log(unit_interval(words[lane], words[LANES + lane])) * (1 / alpha)
                    factor, powers[lane] = split_exp(max(exponent, _LEAST_LOG))
                    values[lane] *= factor
            for lane in range(LANES):
                pattern = _scaled_pattern(values[lane] * scale, power + (powers[lane] if alpha < 1 else 0))
                values[lane] = float_of(min(max(pattern, lowest), highest))
            rounded = on_stack((out + vector * LANES * itemsize, made))
            call(rounding, (rounded, parameters, 0, 0, 0, short_vectors))

    return jit.c_function(gammas, LOOP_ARGUMENTS)


@inlined
def _make_substreams(place: tuple[int, int, int, int], first: int, count: int, out: int) -> None:
    parameters, key, number, block = place
    loop = pointer(parameters, np.int64)[0]
    for substream in range(count):
        make_vector(loop, parameters, key, number, block, first + substream, out + substream * _WORD_BYTES)


@inlined
def _sample_cubes(
    place: tuple[int, int, int, int], buffer: int, cubes: Any, step: float, weight: float
) -> None:
    """Each lane's first accepted proposal. The lanes that still wait are packed to the front."""
    words, waiting = pointer(buffer, np.uint32), pointer(stack_bytes(_VALUE_BYTES), np.int64)
    proposals, count = pointer(stack_bytes(_VALUE_BYTES), np.float64), LANES
    for substream in range(2, SUBSTREAMS - 2, 3):
        _make_substreams(place, substream, 3, buffer)
        if substream > 2:
            for slot in range(count):
                for start in range(0, 3 * LANES, LANES):
                    words[start + slot] = words[start + waiting[slot]]
        for slot in range(count + -count % _GROUP):
            proposals[slot] = _proposal(
                words[slot], words[LANES + slot], words[2 * LANES + slot], step, weight
            )
        rejected = 0
        for slot in range(count):
            lane = waiting[slot] if substream > 2 else slot
            cubes[lane], waiting[rejected] = proposals[slot], lane
            rejected += proposals[slot] == 0
        if (count := rejected) == 0:
            return


@inlined
def _proposal(radius: int, angle: int, verdict: int, step: float, weight: float) -> float:
    """`(1 + step * z)**3` for a normal `z`, or 0 if it is rejected."""
    z = math.sqrt(-2 * log((radius + 0.5) * 2.0**-32)) * sine(
        (angle - (2.0**31 - 0.5)) * (math.pi * 2.0**-32)
    )
    root = 1 + step * z
    t = root - 1
    # The published test, with its large terms cancelled by hand.
    bound = weight * (log(root) - t * (1 - t * (1 / 2 - t * (1 / 3))))
    return root * root * root if (root > 0) & (log((verdict + 0.5) * 2.0**-32) < bound) else 0.0


@inlined
def _scaled_pattern(x: float, power: int) -> int:
    """The pattern of `x * 2**power`, in integers, so that flush-to-zero cannot touch it."""
    field, mantissa = (bits_of(x) >> MANTISSA_BITS) + power, bits_of(x) & MANTISSA_MASK
    halves = (mantissa | 1 << MANTISSA_BITS) >> min(max(-field, 0), 63)
    return min(field, _TOP_FIELD) << MANTISSA_BITS | mantissa if field > 0 else (halves + 1) >> 1
