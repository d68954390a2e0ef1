"""Running a program over device memory: choose the kernel for the layout, and launch it once."""

import functools
import math
import weakref
from typing import Any

import torch

from impl.backends.cuda import fill_kernels
from impl.backends.cuda.launch import ALIGNMENT, Kernel, current_stream
from impl.backends.cuda.recorder import map_function, philox_function
from impl.backends.host_copy import upload
from impl.layout import Place, View, index_strides, merged_axes, row_major
from impl.maps import PARAMETER_COUNT, Map, Program

_THREADS, _ROUNDS = 128, 16
_TILE_BLOCKS = 1024
_PACK = 8

# Each host table's copies, by device and then by the stream that made the copy.
_tables: dict[int, dict[Any, dict[int, torch.Tensor]]] = {}
_in_graphs: set[torch.Tensor] = set()


def fill(
    view: View, program: Program, stream: tuple[int, int], place: Place, source: View | None = None
) -> None:
    if (contiguous := program.prepared.get("cuda")) is None:
        contiguous = program.prepared["cuda"] = contiguous_kernel(program.map)
    device, source_address = view.array.device, 0 if source is None else source.address
    table = 0 if program.table is None else _device_table(program, device).data_ptr()
    shared = view.address, source_address, table, program.parameters, *stream, place.first >> 2

    aligned = view.address % ALIGNMENT == 0 and place.first % 4 == 0
    one_run = view.strides is None and place.strides is None and place.first % 2**34 + view.size <= 2**34
    if one_run and aligned and source_address % ALIGNMENT == 0:
        contiguous(device, -(-view.size // (4 * _THREADS * _ROUNDS)), *shared, view.size)
        return
    rows = None if place.rows is None else upload(place.rows, device)
    strides = tuple(stride // view.itemsize for stride in view.byte_strides())
    steps = index_strides(view.shape, place)
    kernel, programs, tiling = _plan(program.map, view.shape, strides, steps, rows is not None, aligned)
    kernel(device, programs, *shared, place.first % 4, 0 if rows is None else rows.data_ptr(), *tiling)


@functools.cache
def contiguous_kernel(map: Map) -> Kernel:
    types, constants = _shared_arguments(map)
    constants |= {"BLOCKS": _THREADS, "ROUNDS": _ROUNDS}
    return Kernel(fill_kernels.fill_contiguous, {**types, "count": "i64"}, constants, ("out", "source"))


@functools.cache
def tile_kernel(
    map: Map, axes: int, blocks: int, rows_adjoin: bool, renumbered: bool, packed: bool
) -> Kernel:
    types, constants = _shared_arguments(map)
    types |= {"phase": "i64", "row_numbers": "*i64", "columns": "i64", "column_stride": "i64"}
    types |= {"tiles_across": "i32", "axes": (("i64",) * 4,) * axes}
    constants |= {"BLOCKS": blocks, "ROWS": _TILE_BLOCKS // blocks}
    constants |= {"ROWS_ADJOIN": rows_adjoin, "RENUMBERED": renumbered, "PACK": _PACK if packed else 1}
    return Kernel(fill_kernels.fill_tiles, types, constants, ["out"] * packed)


def _shared_arguments(map: Map) -> tuple[dict[str, Any], dict[str, Any]]:
    types: dict[str, Any] = {"out": f"*u{8 * map.itemsize}", "source": f"*{map.source_kind or 'u8'}"}
    types |= {"table": "*u32", "parameters": ("u32",) * PARAMETER_COUNT}
    types |= {"key": "u64", "number": "u64", "block": "u64"}
    return types, {
        "PHILOX": philox_function(),
        "MAP": map_function(map),
        "READS_SOURCE": bool(map.source_kind),
    }


@functools.lru_cache(maxsize=256)
def _plan(
    map: Map,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    steps: tuple[int, ...],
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


def _device_table(program: Program, device: Any) -> torch.Tensor:
    """A copy for each stream, so that no stream waits for another."""
    table: Any = program.table
    if id(table) not in _tables:
        weakref.finalize(table, _tables.pop, id(table), None)
    copies = _tables.setdefault(id(table), {}).setdefault(device, {})
    if copies and device.type == "cuda" and torch.cuda.is_current_stream_capturing():
        _in_graphs.add(copy := next(iter(copies.values())))  # A graph may outlive the program.
        return copy
    if (stream := current_stream(device)) not in copies:
        copies[stream] = upload(table.view("i4").copy(), device)
    return copies[stream]
