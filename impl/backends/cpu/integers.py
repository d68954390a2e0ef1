"""The high part of 128 random bits times a range, from as few of those bits as settle it."""

import functools
from typing import Any

import numpy as np

from impl.backends.cpu import jit
from impl.backends.cpu.planes import LOOP_SIGNATURE, PLANE_SHIFT, loop_program
from impl.backends.cpu.pointers import call, pointer, stack_bytes
from impl.backends.cpu.vectors import LANES, loop_for
from impl.maps import Program

_ALL_PLANES = 4
_SPARE_BITS = 10  # With this many bits beyond the range's, the later planes seldom carry into a vector.
_WORD_BYTES, _CARRY_BYTES = 4 * LANES, 8 * LANES
_HALF, _LOW_HALF = np.uint64(32), np.uint64(2**32 - 1)


def integer_program(words: Program, low: int, count: int, itemsize: int) -> Program:
    """`count` integers from `low` on."""
    bits = (count - 1).bit_length()
    if count.bit_count() == 1:
        planes, doubtful = max(-(-bits // 32), 1), 2**32
    else:
        planes = -(-(bits + _SPARE_BITS) // 32)
        doubtful = 2**32 - 1 - (count >> 32 * (planes - 1))
    fields = loop_for(words.map).address, low, count - 1, planes, doubtful
    return loop_program(_loop(itemsize), itemsize, fields)


@functools.cache
def _loop(itemsize: int) -> Any:
    dtype = np.dtype(f"u{itemsize}").type

    def integers(out: int, _: int, parameters: int, key: int, number: int, block: int, vectors: int) -> None:
        signed, unsigned = pointer(parameters, np.int64), pointer(parameters, np.uint64)
        words_loop, low, span, doubtful = signed[0], unsigned[1], unsigned[2], unsigned[4]
        buffer = stack_bytes(_WORD_BYTES)
        words, carries = pointer(buffer, np.uint32), pointer(stack_bytes(_CARRY_BYTES), np.uint64)
        for vector in range(vectors):
            for planes in (signed[3], _ALL_PLANES):
                for lane in range(LANES):
                    carries[lane] = 0
                largest_fraction = np.uint64(0)
                for plane in range(planes - 1, -1, -1):
                    first = block + vector * (LANES // 4) + (plane << PLANE_SHIFT)
                    call(words_loop, (buffer, 0, parameters, key, number, first, 1))
                    largest_fraction = np.uint64(0)
                    for lane in range(LANES):
                        # word * (span + 1) + carry, in halves, since the range itself may be 2**64.
                        word, carry = np.uint64(words[lane]), carries[lane]
                        lower = word * (span & _LOW_HALF) + word + (carry & _LOW_HALF)
                        carries[lane] = word * (span >> _HALF) + (lower >> _HALF) + (carry >> _HALF)
                        largest_fraction = max(largest_fraction, lower & _LOW_HALF)
                if largest_fraction < doubtful:
                    break
            results = pointer(out + vector * LANES * itemsize, dtype)
            for lane in range(LANES):
                results[lane] = low + carries[lane]

    return jit.callback(integers, LOOP_SIGNATURE, itemsize)
