"""The inner loop of every fill: Philox, a map and a store, on whole vectors of contiguous elements."""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from impl.backends.cpu import jit
from impl.backends.cpu.llvm import I32, I64, call_named, joined, pointer_to, prefetch, shuffle
from impl.backends.cpu.recorder import VectorRecorder
from impl.maps import PARAMETER_COUNT, Inputs, Map
from impl.maps.lanes import Lane
from impl.maps.philox import philox

LANES = 256 if "avx512f" in jit.cpu_features() else 128
"""Elements in a vector. It spans many registers, whose independent multiplies hide each other's latency."""

BLOCKS = LANES // 4
STREAMING_ALIGNMENT = 16
_BATCH = 4
_STRING_BYTES = 1 << 18
WORDLESS_LANES = LANES // 4
_IN_STREAM_ORDER = [2 * (word // 4) + word % 2 + (word & 2) * BLOCKS for word in range(LANES)]

# Numba pickles a closure to key its cache, so a loop's closure holds a label and not the map.
_recordings: dict[str, Callable[[Any, list[Any]], None]] = {}


@functools.cache
def loop_for(map: Map) -> Any:
    """A C function of three addresses, a place in the stream, and a number of vectors."""
    if is_compiled(map):
        return map.function
    return _compile(_record_loop if map.random else _record_wordless_loop, map)


@functools.cache
def short_loop_for(map: Map) -> Any:
    """The same for a map without words, whose vectors have only `WORDLESS_LANES`."""
    return _compile(_record_short_loop, map)


@functools.cache
def streaming_loop_for(map: Map) -> Any:
    """`loop_for` on x86, for a map without words, with aligned stores that skip the cache."""
    return _compile(_record_streaming_loop, map)


@functools.cache
def listed_loop_for(map: Map) -> Any:
    """The same for a map without a source, on blocks in any order. In its place it takes their numbers."""
    return _compile(_record_listed_loop, map)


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
    recorder = _recorder(builder, parameters, LANES)
    arrays = _arrays(map, recorder, out, source)

    def words(vector: Any) -> Lane:
        first_block = builder.add(block, builder.mul(vector, I64(BLOCKS)))
        return _record_words(recorder, key, number, _spaced(builder, first_block, I64(1)), _IN_STREAM_ORDER)

    if not map.source_kind:
        with cgutils.for_range(builder, vectors) as loop:
            _write(map, recorder, arrays, loop.index, words(loop.index))
        return

    # Loads among Philox's instructions hardly overlap, so each batch makes its words first, while the
    # next batch's memory arrives.
    held = cgutils.alloca_once(builder, recorder.type_of("u32"), size=_BATCH)
    with cgutils.for_range_slice(builder, I64(0), vectors, I64(_BATCH), I64) as (start, _):
        left = builder.sub(vectors, start)
        count = builder.select(builder.icmp_signed("<", left, I64(_BATCH)), left, I64(_BATCH))
        with cgutils.for_range(builder, count) as loop:
            vector = builder.add(start, loop.index)
            for address, vector_type in arrays:
                _prefetch(builder, pointer_to(builder, address, vector_type, vector), vector_type, _BATCH)
            builder.store(words(vector).value, builder.gep(held, [loop.index]))
        with cgutils.for_range(builder, count) as loop:
            word = Lane(recorder, "u32", builder.load(builder.gep(held, [loop.index])))
            _write(map, recorder, arrays, builder.add(start, loop.index), word)


def _record_listed_loop(map: Map, builder: Any, arguments: list[Any]) -> None:
    out, listed, parameters, key, number, _, vectors = arguments
    recorder, wide = _recorder(builder, parameters, LANES), VectorRecorder(builder, BLOCKS)
    with cgutils.for_range(builder, vectors) as loop:
        blocks = builder.load(pointer_to(builder, listed, wide.type_of("u64"), loop.index), align=8)
        word = _record_words(recorder, key, number, Lane(wide, "u64", blocks), _IN_STREAM_ORDER)
        _write(map, recorder, _arrays(map, recorder, out, None), loop.index, word)


def _record_short_loop(map: Map, builder: Any, arguments: list[Any], streaming: bool = False) -> None:
    """Memory limits these. LLVM reorders the loads of a long vector, which the prefetcher cannot follow."""
    out, source, parameters, *_, vectors = arguments
    recorder = _recorder(builder, parameters, WORDLESS_LANES)
    arrays = _arrays(map, recorder, out, source)
    if not (map.source_kind or streaming) and jit.is_x86():
        vectors = _store_as_string(builder, out, _record_map(map, Inputs(recorder)), vectors)
    with cgutils.for_range(builder, vectors) as loop:
        if streaming and map.source_kind:
            source_type = arrays[1][1]
            _prefetch(builder, pointer_to(builder, source, source_type, loop.index), source_type, 4 * _BATCH)
        store = _write(map, recorder, arrays, loop.index, None)
        if streaming:
            store.align = STREAMING_ALIGNMENT
            store.set_metadata("nontemporal", builder.module.add_metadata([I32(1)]))


def _record_wordless_loop(map: Map, builder: Any, arguments: list[Any], streaming: bool = False) -> None:
    short_vectors = builder.mul(arguments[-1], I64(LANES // WORDLESS_LANES))
    _record_short_loop(map, builder, [*arguments[:-1], short_vectors], streaming)


def _record_streaming_loop(map: Map, builder: Any, arguments: list[Any]) -> None:
    _record_wordless_loop(map, builder, arguments, streaming=True)
    call_named(builder, "llvm.x86.sse.sfence")


def _arrays(map: Map, recorder: VectorRecorder, out: Any, source: Any) -> list[tuple[Any, Any]]:
    """The address and the vector type of the output, and of the source if there is one."""
    arrays = [(out, recorder.type_of(f"u{8 * map.itemsize}"))]
    return [*arrays, (source, recorder.type_of(map.source_kind))] if map.source_kind else arrays


def _write(map: Map, recorder: VectorRecorder, arrays: list[Any], vector: Any, word: Lane | None) -> Any:
    builder = recorder.builder
    destination, *sources = (pointer_to(builder, address, kind, vector) for address, kind in arrays)
    value = map.source_kind and Lane(recorder, map.source_kind, builder.load(sources[0], align=1))
    return builder.store(_record_map(map, Inputs(recorder, word, value)), destination, align=1)


def _prefetch(builder: Any, pointer: Any, vector_type: Any, ahead: int) -> None:
    prefetch(builder, builder.gep(pointer, [I64(ahead)]), vector_type.count * vector_type.element.width // 8)


def _store_as_string(builder: Any, out: Any, constant: Any, vectors: Any) -> Any:
    """x86's string instruction overwrites cache lines without fetching them. Gives the vectors left."""
    words = constant.type.count * constant.type.element.width // 64
    count = builder.mul(vectors, I64(words))
    is_long = builder.icmp_signed(">=", count, I64(_STRING_BYTES // 8))
    binding.initialize_native_asmparser()
    with builder.if_then(is_long):
        word = builder.extract_element(builder.bitcast(constant, ir.VectorType(I64, words)), I32(0))
        signature = ir.FunctionType(ir.LiteralStructType([I64, I64]), [I64] * 3)
        builder.asm(signature, "rep stosq", "={rdi},={rcx},0,1,{rax},~{memory}", [out, count, word], True)
    return builder.select(is_long, I64(0), vectors)


def _record_column_loop(map: Map, builder: Any, arguments: list[Any]) -> None:
    out, steps, parameters, key, number, block, vectors = arguments
    row_blocks, pitch, source_pitch, source = (
        builder.load(pointer_to(builder, steps, I64, i)) for i in range(4)
    )
    recorder = _recorder(builder, parameters, LANES)
    by_column = [2 * row + column % 2 + (column & 2) * BLOCKS for column in range(4) for row in range(BLOCKS)]
    with cgutils.for_range(builder, vectors) as loop:
        first_block = builder.add(block, builder.mul(builder.mul(loop.index, I64(BLOCKS)), row_blocks))
        word = _record_words(recorder, key, number, _spaced(builder, first_block, row_blocks), by_column)
        value = None
        if map.source_kind:
            part_type = VectorRecorder(builder, BLOCKS).type_of(map.source_kind)
            pointers = _column_pointers(builder, source, source_pitch, part_type, loop.index)
            for pointer in pointers:
                _prefetch(builder, pointer, part_type, _BATCH)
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


def _recorder(builder: Any, parameters: Any, lanes: int) -> VectorRecorder:
    scalars = [builder.load(pointer_to(builder, parameters, I32, i)) for i in range(PARAMETER_COUNT)]
    table = builder.load(pointer_to(builder, parameters, I64, PARAMETER_COUNT // 2), align=4)
    return VectorRecorder(builder, lanes, scalars, table)


def _record_map(map: Map, inputs: Inputs) -> Any:
    return map.function(inputs, *map.options).to(f"u{8 * map.itemsize}").value


def _spaced(builder: Any, first: Any, step: Any) -> Lane:
    wide = VectorRecorder(builder, BLOCKS)
    counting = Lane(wide, "u64", wide.type_of("u64")(list(range(BLOCKS))))
    return wide.splat("u64", first) + wide.splat("u64", step) * counting


def _record_words(recorder: VectorRecorder, key: Any, number: Any, blocks: Lane, order: list[int]) -> Lane:
    """The words of `BLOCKS` blocks. 64-bit lanes make each product one instruction.

    `order` picks from each block's first two words, followed by each block's last two.
    """
    builder = recorder.builder
    wide = VectorRecorder(builder, BLOCKS)
    keys, numbers = wide.splat("u64", key), wide.splat("u64", number)
    state = philox([blocks, blocks >> 32, numbers, numbers >> 32], [keys, keys >> 32], _multiply)

    a, b, c, d = (builder.bitcast(lane.value, ir.VectorType(I32, 2 * BLOCKS)) for lane in state)
    low_halves = [2 * (block + side * BLOCKS) for block in range(BLOCKS) for side in (0, 1)]
    ab, cd = shuffle(builder, a, b, low_halves), shuffle(builder, c, d, low_halves)
    return Lane(recorder, "u32", shuffle(builder, ab, cd, order))


def _multiply(x: Lane, multiplier: int) -> tuple[Lane, Lane]:
    product = (x & 0xFFFFFFFF) * multiplier
    return product >> 32, product
