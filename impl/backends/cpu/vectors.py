"""The inner loop of every fill: Philox, a map and a store, on whole vectors of contiguous elements."""

import functools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from impl.backends.cpu import jit
from impl.backends.cpu.llvm import I32, I64, pointer_to, shuffle
from impl.backends.cpu.recorder import VectorRecorder
from impl.maps import PARAMETER_COUNT, Inputs, Map
from impl.maps.lanes import Lane
from impl.maps.philox import philox

LANES = 256 if "avx512f" in jit.cpu_features() else 128
"""Elements in a vector. It spans many registers, whose independent multiplies hide each other's latency."""

_BLOCKS = LANES // 4

# Numba pickles a closure to key its cache, so a loop's closure holds a label and not the map.
_maps: dict[str, Map] = {}


@functools.cache
def loop_for(map: Map) -> Any:
    """A C function of three addresses, a place in the stream, and a number of vectors."""
    if hasattr(map.function, "address"):  # Written as such a function: see `planes.loop_program`.
        return map.function
    label = repr((map.function.__module__, map.function.__qualname__, *map[1:]))
    _maps[label] = map

    def loop(out: int, source: int, parameters: int, key: int, number: int, block: int, vectors: int) -> None:
        _emit_loop(label, (out, source, parameters, key, number, block, vectors))

    return jit.callback(loop, types.void(*[types.int64] * 7), label)


@intrinsic(prefer_literal=True)
def _emit_loop(typing_context: Any, label: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        _record_loop(builder, _maps[label.literal_value], cgutils.unpack_tuple(builder, values[1]))

    return types.void(label, arguments), generate


def _record_loop(builder: Any, map: Map, arguments: list[Any]) -> None:
    out, source, parameters, key, number, block, vectors = arguments
    scalars = [builder.load(pointer_to(builder, parameters, I32, i)) for i in range(PARAMETER_COUNT)]
    table = builder.load(pointer_to(builder, parameters, I64, PARAMETER_COUNT // 2), align=4)
    recorder = VectorRecorder(builder, LANES, scalars, table)
    with cgutils.for_range(builder, vectors) as loop:
        word = value = None
        if map.random:
            first_block = builder.add(block, builder.mul(loop.index, I64(_BLOCKS)))
            word = _record_words(recorder, key, number, first_block)
        if map.source_kind:
            pointer = pointer_to(builder, source, recorder.type_of(map.source_kind), loop.index)
            value = Lane(recorder, map.source_kind, builder.load(pointer, align=1))
        pattern = map.function(Inputs(recorder, word, value), *map.options).to(f"u{8 * map.itemsize}")
        builder.store(pattern.value, pointer_to(builder, out, pattern.value.type, loop.index), align=1)


def _record_words(recorder: VectorRecorder, key: Any, number: Any, first_block: Any) -> Lane:
    """The words of consecutive blocks, in order. 64-bit lanes make each product one instruction."""
    builder = recorder.builder
    wide = VectorRecorder(builder, _BLOCKS)
    keys, numbers = wide.splat("u64", key), wide.splat("u64", number)
    blocks = wide.splat("u64", first_block) + Lane(wide, "u64", wide.type_of("u64")(list(range(_BLOCKS))))
    state = philox([blocks, blocks >> 32, numbers, numbers >> 32], [keys, keys >> 32], _multiply)

    a, b, c, d = (builder.bitcast(lane.value, ir.VectorType(I32, 2 * _BLOCKS)) for lane in state)
    low_halves = [2 * (block + side * _BLOCKS) for block in range(_BLOCKS) for side in (0, 1)]
    ab, cd = shuffle(builder, a, b, low_halves), shuffle(builder, c, d, low_halves)
    order = [2 * (word // 4) + word % 2 + (word & 2) * _BLOCKS for word in range(LANES)]
    return Lane(recorder, "u32", shuffle(builder, ab, cd, order))


def _multiply(x: Lane, multiplier: int) -> tuple[Lane, Lane]:
    product = (x & 0xFFFFFFFF) * multiplier
    return product >> 32, product
