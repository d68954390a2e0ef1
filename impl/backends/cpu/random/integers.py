"""The high part of 128 random bits times a range, from as few of those bits as settle it."""

import functools

import numpy as np
from numba.core.ccallback import CFunc

from impl.backends.cpu.codegen import jit
from impl.backends.cpu.codegen.pointers import pointer, stack_bytes
from impl.backends.cpu.fill.loops import BLOCKS, LANES, LOOP_ARGUMENTS, loop_for
from impl.backends.cpu.random.substreams import cpu_program, make_vector
from impl.backends.protocol import CpuProgram
from impl.maps.samplers import WORDS

_ALL_SUBSTREAMS = 4
_SPARE_BITS = 10  # With this many bits beyond the range's, the later substreams seldom carry into a vector.
_WORD_BYTES, _CARRY_BYTES = 4 * LANES, 8 * LANES
_HALF, _LOW_HALF = np.uint64(32), np.uint64(2**32 - 1)


def integer_program(low: int, count: int, itemsize: int) -> CpuProgram:
    bits = (count - 1).bit_length()
    if count.bit_count() == 1:
        substreams, doubtful = max(-(-bits // 32), 1), 2**32
    else:
        substreams = -(-(bits + _SPARE_BITS) // 32)
        doubtful = 2**32 - 1 - (count >> 32 * (substreams - 1))
    fields = loop_for(WORDS.map).address, low, count - 1, substreams, doubtful
    return cpu_program(_loop(itemsize), itemsize, fields)


@functools.cache
def _loop(itemsize: int) -> CFunc:
    dtype = np.dtype(f"u{itemsize}").type

    def integers(operands: int, parameters: int, key: int, number: int, block: int, vectors: int) -> None:
        signed, unsigned = pointer(parameters, np.int64), pointer(parameters, np.uint64)
        words_loop, low, span, doubtful = signed[0], unsigned[1], unsigned[2], unsigned[4]
        out, buffer = pointer(operands, np.int64)[0], stack_bytes(_WORD_BYTES)
        words, carries = pointer(buffer, np.uint32), pointer(stack_bytes(_CARRY_BYTES), np.uint64)
        for vector in range(vectors):
            for substreams in (signed[3], _ALL_SUBSTREAMS):
                for lane in range(LANES):
                    carries[lane] = 0
                largest_fraction = np.uint64(0)
                for substream in range(substreams - 1, -1, -1):
                    make_vector(
                        words_loop, parameters, key, number, block + vector * BLOCKS, substream, buffer
                    )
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

    return jit.c_function(integers, LOOP_ARGUMENTS, itemsize)
