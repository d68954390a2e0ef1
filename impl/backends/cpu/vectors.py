"""The inner loop of every fill: Philox, a map and a store, on whole vectors of contiguous elements."""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from impl.backends.cpu import jit
from impl.backends.cpu.llvm import I32, I64, joined, pointer_to, prefetch, shuffle
from impl.backends.cpu.recorder import VectorRecorder
from impl.maps import PARAMETER_COUNT, Inputs, Map
from impl.maps.lanes import Lane
from impl.maps.philox import philox

LANES = 256 if "avx512f" in jit.cpu_features() else 128
"""Elements in a vector. It spans many registers, whose independent multiplies hide each other's latency."""

BLOCKS = LANES // 4
_BATCH = 4

# Numba pickles a closure to key its cache, so a loop's closure holds a label and not the map.
_recordings: dict[str, Callable[[Any, list[Any]], None]] = {}


@functools.cache
def loop_for(map: Map) -> Any:
    """A C function of three addresses, a place in the stream, and a number of vectors."""
    return map.function if is_compiled(map) else _compile(_record_loop, map)


@functools.cache
def column_loop_for(map: Map) -> Any:
    """The same for four columns of a transposed matrix, where each lane is a row with a block of its own.

    In place of the source's address it takes that of four int64: the blocks from one row to the next, the
    bytes from one column to the next in the output and in the source, and the source's address.
    """
    return _compile(_record_column_loop, map)


def is_compiled(map: Map) -> bool:
    """Whether it was written as such a C function: see `planes.loop_program`."""
    return hasattr(map.function, "address")


def _compile(record: Callable[[Map, Any, list[Any]], None], map: Map) -> Any:
    label = repr((record.__name__, map.function.__module__, map.function.__qualname__, *map[1:]))
    _recordings[label] = functools.partial(record, map)

    def loop(out: int, source: int, parameters: int, key: int, number: int, block: int, vectors: int) -> None:
        _emit_loop(label, (out, source, parameters, key, number, block, vectors))

    return jit.callback(loop, types.void(*[types.int64] * 7), label)


@intrinsic(prefer_literal=True)
def _emit_loop(typing_context: Any, label: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        _recordings[label.literal_value](builder, cgutils.unpack_tuple(builder, values[1]))

    return types.void(label, arguments), generate


def _record_loop(map: Map, builder: Any, arguments: list[Any]) -> None:
    out, source, parameters, key, number, block, vectors = arguments
    recorder = _recorder(builder, parameters)
    in_stream_order = [2 * (word // 4) + word % 2 + (word & 2) * BLOCKS for word in range(LANES)]
    arrays = [(out, recorder.type_of(f"u{8 * map.itemsize}"))]
    arrays += [(source, recorder.type_of(map.source_kind))] if map.source_kind else []

    def words(vector: Any) -> Lane:
        first_block = builder.add(block, builder.mul(vector, I64(BLOCKS)))
        return _record_words(recorder, (key, number, first_block, I64(1)), in_stream_order)

    def write(vector: Any, word: Lane | None) -> None:
        destination, *sources = (pointer_to(builder, *array, vector) for array in arrays)
        value = map.source_kind and Lane(recorder, map.source_kind, builder.load(sources[0], align=1))
        builder.store(_record_map(map, Inputs(recorder, word, value)), destination, align=1)

    if not (map.random and map.source_kind):
        with cgutils.for_range(builder, vectors) as loop:
            write(loop.index, words(loop.index) if map.random else None)
        return

    # Loads among Philox's instructions hardly overlap, so each batch makes its words first, while the
    # next batch's memory arrives.
    held = cgutils.alloca_once(builder, recorder.type_of("u32"), size=_BATCH)
    with cgutils.for_range_slice(builder, I64(0), vectors, I64(_BATCH), I64) as (start, _):
        left = builder.sub(vectors, start)
        count = builder.select(builder.icmp_signed("<", left, I64(_BATCH)), left, I64(_BATCH))
        with cgutils.for_range(builder, count) as loop:
            vector = builder.add(start, loop.index)
            for array in arrays:
                prefetch(builder, pointer_to(builder, *array, builder.add(vector, I64(_BATCH))), array[1])
            builder.store(words(vector).value, builder.gep(held, [loop.index]))
        with cgutils.for_range(builder, count) as loop:
            word = Lane(recorder, "u32", builder.load(builder.gep(held, [loop.index])))
            write(builder.add(start, loop.index), word)


def _record_column_loop(map: Map, builder: Any, arguments: list[Any]) -> None:
    out, steps, parameters, key, number, block, vectors = arguments
    row_blocks, pitch, source_pitch, source = (
        builder.load(pointer_to(builder, steps, I64, i)) for i in range(4)
    )
    recorder = _recorder(builder, parameters)
    by_column = [2 * row + column % 2 + (column & 2) * BLOCKS for column in range(4) for row in range(BLOCKS)]
    with cgutils.for_range(builder, vectors) as loop:
        first_block = builder.add(block, builder.mul(builder.mul(loop.index, I64(BLOCKS)), row_blocks))
        word = _record_words(recorder, (key, number, first_block, row_blocks), by_column)
        value = None
        if map.source_kind:
            part_type = VectorRecorder(builder, BLOCKS).type_of(map.source_kind)
            pointers = _column_pointers(builder, source, source_pitch, part_type, loop.index)
            a, b, c, d = (builder.load(pointer, align=1) for pointer in pointers)
            value = Lane(
                recorder, map.source_kind, joined(builder, joined(builder, a, b), joined(builder, c, d))
            )
        patterns = _record_map(map, Inputs(recorder, word, value))
        parts = [
            shuffle(builder, patterns, patterns, [*range(i, i + BLOCKS)]) for i in range(0, LANES, BLOCKS)
        ]
        for part, pointer in zip(
            parts, _column_pointers(builder, out, pitch, parts[0].type, loop.index), strict=True
        ):
            builder.store(part, pointer, align=1)


def _column_pointers(builder: Any, first: Any, pitch: Any, part_type: Any, index: Any) -> list[Any]:
    columns = [builder.add(first, builder.mul(pitch, I64(column))) for column in range(4)]
    return [pointer_to(builder, column, part_type, index) for column in columns]


def _recorder(builder: Any, parameters: Any) -> VectorRecorder:
    scalars = [builder.load(pointer_to(builder, parameters, I32, i)) for i in range(PARAMETER_COUNT)]
    table = builder.load(pointer_to(builder, parameters, I64, PARAMETER_COUNT // 2), align=4)
    return VectorRecorder(builder, LANES, scalars, table)


def _record_map(map: Map, inputs: Inputs) -> Any:
    return map.function(inputs, *map.options).to(f"u{8 * map.itemsize}").value


def _record_words(recorder: VectorRecorder, place: tuple[Any, ...], order: list[int]) -> Lane:
    """The words of evenly spaced blocks. 64-bit lanes make each product one instruction.

    `order` picks from each block's first two words, followed by each block's last two.
    """
    builder = recorder.builder
    wide = VectorRecorder(builder, BLOCKS)
    keys, numbers, first, step = (wide.splat("u64", scalar) for scalar in place)
    blocks = first + step * Lane(wide, "u64", wide.type_of("u64")(list(range(BLOCKS))))
    state = philox([blocks, blocks >> 32, numbers, numbers >> 32], [keys, keys >> 32], _multiply)

    a, b, c, d = (builder.bitcast(lane.value, ir.VectorType(I32, 2 * BLOCKS)) for lane in state)
    low_halves = [2 * (block + side * BLOCKS) for block in range(BLOCKS) for side in (0, 1)]
    ab, cd = shuffle(builder, a, b, low_halves), shuffle(builder, c, d, low_halves)
    return Lane(recorder, "u32", shuffle(builder, ab, cd, order))


def _multiply(x: Lane, multiplier: int) -> tuple[Lane, Lane]:
    product = (x & 0xFFFFFFFF) * multiplier
    return product >> 32, product
