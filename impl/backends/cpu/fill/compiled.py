"""A program as this backend runs it."""

import functools
from dataclasses import dataclass

import numpy as np

from impl.backends.cpu.codegen.records import Record
from impl.backends.cpu.fill.loops import LANES, lanes_of, loop_for, streaming_loop_for
from impl.backends.cpu.fill.runs import Draw
from impl.backends.protocol import CpuProgram
from impl.core.types import Sizes, Stream
from impl.maps import Map, Program
from impl.maps.lanes import width_of

# Elements that are worth waking a thread for.
_GRAIN, _SLOW_GRAIN = 1 << 18, 1 << 15
_CONSTANT_GRAIN_BYTES = 1 << 22


@dataclass(frozen=True, eq=False)
class Signature:
    """All that a plan needs to know of a program. Programs of one map share the object, and so the plans."""

    map: Map | None
    """None for a `CpuProgram`."""
    lanes: int
    random: bool
    outputs: int
    itemsizes: Sizes
    grain: int
    rates: Sizes = ()


@dataclass(frozen=True)
class CompiledProgram:
    signature: Signature
    info: Record
    """A `KernelInfo`."""

    def on(self, stream: Stream) -> Draw:
        """It holds an address, so keep this object alive while it is in use."""
        return Draw(self.info.address, *stream, block=0, phase=0)


@functools.lru_cache(maxsize=1024)
def compile_program(program: Program | CpuProgram, streaming: bool = False) -> CompiledProgram:
    if isinstance(program, CpuProgram):
        signature, loop, parameters = _cpu_signature(program.itemsize), program.loop, program.parameters
    else:
        signature, loop = (
            _signature(program.map),
            (streaming_loop_for if streaming else loop_for)(program.map).address,
        )
        table = 0 if program.table is None else program.table.ctypes.data
        parameters = np.array([table % 2**32, table >> 32, *program.values], np.uint32)
    itemsizes = signature.itemsizes
    info = (
        loop,
        parameters,
        signature.lanes,
        signature.random,
        signature.outputs,
        len(itemsizes),
        Record(itemsizes),
        Record([rate.bit_length() - 1 for rate in signature.rates or (1,) * len(itemsizes)]),
        bool(signature.rates),
    )
    return CompiledProgram(signature, Record(info))


@functools.cache
def _signature(map: Map) -> Signature:
    itemsizes = tuple(width_of(kind) // 8 for kind in (*map.outputs, *map.inputs))
    grain = _GRAIN if map.random or map.inputs else _CONSTANT_GRAIN_BYTES // itemsizes[0]
    return Signature(map, lanes_of(map), map.random, len(map.outputs), itemsizes, grain, map.rates)


@functools.cache
def _cpu_signature(itemsize: int) -> Signature:
    return Signature(None, LANES, True, 1, (itemsize,), _SLOW_GRAIN)
