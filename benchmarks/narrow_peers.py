"""Further peers of the narrow formats' headline rows: torchao, if it is installed, and our own nearest."""

import functools
import importlib
import importlib.util
from dataclasses import replace

import torch

from benchmarks.case import Case
from benchmarks.inputs import Inputs
from benchmarks.timing import Stopwatch, stopwatch

HAS_TORCHAO = importlib.util.find_spec("torchao") is not None
ELEMENTS = 2**24


def own_nearest(case: Case) -> Stopwatch | None:
    if case != Case("cast stochastic to float8", ELEMENTS):
        return None
    return stopwatch(replace(case, operator="cast to float8"), "impl")


def torchao(case: Case) -> Stopwatch | None:
    """Eager for MX, and compiled for NVFP4."""
    format = case.operator.removeprefix("quantize to ")
    if not HAS_TORCHAO or case != Case(f"quantize to {format}", ELEMENTS):
        return None
    blocks = Inputs(case, "torch").blocks()
    if format != "nvfp4":
        to_mx = importlib.import_module("torchao.prototype.mx_formats.mx_tensor").to_mx
        dtype = torch.float8_e4m3fn if format == "mxfp8" else torch.float4_e2m1fn_x2
        return Stopwatch(functools.partial(to_mx, blocks, dtype, 32), case.device)
    nv = importlib.import_module("torchao.prototype.mx_formats.nvfp4_tensor")
    compiled = torch.compile(lambda x: nv.nvfp4_quantize(x, 16, nv.per_tensor_amax_to_scale(x.abs().max())))
    compiled(blocks)
    return Stopwatch(functools.partial(compiled, blocks), case.device)
