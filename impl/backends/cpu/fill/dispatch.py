"""A fill: find the task for the layout, and share it among threads."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from impl.arrays.view import View
from impl.backends.cpu.codegen import jit
from impl.backends.cpu.fill.compiled import compile_program
from impl.backends.cpu.fill.plans import plan_for
from impl.backends.cpu.parallel.tasks import run_task
from impl.backends.protocol import CpuProgram
from impl.core.layout import StreamIndexing
from impl.core.types import Stream
from impl.maps import Program

_CACHE_SIZE_FILE, _USUAL_CACHE_BYTES = Path("/sys/devices/system/cpu/cpu0/cache/index3/size"), 1 << 25


def fill(
    program: Program | CpuProgram,
    stream: Stream,
    indexing: StreamIndexing,
    outputs: Sequence[View],
    inputs: Sequence[View] = (),
) -> None:
    out, (first, steps, rows) = outputs[0], indexing
    addresses, strides = [], []
    for view in (*outputs, *inputs):
        addresses.append(view.address)
        strides.append(view.strides)
    # Columns are made in vectors that begin blocks, and that may overlap.
    allows_columns = not first & 3 and (not inputs or len(set(addresses)) == len(addresses))
    compiled = compile_program(program)
    if rates := compiled.signature.rates:
        out = (*outputs, *inputs)[rates.index(1)]
    plan = plan_for(compiled.signature, out.shape, steps, rows is not None, allows_columns, *strides)
    if inputs and not (plan.layout or rates) and _is_worth_streaming(program, outputs, inputs):
        compiled = compile_program(program, streaming=True)
    layout, listed = plan.layout.address if plan.layout else 0, 0 if rows is None else rows.ctypes.data
    # A `Draw`, the `FillArgs`, and the operands.
    arguments = [compiled.info.address, stream[0], stream[1], first >> 2, first & 3, out.size, layout, listed]
    run_task(plan.task, arguments + addresses, plan.units, plan.grain, not isinstance(out.array, np.ndarray))


def _is_worth_streaming(
    program: Program | CpuProgram, outputs: Sequence[View], inputs: Sequence[View]
) -> bool:
    """Output that no cache could keep need not be read before it is written."""
    out = outputs[0]
    return (
        out.size * sum(view.itemsize for view in (out, *inputs)) >= _cache_bytes()
        and isinstance(program, Program)
        and not program.map.random
        and len(outputs) == 1
        and out.address % out.itemsize == 0
        and jit.is_x86()
    )


@functools.cache
def _cache_bytes() -> int:
    """The third level, as one core sees it. glibc would add up those of a whole AMD package."""
    try:
        return int(_CACHE_SIZE_FILE.read_text().strip().removesuffix("K")) << 10
    except (OSError, ValueError):
        return _USUAL_CACHE_BYTES
