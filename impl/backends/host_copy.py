"""Any other device: the CPU backend makes bounded pieces, and torch copies them over."""

from typing import Any

import numpy as np

from impl.backends import cpu
from impl.interop import Array, import_torch
from impl.layout import Place, View, pieces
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
        raise RuntimeError("this call copies from the host, which a CUDA graph cannot replay safely; a seeded normal or truncated normal can be captured once it has run outside the graph")
