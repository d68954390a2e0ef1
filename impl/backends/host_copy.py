"""Any other device: the CPU backend makes bounded pieces, and torch copies them over."""

from typing import Any

import numpy as np

from impl import allocation
from impl.backends import cpu
from impl.backends.cpu.grouping.tally import Tally
from impl.distinct.request import Found, Request
from impl.distinct.results import as_requested
from impl.interop import Array, import_torch
from impl.layout import START, Place, View, pieces
from impl.maps import Program

_PIECE_BYTES = 1 << 19


def fill(
    view: View, program: Program, stream: tuple[int, int], place: Place, source: View | None = None
) -> None:
    limit = _PIECE_BYTES // (view.itemsize + (source.itemsize if source else 0))
    for box, piece_place in pieces(view.shape, place, limit):
        piece = view.array.detach()[box]
        patterns = np.empty(piece.shape, f"i{view.itemsize}")
        piece_source = source and View(source.array[box].cpu().contiguous())
        cpu.fill(View(patterns), program, stream, piece_place, piece_source)
        store(piece, patterns)


def distinct(view: View, request: Request) -> Found:
    """As `cpu.distinct`. Elements of up to two bytes come over in pieces; a sort needs them all."""
    x, limit = view.array, _PIECE_BYTES // view.itemsize
    if view.itemsize > 2 or view.size <= limit:
        return _sent_back(cpu.distinct(_fetched(x), request), x)
    tally = Tally(request)
    for box, place in pieces(view.shape, START, limit):
        tally.add(_fetched(x[box]), place.first)
    found = as_requested(tally.finish(), request._replace(inverse=False), x, (), ordered=True)
    if not request.inverse:
        return found
    inverse = allocation.empty_like(x, view.shape, request.index_dtype)
    for box, _ in pieces(view.shape, START, limit // 2):
        ranks = tally.look_up(_fetched(x[box]))
        store(inverse[box], ranks.view(f"i{ranks.itemsize}"))
    return found._replace(inverse=inverse)


def distinct_rows(view: View, request: Request) -> Found:
    return _sent_back(cpu.distinct_rows(_fetched(view.array), request), view.array)


def _fetched(tensor: Array) -> View:
    return View(import_torch().empty(tensor.shape, dtype=tensor.dtype, device="cpu").copy_(tensor))


def _sent_back(found: Found, like: Array) -> Found:
    values, first, inverse, counts = (part if part is None else part.to(like.device) for part in found[:4])
    return Found(values, first, inverse, counts, found.has_nan)


def store(destination: Array, patterns: np.ndarray) -> None:
    """Copy host patterns, given as integers of the destination's width, into an array or a tensor."""
    if isinstance(destination, np.ndarray):
        destination.view(patterns.dtype)[...] = patterns
    else:
        _refuse_capture(destination.device)
        # Pageable memory is staged before the copy returns, so CUDA need not wait for its stream.
        values = import_torch().from_numpy(patterns).view(destination.dtype)
        destination.detach().copy_(values, non_blocking=destination.is_cuda)


def upload(host: np.ndarray, device: Any) -> Array:
    _refuse_capture(device)
    return import_torch().from_numpy(host).to(device, non_blocking=device.type == "cuda")


def _refuse_capture(device: Any) -> None:
    if device.type == "cuda" and import_torch().cuda.is_current_stream_capturing():
        raise RuntimeError(
            "this call copies from the host, which a CUDA graph cannot replay safely; "
            "a seeded normal or truncated normal can be captured once it has run outside the graph"
        )
