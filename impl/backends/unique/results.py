"""Turning sorted results with int64 indices into what was requested, in NumPy and torch alike."""

import numpy as np

from impl.arrays.convert import signed_bits, tensor_of
from impl.arrays.kinds import library_of
from impl.backends.unique.request import Found, Part, Request
from impl.core.types import Array, Sizes, Tensor

PIECE = 1 << 16
"""Elements that a step on the host takes at once, to keep its temporaries small."""


def as_requested(found: Found, request: Request, like: Array, shape: Sizes, ordered: bool = False) -> Found:
    """In the requested order unless `ordered` already, and in the library and on the device of `like`."""
    if not (request.sorted or ordered):
        found = _by_first_appearance(found, request)
    values, first, inverse, counts, has_nan = found
    if request.inverse and len(shape) != 1:
        inverse = inverse.reshape(shape)
    is_foreign = isinstance(values, np.ndarray) and not isinstance(like, np.ndarray)
    if is_foreign:
        values = _moved(values, like)
    if not (request.first or request.inverse or request.counts):
        return Found(values, None, None, None, has_nan)

    def indices(part: Part) -> Part:
        if request.index_dtype != "int64":
            library = library_of(part)
            part = library.asarray(part, dtype=getattr(library, request.index_dtype), device=part.device)
        return _moved(part, like) if is_foreign else part

    return Found(
        values,
        indices(first) if request.first else None,
        indices(inverse) if request.inverse else None,
        indices(counts) if request.counts else None,
        has_nan,
    )


def _by_first_appearance(found: Found, request: Request) -> Found:
    values, first, inverse, counts, has_nan = found
    library = library_of(first)
    order = library.argsort(first)
    if request.inverse:
        ranks = library.empty_like(order)
        ranks[order] = library.arange(len(order), device=order.device)
        inverse = inverse.reshape(-1)
        step = piece_length(inverse)
        for start in range(0, len(inverse), step):
            inverse[start : start + step] = ranks[inverse[start : start + step]]
    values = signed_bits(values)[order].view(values.dtype)
    return Found(values, first[order], inverse, counts[order] if request.counts else None, has_nan)


def piece_length(x: Array) -> int:
    """A device takes everything at once, because each step there may wait for it."""
    return PIECE if isinstance(x, np.ndarray) or x.is_cpu else x.numel()


def _moved(host: np.ndarray, like: Part) -> Tensor:
    return tensor_of(host) if like.is_cpu else tensor_of(host).to(like.device)
