"""The inner loop of every fill: Philox, a map and its stores, on whole vectors of contiguous elements.

A *loop* is a C function of: the address of its operands' addresses (outputs, then inputs), the address of
its parameters, the stream's key and number, the first block of four words, and a number of vectors.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.ccallback import CFunc
from numba.core.types import Type
from numba.core.typing import Context as TypingContext
from numba.core.typing import Signature
from numba.extending import intrinsic

from impl.backends.cpu.codegen import jit
from impl.backends.cpu.codegen.emitter import VectorEmitter
from impl.backends.cpu.codegen.llvm import (
    I32,
    I64,
    Intrinsic,
    Values,
    call_named,
    joined,
    pointer_to,
    prefetch,
    shuffle,
)
from impl.maps import Map
from impl.maps.lanes import Lane
from impl.maps.philox import philox

LANES = 256 if "avx512f" in jit.cpu_features() else 128
"""Elements in a vector. It spans many registers, whose independent multiplies hide each other's latency."""

BLOCKS = LANES // 4
LOOP_ARGUMENTS = 6
_BATCH = 4
_STREAMING_ALIGNMENT = 16
_IN_STREAM_ORDER = [2 * (word // 4) + word % 2 + (word & 2) * BLOCKS for word in range(LANES)]
_BY_COLUMN = [2 * row + column % 2 + (column & 2) * BLOCKS for column in range(4) for row in range(BLOCKS)]


class _Arguments(NamedTuple):
    operands: ir.Value
    parameters: ir.Value
    key: ir.Value
    number: ir.Value
    block: ir.Value
    vectors: ir.Value


# An intrinsic takes only constants that Numba can type, so a loop names its emitter by a label.
_emitters: dict[str, Callable[[ir.IRBuilder, _Arguments], None]] = {}


def lanes_of(map: Map) -> int:
    """Memory limits a map without words. LLVM reorders a long vector's loads, and that defeats prefetch.

    What a map does once a block needs many blocks to fill a register.
    """
    return LANES if map.random or map.rates else LANES // 4


@functools.cache
def loop_for(map: Map) -> CFunc:
    return _compile(_emit_random_loop if map.random else _emit_plain_loop, map)


@functools.cache
def streaming_loop_for(map: Map) -> CFunc:
    """On x86, for a map without words: aligned stores that skip the cache, and so read nothing first."""
    return _compile(_emit_streaming_loop, map)


@functools.cache
def listed_loop_for(map: Map) -> CFunc:
    """For one output and no input, on blocks in any order. Its second operand lists their numbers."""
    return _compile(_emit_listed_loop, map)


@functools.cache
def column_loop_for(map: Map) -> CFunc:
    """For four columns of transposed matrices, where each lane is a row with a block of its own.

    After the operands' addresses come their bytes from one column to the next, then the blocks in a row.
    """
    return _compile(_emit_column_loop, map)


def _compile(emit: Callable[[Map, ir.IRBuilder, _Arguments], None], map: Map) -> CFunc:
    label = repr((emit.__name__, map.function.__module__, map.function.__qualname__, *map[1:]))
    _emitters[label] = functools.partial(emit, map)

    def loop(operands: int, parameters: int, key: int, number: int, block: int, vectors: int) -> None:
        _emit(label, (operands, parameters, key, number, block, vectors))

    return jit.c_function(loop, LOOP_ARGUMENTS, label)


@intrinsic(prefer_literal=True)
def _emit(_: TypingContext, label: Type, arguments: Type) -> Intrinsic:
    def generate(context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Values) -> None:
        _emitters[label.literal_value](builder, _Arguments(*cgutils.unpack_tuple(builder, values[1])))

    return types.void(label, arguments), generate


def _emit_random_loop(map: Map, builder: ir.IRBuilder, arguments: _Arguments) -> None:
    emitter, addresses = _emitter(map, builder, arguments), _addresses(map, builder, arguments)

    def words(vector: ir.Value) -> Lane:
        first_block = builder.add(arguments.block, builder.mul(vector, I64(BLOCKS)))
        return _words(emitter, arguments, _spaced(builder, first_block, I64(1)), _IN_STREAM_ORDER)

    if not map.inputs:
        with cgutils.for_range(builder, arguments.vectors) as loop:
            _write(map, emitter, _pointers(map, emitter, addresses, loop.index), words(loop.index))
        return

    # Loads among Philox's instructions hardly overlap, so each batch makes its words first, while the
    # next batch's memory arrives.
    held = cgutils.alloca_once(builder, emitter.type_of("u32"), size=_BATCH)
    with cgutils.for_range_slice(builder, I64(0), arguments.vectors, I64(_BATCH), I64) as (start, _):
        left = builder.sub(arguments.vectors, start)
        count = builder.select(builder.icmp_signed("<", left, I64(_BATCH)), left, I64(_BATCH))
        with cgutils.for_range(builder, count) as loop:
            vector = builder.add(start, loop.index)
            _prefetch(builder, _pointers(map, emitter, addresses, vector), _BATCH)
            builder.store(words(vector).value, builder.gep(held, [loop.index]))
        with cgutils.for_range(builder, count) as loop:
            word = Lane(emitter, "u32", builder.load(builder.gep(held, [loop.index])))
            _write(map, emitter, _pointers(map, emitter, addresses, builder.add(start, loop.index)), word)


def _emit_plain_loop(map: Map, builder: ir.IRBuilder, arguments: _Arguments) -> None:
    emitter, addresses = _emitter(map, builder, arguments), _addresses(map, builder, arguments)
    with cgutils.for_range(builder, arguments.vectors) as loop:
        pointers = _pointers(map, emitter, addresses, loop.index)
        if map.rates:
            _prefetch(builder, pointers[len(map.outputs) :], _BATCH)
        _write(map, emitter, pointers, None)


def _emit_streaming_loop(map: Map, builder: ir.IRBuilder, arguments: _Arguments) -> None:
    emitter, addresses = _emitter(map, builder, arguments), _addresses(map, builder, arguments)
    with cgutils.for_range(builder, arguments.vectors) as loop:
        pointers = _pointers(map, emitter, addresses, loop.index)
        _prefetch(builder, pointers[len(map.outputs) :], 4 * _BATCH)
        for store in _write(map, emitter, pointers, None):
            store.align = _STREAMING_ALIGNMENT
            store.set_metadata("nontemporal", builder.module.add_metadata([I32(1)]))
    call_named(builder, "llvm.x86.sse.sfence")


def _emit_listed_loop(map: Map, builder: ir.IRBuilder, arguments: _Arguments) -> None:
    emitter, wide = _emitter(map, builder, arguments), VectorEmitter(builder, BLOCKS)
    out, listed = _fields(builder, arguments.operands, 2)
    with cgutils.for_range(builder, arguments.vectors) as loop:
        blocks = builder.load(pointer_to(builder, listed, wide.type_of("u64"), loop.index), align=8)
        word = _words(emitter, arguments, Lane(wide, "u64", blocks), _IN_STREAM_ORDER)
        _write(map, emitter, _pointers(map, emitter, [out], loop.index), word)


def _emit_column_loop(map: Map, builder: ir.IRBuilder, arguments: _Arguments) -> None:
    emitter, part = _emitter(map, builder, arguments), VectorEmitter(builder, BLOCKS)
    kinds = (*map.outputs, *map.inputs)
    *fields, row_blocks = _fields(builder, arguments.operands, 2 * len(kinds) + 1)
    columns = [
        [builder.add(address, builder.mul(pitch, I64(column))) for column in range(4)]
        for address, pitch in zip(fields, fields[len(kinds) :], strict=False)
    ]
    with cgutils.for_range(builder, arguments.vectors) as loop:
        first_block = builder.add(
            arguments.block, builder.mul(builder.mul(loop.index, I64(BLOCKS)), row_blocks)
        )
        word = _words(emitter, arguments, _spaced(builder, first_block, row_blocks), _BY_COLUMN)
        pointers = [
            [pointer_to(builder, column, part.type_of(kind), loop.index) for column in four]
            for four, kind in zip(columns, kinds, strict=True)
        ]
        inputs = []
        for four, kind in zip(pointers[len(map.outputs) :], map.inputs, strict=True):
            _prefetch(builder, four, _BATCH)
            a, b, c, d = (builder.load(pointer, align=1) for pointer in four)
            inputs.append(Lane(emitter, kind, joined(builder, joined(builder, a, b), joined(builder, c, d))))
        for lane, four in zip(map.emit(emitter, inputs, word), pointers, strict=False):
            for first, pointer in zip(range(0, LANES, BLOCKS), four, strict=True):
                column = shuffle(builder, lane.value, lane.value, [*range(first, first + BLOCKS)])
                builder.store(column, pointer, align=1)


def _emitter(map: Map, builder: ir.IRBuilder, arguments: _Arguments) -> VectorEmitter:
    """At `parameters` lie the table's address, and then 32 bits for each parameter."""
    (table,) = _fields(builder, arguments.parameters, 1)
    values = [
        builder.load(pointer_to(builder, arguments.parameters, I32, 2 + index))
        for index in range(len(map.parameters))
    ]
    return VectorEmitter(builder, lanes_of(map), values, table)


def _fields(builder: ir.IRBuilder, address: ir.Value, count: int) -> list[ir.Value]:
    return [builder.load(pointer_to(builder, address, I64, index)) for index in range(count)]


def _addresses(map: Map, builder: ir.IRBuilder, arguments: _Arguments) -> list[ir.Value]:
    return _fields(builder, arguments.operands, len(map.outputs) + len(map.inputs))


def _pointers(
    map: Map, emitter: VectorEmitter, addresses: list[ir.Value], vector: ir.Value
) -> list[ir.Value]:
    """To one vector of each operand."""
    kinds = (*map.outputs, *map.inputs)
    return [
        pointer_to(emitter.builder, address, emitter.resized(emitter.lanes // rate).type_of(kind), vector)
        for address, kind, rate in zip(addresses, kinds, map.rates or (1,) * len(kinds), strict=True)
    ]


def _write(
    map: Map, emitter: VectorEmitter, pointers: list[ir.Value], word: Lane | None
) -> list[ir.StoreInstr]:
    builder, sources = emitter.builder, pointers[len(map.outputs) :]
    inputs = [
        Lane(emitter.resized(source.type.pointee.count), kind, builder.load(source, align=1))
        for kind, source in zip(map.inputs, sources, strict=True)
    ]
    results = map.emit(emitter, inputs, word)
    return [
        builder.store(lane.value, pointer, align=1) for lane, pointer in zip(results, pointers, strict=False)
    ]


def _prefetch(builder: ir.IRBuilder, pointers: Sequence[ir.Value], vectors_ahead: int) -> None:
    for pointer in pointers:
        vector = pointer.type.pointee
        prefetch(
            builder, builder.gep(pointer, [I64(vectors_ahead)]), vector.count * vector.element.width // 8
        )


def _spaced(builder: ir.IRBuilder, first: ir.Value, step: ir.Value) -> Lane:
    wide = VectorEmitter(builder, BLOCKS)
    counting = Lane(wide, "u64", wide.type_of("u64")(list(range(BLOCKS))))
    return wide.splat("u64", first) + wide.splat("u64", step) * counting


def _words(emitter: VectorEmitter, arguments: _Arguments, blocks: Lane, order: list[int]) -> Lane:
    """The words of `BLOCKS` blocks. 64-bit lanes make each product one instruction.

    `order` picks from each block's first two words, followed by each block's last two.
    """
    builder = emitter.builder
    wide = VectorEmitter(builder, BLOCKS)
    keys, numbers = wide.splat("u64", arguments.key), wide.splat("u64", arguments.number)
    state = philox([blocks, blocks >> 32, numbers, numbers >> 32], [keys, keys >> 32], _multiply)

    a, b, c, d = (builder.bitcast(lane.value, ir.VectorType(I32, 2 * BLOCKS)) for lane in state)
    low_halves = [2 * (block + side * BLOCKS) for block in range(BLOCKS) for side in (0, 1)]
    ab, cd = shuffle(builder, a, b, low_halves), shuffle(builder, c, d, low_halves)
    return Lane(emitter, "u32", shuffle(builder, ab, cd, order))


def _multiply(x: Lane, multiplier: int) -> tuple[Lane, Lane]:
    product = (x & 0xFFFFFFFF) * multiplier
    return product >> 32, product
