"""Flat 16-bit `unique` on the device. It waits for the device once, to learn the result's length."""

import functools
import itertools
from typing import Any

import torch

from impl.arrays.view import View
from impl.backends.cuda import unique_kernels
from impl.backends.cuda.launch import ALIGNMENT, Kernel
from impl.backends.unique import portable
from impl.backends.unique.request import Found, Request
from impl.backends.unique.results import as_requested
from impl.core.formats import FORMATS, Format

TILE = 4096
_KEYS = 1 << 16
_KEY_TILE = 1024
_MOST_FLAG_COPIES = 32
_HISTOGRAM_COPIES = 8
_SPREAD = 10007
_FIRST_WAVE = 8  # Tiles that go ahead, so that the rest find the common values' positions settled.
_UNSEEN = 2**63 - 1

# Where each part of the workspace begins, in int32. One allocation costs less than seven.
_SLOTS, _LIST, _VALUES, _FOUND, _TOTALS, _SUMMARY, _SEEN = itertools.accumulate(
    (0, _KEYS // 2, _KEYS, _KEYS // 2, _KEYS // 4, _KEYS // _KEY_TILE, 64)
)


def unique(view: View, request: Request) -> Found:
    if request.dtype not in ("bfloat16", "float16"):
        return portable.unique(view, request)
    x, fmt = view.tensor.contiguous(), FORMATS[request.dtype]
    passes = _Passes(x, fmt)
    memory = passes.ranks()
    length, has_nan, both_zeros = memory[_SUMMARY : _SUMMARY + 3].tolist()
    values = memory.view(x.dtype)[2 * _VALUES : 2 * _VALUES + length]

    first = inverse = counts = None
    needs_every_first = request.first or not request.sorted
    ambiguous = [fmt.infinity] * both_zeros + [2 * fmt.infinity + 1] * has_nan
    if needs_every_first or ambiguous or request.counts:
        keys = memory[_LIST : _LIST + length]
    if needs_every_first or ambiguous:
        first = passes.firsts(None if needs_every_first else ambiguous)[keys]
        if not request.sorted:
            first, order = first.sort()
            keys = keys[order]
            memory[_SLOTS:].view(torch.int16)[keys] = torch.arange(length, device=x.device).to(torch.int16)
        patterns = x.view(torch.int16).view(-1)[first.clamp(max=view.size - 1)]
        values = torch.where(first == _UNSEEN, values.view(torch.int16), patterns).view(x.dtype)
    else:
        values = values.clone()
    if request.counts:
        counts = passes.histograms()[:, keys * _SPREAD % _KEYS].sum(0)
    if request.inverse:
        inverse = torch.empty(view.shape, dtype=getattr(torch, request.index_dtype), device=x.device)
        passes.run("look_up", memory.data_ptr() + 4 * _SLOTS, inverse.data_ptr(), variant=inverse.itemsize)
    return as_requested(
        Found(values, first, inverse, counts, bool(has_nan)), request, x, view.shape, ordered=True
    )


class _Passes:
    """Kernels that read the whole input, a tile to a program."""

    def __init__(self, x: torch.Tensor, fmt: Format) -> None:
        self._device, self._fmt, self._address, self._count = x.device, fmt, x.data_ptr(), x.numel()
        self._tiles = -(-self._count // TILE)

    def run(self, name: str, *arguments: Any, variant: int = 0, tiles: int | None = None) -> None:
        launch = kernel(name, self._fmt, self._address % ALIGNMENT == 0, variant)
        launch(self._device, tiles or self._tiles, self._address, self._count, *arguments)

    def ranks(self) -> torch.Tensor:
        """Mark, merge and rank, in one int32 workspace that begins with the parts named above."""
        copies, programs = min(self._tiles // 32 + 1, _MOST_FLAG_COPIES), _KEYS // _KEY_TILE
        memory = torch.zeros(_SEEN + copies * _KEYS // 4, dtype=torch.int32, device=self._device)
        base = memory.data_ptr()
        seen, *parts = (
            base + 4 * part for part in (_SEEN, _FOUND, _TOTALS, _SLOTS, _LIST, _VALUES, _SUMMARY)
        )
        self.run("mark", seen, copies)
        kernel("merge", self._fmt)(self._device, programs, seen, copies, *parts[:2])
        kernel("rank", self._fmt)(self._device, programs, *parts)
        return memory

    def firsts(self, only: list[int] | None) -> torch.Tensor:
        firsts = torch.full((_KEYS,), _UNSEEN, dtype=torch.int64, device=self._device)
        watched, wave = (only[0], only[-1]) if only else (0, 0), min(_FIRST_WAVE, self._tiles)
        for start, tiles in ((0, wave), (wave, self._tiles - wave)):
            if tiles:
                self.run("find_firsts", start, firsts.data_ptr(), watched, variant=only is None, tiles=tiles)
        return firsts

    def histograms(self) -> torch.Tensor:
        dtype = torch.int32 if self._count < 2**31 else torch.int64
        histograms = torch.zeros((_HISTOGRAM_COPIES, _KEYS), dtype=dtype, device=self._device)
        self.run("count_keys", histograms.data_ptr(), variant=histograms.itemsize)
        return histograms


@functools.cache
def kernel(name: str, fmt: Format, aligned: bool = True, variant: int = 0) -> Kernel:
    """`variant` is the size of a count or an index, or whether every key's first position is wanted."""
    function, integer = getattr(unique_kernels, name), f"*i{8 * variant}"
    declared = {
        **{"x": "*u16", "count": "i64", "seen": "*u8", "slots": "*u16", "keys": "*i32", "values": "*u16"},
        **{"summary": "*i32", "first_tile": "i32", "firsts": "*i64", "watched": ("i32", "i32")},
        **{"copies": "i32", "found": "*u8", "totals": "*i32", "histograms": integer, "inverse": integer},
    }
    constants = {
        "INFINITY": fmt.infinity,
        "EVERY_KEY": bool(variant),
        "COPIES": _HISTOGRAM_COPIES,
        "TILE": TILE,
    }
    constants |= {"KEY_TILE": _KEY_TILE, "SPREAD": _SPREAD}
    types = {argument: declared[argument] for argument in function.arg_names if argument in declared}
    hints = [
        argument for argument in types if argument in ("slots", "inverse") or (argument == "x" and aligned)
    ]
    used = {argument: constants[argument] for argument in function.arg_names if argument in constants}
    return Kernel(function, types, used, hints, warps=8)
