"""Gamma variates by Marsaglia and Tsang's rejection method (2000), a vector at a time."""

import functools
import math
from typing import Any

import numpy as np

from impl.backends.cpu import jit
from impl.backends.cpu.elementary import (
    MANTISSA_BITS,
    MANTISSA_MASK,
    bits_of,
    float_of,
    log,
    sine,
    split_exp,
    unit_interval,
)
from impl.backends.cpu.planes import LOOP_SIGNATURE, PLANE_SHIFT, PLANES, inlined, loop_program
from impl.backends.cpu.pointers import call, pointer, stack_bytes
from impl.backends.cpu.vectors import LANES, loop_for
from impl.formats import FLOAT64, Format
from impl.maps import Program

_ALWAYS_ACCEPTED = 2.0**40  # From this shape on, no word can reject a proposal, though rounding errors could.
_LEAST_LOG = -3000.0  # No rate lifts the exponential of this back into float64.
_TOP_FIELD = 2 * FLOAT64.bias + 1
_WORD_BYTES = 4 * LANES
_PLANES_BYTES, _VALUE_BYTES = 3 * _WORD_BYTES, 8 * LANES
_GROUP = 16  # The retries are padded to a multiple of this, so that they too run as vectors.


def gamma_program(words: Program, rounding: Program, fmt: Format, alpha: float, beta: float) -> Program:
    """`rounding` takes float64 to `fmt`."""
    shape = 1.0 if alpha == 1 else (alpha + 1 if alpha < 1 else alpha) - 1 / 3
    (numerator, up), (denominator, down) = math.frexp(shape), math.frexp(beta)
    integers = (
        *(loop_for(words.map).address, loop_for(rounding.map).address, fmt.width // 8, up - down),
        *(1 if fmt == FLOAT64 else FLOAT64.encode(fmt.value(1)), FLOAT64.encode(fmt.largest)),
    )
    floats = (
        *(max(alpha, 1e-300), 1 / (3 * math.sqrt(shape))),
        *(3 * shape if shape < _ALWAYS_ACCEPTED else 0.0, numerator / denominator),
    )
    return loop_program(_loop(), fmt.width // 8, (*integers, *floats))


@functools.cache
def _loop() -> Any:
    def gammas(out: int, _: int, parameters: int, key: int, number: int, block: int, vectors: int) -> None:
        integers, floats = pointer(parameters, np.int64), pointer(parameters + 6 * 8, np.float64)
        rounding, itemsize, power, lowest, highest = (
            integers[1],
            integers[2],
            integers[3],
            integers[4],
            integers[5],
        )
        alpha, step, weight, scale = floats[0], floats[1], floats[2], floats[3]
        buffer, made = stack_bytes(_PLANES_BYTES), stack_bytes(_VALUE_BYTES)
        words, values = pointer(buffer, np.uint32), pointer(made, np.float64)
        powers = pointer(stack_bytes(_VALUE_BYTES), np.int64)
        for vector in range(vectors):
            place = parameters, key, number, block + vector * (LANES // 4)
            if alpha != 1:
                _sample_cubes(place, buffer, values, step, weight)
            if alpha <= 1:
                _make_planes(place, 0, 2, buffer)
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
            call(rounding, (out + vector * LANES * itemsize, made, parameters, 0, 0, 0, 1))

    return jit.callback(gammas, LOOP_SIGNATURE, None)


@inlined
def _make_planes(place: tuple[int, int, int, int], first: int, count: int, out: int) -> None:
    parameters, key, number, block = place
    for plane in range(count):
        moved = block + (first + plane << PLANE_SHIFT)
        call(
            pointer(parameters, np.int64)[0],
            (out + plane * _WORD_BYTES, 0, parameters, key, number, moved, 1),
        )


@inlined
def _sample_cubes(
    place: tuple[int, int, int, int], buffer: int, cubes: Any, step: float, weight: float
) -> None:
    """Each lane's first accepted proposal. The lanes that still wait are packed to the front."""
    words, waiting = pointer(buffer, np.uint32), pointer(stack_bytes(_VALUE_BYTES), np.int64)
    proposals, count = pointer(stack_bytes(_VALUE_BYTES), np.float64), LANES
    for plane in range(2, PLANES - 2, 3):
        _make_planes(place, plane, 3, buffer)
        if plane > 2:
            for slot in range(count):
                for start in range(0, 3 * LANES, LANES):
                    words[start + slot] = words[start + waiting[slot]]
        for slot in range(count + -count % _GROUP):
            proposals[slot] = _proposal(
                words[slot], words[LANES + slot], words[2 * LANES + slot], step, weight
            )
        rejected = 0
        for slot in range(count):
            lane = waiting[slot] if plane > 2 else slot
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
