"""Any other device: the CPU backend makes bounded pieces, and torch copies them over."""

from collections.abc import Callable, Sequence

import numpy as np

from impl.arrays import allocation
from impl.arrays.convert import signed_bits
from impl.arrays.transfer import download, store
from impl.arrays.view import View, describe
from impl.backends.cpu import backend as cpu
from impl.backends.cpu.unique.histogram import Histogram
from impl.backends.protocol import CpuProgram
from impl.backends.unique import portable
from impl.backends.unique.portable import unique_consecutive
from impl.backends.unique.request import Found, Request
from impl.backends.unique.results import as_requested
from impl.core.layout import START, StreamIndexing, pieces
from impl.core.types import Sizes, Stream
from impl.maps import LARGEST_RATE, Program

__all__ = ["fill", "unique", "unique_consecutive", "unique_rows"]

_PIECE_BYTES = 1 << 19


def fill(
    program: Program | CpuProgram,
    stream: Stream,
    indexing: StreamIndexing,
    outputs: Sequence[View],
    inputs: Sequence[View] = (),
) -> None:
    limit = _PIECE_BYTES // sum(view.itemsize for view in (*outputs, *inputs))
    shape = max(view.shape for view in (*outputs, *inputs))  # A rate shortens the last axis.
    for box, piece_indexing in pieces(shape, indexing, limit - limit % LARGEST_RATE):
        destinations = [view.tensor.detach()[_part(box, shape, view)] for view in outputs]
        patterns = [np.empty(piece.shape, f"i{piece.itemsize}") for piece in destinations]
        sources = [_download_piece(view, _part(box, shape, view)) for view in inputs]
        cpu.fill(program, stream, piece_indexing, [describe(piece) for piece in patterns], sources)
        for destination, piece in zip(destinations, patterns, strict=True):
            store(destination, piece)


def unique(view: View, request: Request) -> Found:
    """Elements of up to two bytes come over in pieces; a sort needs them all, or else a card's own."""
    if view.tensor.is_cuda and request.dtype not in ("bfloat16", "float16"):
        return portable.unique(view, request)
    limit = _PIECE_BYTES // view.itemsize
    if view.itemsize > 2 or view.size <= limit:
        return _on_the_host(cpu.unique, view, request)
    histogram = Histogram(request)
    for box, indexing in pieces(view.shape, START, limit):
        histogram.add(_download_piece(view, box), indexing.first)
    found = as_requested(histogram.finish(), request._replace(inverse=False), view.array, (), ordered=True)
    if not request.inverse:
        return found
    inverse = allocation.empty_like(view.array, view.shape, request.index_dtype)
    for box, _ in pieces(view.shape, START, limit // 2):
        store(inverse[box], signed_bits(histogram.look_up(_download_piece(view, box))))
    return found._replace(inverse=inverse)


def unique_rows(view: View, request: Request) -> Found:
    if view.tensor.is_cuda:
        return portable.unique_rows(view, request)
    return _on_the_host(cpu.unique_rows, view, request)


def _part(box: tuple[slice, ...], shape: Sizes, view: View) -> tuple[slice, ...]:
    """The items of an operand, of any rate, that stand for a box of the elements."""
    if not box:
        return box
    rate = shape[-1] // view.shape[-1]
    return (*box[:-1], slice(box[-1].start // rate, box[-1].stop // rate))


def _download_piece(view: View, box: tuple[slice, ...]) -> View:
    return download(describe(view.tensor.detach()[box]))


def _on_the_host(find: Callable[[View, Request], Found], view: View, request: Request) -> Found:
    return find(download(view), request).map(lambda part: part.to(view.tensor.device))
