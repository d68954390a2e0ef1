"""Running a program over host memory: choose the task for the layout, and share it among threads."""

import functools
import math
from pathlib import Path

import numpy as np

from impl.backends.cpu import crew, jit
from impl.backends.cpu.plans import GRAIN, planner_for
from impl.backends.cpu.records import Record
from impl.backends.cpu.runs import Recipe, contiguous_kernel, contiguous_task
from impl.backends.cpu.vectors import (
    STREAMING_ALIGNMENT,
    is_compiled,
    loop_for,
    short_loop_for,
    streaming_loop_for,
)
from impl.interop import Array
from impl.layout import Place, View, address_of
from impl.maps import Program

_COMPILED_WEIGHT = 8  # `randint` and `gamma` take several words an element.
_CONSTANT_GRAIN_BYTES = 1 << 18
_CACHE_SIZE_FILE, _USUAL_CACHE_BYTES = Path("/sys/devices/system/cpu/cpu0/cache/index3/size"), 1 << 25


class Prepared:
    """A program as this backend runs it."""

    __slots__ = ("address", "grain", "kernel", "plan", "recipe", "shared_from", "streamed_from", "weight")

    def __init__(self, program: Program) -> None:
        map = program.map
        self.recipe = _recipe(
            program, (loop_for if map.random else short_loop_for)(map).address, not map.random
        )
        self.address, self.kernel, self.plan = self.recipe.address, contiguous_kernel(), planner_for(map)
        self.grain = GRAIN if map.random or map.source_kind else _CONSTANT_GRAIN_BYTES // map.itemsize
        self.weight = _COMPILED_WEIGHT if is_compiled(map) else 1
        self.shared_from = 2 * self.grain
        # Output that no cache could keep need not be read before it is written.
        # For zeros the string instruction is faster still.
        streams = not map.random and (map.source_kind or any(program.parameters)) and jit.is_x86()
        self.streamed_from = _cache_bytes() // (map.itemsize + map.source_itemsize) if streams else math.inf


def fill(
    view: View, program: Program, stream: tuple[int, int], place: Place, source: View | None = None
) -> None:
    """Write every element of `view`. `source`, if the map reads one, has the same shape and lies apart."""
    prepared = program.prepared.get("cpu") or prepare(program)
    (key, number), (first, steps, rows) = stream, place
    origin, source_strides = (0, None) if source is None else (source.address, source.strides)
    plan = None
    if view.strides is not None or steps is not None or source_strides is not None:
        plan = prepared.plan(
            view.array.shape, view.strides, source_strides, steps, rows is not None, not first & 3
        )
    if plan is None:
        if (size := view.size) < prepared.shared_from:
            prepared.kernel(prepared.address, view.address, origin, key, number, first >> 2, first & 3, size)
        else:
            share_dense(program, view.array, view.address, origin, size, stream, first)
        return
    layout, listed = plan.layout.address, 0 if rows is None else address_of(rows)
    arguments = prepared.address, view.address, origin, key, number, first >> 2, first & 3, layout, listed
    weight, for_tensor = plan.weight * prepared.weight, not isinstance(view.array, np.ndarray)
    crew.share(plan.task, arguments, plan.units, plan.grain, plan.scratch_bytes, weight, for_tensor)


def share_dense(
    program: Program,
    array: Array,
    out: int,
    source: int,
    size: int,
    stream: tuple[int, int] = (0, 0),
    first: int = 0,
) -> None:
    prepared = program.prepared["cpu"]
    recipe = prepared.address
    if size >= prepared.streamed_from and not out % STREAMING_ALIGNMENT and not first & 3:
        recipe = _streaming_recipe(program).address
    arguments = recipe, out, source, stream[0], stream[1], first >> 2, first & 3, 0, 0
    for_tensor = not isinstance(array, np.ndarray)
    crew.share(contiguous_task().address, arguments, size, prepared.grain, 0, prepared.weight, for_tensor)


def job_for(program: Program, stream: tuple[int, int], out: int = 0, source: int = 0) -> tuple[int, ...]:
    """What `runs.job_of` takes. It holds addresses: keep `program` alive while it is in use."""
    return prepare(program).address, out, source, *stream, 0, 0


def prepare(program: Program) -> Prepared:
    return program.prepared.get("cpu") or program.prepared.setdefault("cpu", Prepared(program))


def _recipe(program: Program, loop: int, wordless: bool) -> Record:
    """A loop reads the parameters, and after them the table's address."""
    table = 0 if program.table is None else address_of(program.table)
    parameters = np.array([*program.parameters, table % 2**32, table >> 32], np.uint32)
    return Record(Recipe(loop, parameters, program.map.itemsize, program.map.source_itemsize, wordless))


def _streaming_recipe(program: Program) -> Record:
    if "cpu streaming" not in program.prepared:
        loop = streaming_loop_for(program.map).address
        program.prepared.setdefault("cpu streaming", _recipe(program, loop, wordless=False))
    return program.prepared["cpu streaming"]


@functools.cache
def _cache_bytes() -> int:
    """The third level, as one core sees it. glibc would add up those of a whole AMD package."""
    try:
        return int(_CACHE_SIZE_FILE.read_text().strip().removesuffix("K")) << 10
    except (OSError, ValueError):
        return _USUAL_CACHE_BYTES
