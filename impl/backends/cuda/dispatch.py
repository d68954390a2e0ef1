"""Running a program over device memory: choose the kernel for the layout, and launch it once."""

import functools
import math
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from impl.arrays.transfer import upload
from impl.arrays.view import View, describe
from impl.backends import host_copy
from impl.backends.cuda import block_kernels, fill_kernels
from impl.backends.cuda.emitter import block_map_function, map_function, philox_function
from impl.backends.cuda.launch import ALIGNMENT, Kernel, current_stream
from impl.backends.protocol import CpuProgram
from impl.core.layout import START, StreamIndexing, memory_order, merged_axes, row_major
from impl.core.types import Sizes, Stream
from impl.maps import Map, Program

_THREADS, _ROUNDS = 128, 16
_TILE_BLOCKS = 1024
_PACK = 8
_BLOCK_TILE = 4096

# Each host table's copies, by device and then by the stream that made the copy.
_tables: dict[int, dict[torch.device, dict[int, torch.Tensor]]] = {}
_in_graphs: set[torch.Tensor] = set()


def fill(
    program: Program | CpuProgram,
    stream: Stream,
    indexing: StreamIndexing,
    outputs: Sequence[View],
    inputs: Sequence[View] = (),
) -> None:
    """The kernels need contiguous inputs, and outputs that are laid out alike. Others get a copy."""
    if isinstance(program, CpuProgram):
        host_copy.fill(program, stream, indexing, outputs, inputs)
        return
    if program.map.rates:
        _fill_blocks(program, stream, indexing, outputs, inputs)
        return
    if not program.map.random:  # Any order will do, so take the output's own.
        indexing = START
        if outputs[0].strides:
            order = memory_order(outputs[0].strides)
            outputs, inputs = ([_permuted(view, order) for view in each] for each in (outputs, inputs))
    inputs = [_contiguous(view) for view in inputs]
    if len(outputs) == 1 or len({_element_strides(view) for view in outputs}) == 1:
        _launch(program, stream, indexing, outputs, inputs)
        return
    copies = [_contiguous(view) for view in outputs]
    _launch(program, stream, indexing, copies, inputs)
    _copy_back(outputs, copies)


def _fill_blocks(
    program: Program,
    stream: Stream,
    indexing: StreamIndexing,
    outputs: Sequence[View],
    inputs: Sequence[View],
) -> None:
    copies, sources = ([_contiguous(view) for view in views] for views in (outputs, inputs))
    whole = (*copies, *sources)[program.map.rates.index(1)]
    steps = indexing.steps(whole.shape) if program.map.random else row_major(whole.shape)
    *outer, (columns, _) = merged_axes(whole.shape, steps)
    axes = ((columns // 4, 1), *((size, step // 4) for size, step in reversed(outer)))
    shared = _shared_values(program, stream, indexing.first, copies, sources)
    kernel = block_kernel(program.map, len(axes), math.gcd(*shared[0], *shared[1]) % ALIGNMENT == 0)
    kernel(whole.tensor.device, -(-whole.size // _BLOCK_TILE), *shared, whole.size, axes)
    _copy_back(outputs, copies)


def _copy_back(outputs: Sequence[View], copies: Sequence[View]) -> None:
    for view, copy in zip(outputs, copies, strict=True):
        if copy is not view:
            view.tensor.detach().copy_(copy.tensor)


def _permuted(view: View, order: list[int]) -> View:
    return describe(view.tensor.detach().permute(order))


def _contiguous(view: View) -> View:
    return view if view.strides is None else describe(view.tensor.detach().contiguous())


def _element_strides(view: View) -> Sizes:
    return tuple(stride // view.itemsize for stride in view.byte_strides())


def _launch(
    program: Program,
    stream: Stream,
    indexing: StreamIndexing,
    outputs: Sequence[View],
    inputs: Sequence[View],
) -> None:
    out, device, first = outputs[0], outputs[0].tensor.device, indexing.first
    shared = _shared_values(program, stream, first, outputs, inputs)
    destinations, sources = shared[:2]

    aligned = first % 4 == 0 and math.gcd(*destinations) % ALIGNMENT == 0
    one_run = out.strides is None and indexing.strides is None and first % 2**34 + out.size <= 2**34
    if one_run and aligned and math.gcd(*sources) % ALIGNMENT == 0:
        _contiguous_kernel_of(program)(device, -(-out.size // (4 * _THREADS * _ROUNDS)), *shared, out.size)
        return
    rows = None if indexing.rows is None else upload(indexing.rows, device)
    layout = out.shape, _element_strides(out), indexing.steps(out.shape), rows is not None, aligned
    kernel, programs, tiling = _plan(program.map, *layout)
    kernel(device, programs, *shared, first % 4, 0 if rows is None else rows.data_ptr(), *tiling)


@functools.lru_cache(maxsize=1024)
def _contiguous_kernel_of(program: Program) -> Kernel:
    """A program is quicker to look up than its map."""
    return contiguous_kernel(program.map)


@functools.cache
def contiguous_kernel(map: Map) -> Kernel:
    types, constants = _shared_arguments(map)
    constants |= {"BLOCKS": _THREADS, "ROUNDS": _ROUNDS}
    return Kernel(fill_kernels.fill_contiguous, {**types, "count": "i64"}, constants, ("outputs", "inputs"))


@functools.cache
def tile_kernel(
    map: Map, axes: int, blocks: int, rows_adjoin: bool, renumbered: bool, packed: bool
) -> Kernel:
    types, constants = _shared_arguments(map)
    types |= {"phase": "i64", "row_numbers": "*i64", "columns": "i64", "column_stride": "i64"}
    types |= {"tiles_across": "i32", "axes": (("i64",) * 4,) * axes}
    constants |= {"BLOCKS": blocks, "ROWS": _TILE_BLOCKS // blocks}
    constants |= {"ROWS_ADJOIN": rows_adjoin, "RENUMBERED": renumbered, "PACK": _PACK if packed else 1}
    return Kernel(fill_kernels.fill_tiles, types, constants, ["outputs"] * packed)


@functools.cache
def block_kernel(map: Map, axes: int, aligned: bool) -> Kernel:
    types, constants = _shared_arguments(map)
    types |= {"count": "i64", "axes": (("i64",) * 2,) * axes}
    hinted = ["count", *["outputs", "inputs"] * aligned]
    return Kernel(block_kernels.fill_blocks, types, constants | {"TILE": _BLOCK_TILE}, hinted)


def _shared_values(
    program: Program, stream: Stream, first: int, outputs: Sequence[View], inputs: Sequence[View]
) -> tuple[Any, ...]:
    destinations, sources = (tuple([view.address for view in views]) for views in (outputs, inputs))
    table = 0 if program.table is None else _device_table(program.table, outputs[0].tensor.device).data_ptr()
    return destinations, sources or (0,), table, program.values or (0,), *stream, first >> 2


def _shared_arguments(map: Map) -> tuple[dict[str, Any], dict[str, Any]]:
    """A tuple that would be empty holds one unused member."""
    types: dict[str, Any] = {
        "outputs": tuple(f"*{kind}" for kind in map.outputs),
        "inputs": tuple(f"*{kind}" for kind in map.inputs or ("u8",)),
        "table": "*u32",
        "parameters": ("u32",) * max(len(map.parameters), 1),
        **dict.fromkeys(("key", "number", "block"), "u64"),
    }
    function = block_map_function(map, _BLOCK_TILE) if map.rates else map_function(map)
    return types, {"PHILOX": philox_function(), "MAP": function}


@functools.lru_cache(maxsize=256)
def _plan(
    map: Map,
    shape: Sizes,
    strides: Sizes,
    steps: Sizes,
    renumbered: bool,
    aligned: bool,
) -> tuple[Kernel, int, tuple[Any, ...]]:
    stride_sets = (strides, steps, row_major(shape))
    if renumbered:
        axes = merged_axes(shape[1:], *(each[1:] for each in stride_sets))
    else:
        axes = merged_axes(shape, *stride_sets)
    columns, column_stride, *_ = axes.pop() if axes and axes[-1][2] == 1 else (1, 0)
    axes.sort(key=lambda axis: axis[1])
    if renumbered:
        axes.insert(0, (shape[0], *(each[0] for each in stride_sets)))
    axes = axes or [(1, 0, 0, 0)]

    height, row_stride, *_ = axes[0]
    rows_adjoin = height >= 16 and row_stride < column_stride
    run, run_stride, other_stride = (
        (height, row_stride, column_stride) if rows_adjoin else (columns, column_stride, row_stride)
    )
    packed = (
        aligned
        and run_stride == 1
        and all(number % _PACK == 0 for number in (run, other_stride, *(axis[1] for axis in axes[1:])))
        and all(axis[2] % 4 == 0 for axis in axes)
    )
    row_blocks = (columns + (3 if packed else 6)) // 4
    # Few shapes of tile, so few kernels to compile.
    if rows_adjoin:
        blocks = 8 if height >= 128 else 32
    else:
        blocks = _TILE_BLOCKS if row_blocks > 4 * _TILE_BLOCKS else 32 if row_blocks > 16 else 4
    tiles_across, tiles_down = -(-row_blocks // blocks), -(-height // (_TILE_BLOCKS // blocks))
    programs = tiles_across * tiles_down * math.prod(axis[0] for axis in axes[1:])
    kernel = tile_kernel(map, len(axes), blocks, rows_adjoin, renumbered, packed)
    return kernel, programs, (columns, column_stride, tiles_across, tuple(axes))


def _device_table(table: np.ndarray, device: torch.device) -> torch.Tensor:
    """A copy for each stream, so that no stream waits for another."""
    if id(table) not in _tables:
        weakref.finalize(table, _tables.pop, id(table), None)
    copies = _tables.setdefault(id(table), {}).setdefault(device, {})
    if copies and device.type == "cuda" and torch.cuda.is_current_stream_capturing():
        _in_graphs.add(copy := next(iter(copies.values())))  # A graph may outlive the program.
        return copy
    if (stream := current_stream(device)) not in copies:
        copies[stream] = upload(table.view("i4").copy(), device)
    return copies[stream]
