"""Turning sorted results with int64 indices into what was requested, in NumPy and torch alike."""

from typing import Any

import numpy as np

from impl import dtypes
from impl.distinct.request import Found, Request
from impl.interop import Array, import_torch
from impl.views import signed_bits

PIECE = 1 << 16
"""Elements that a step on the host takes at once, to keep its temporaries small."""


def library_of(x: Array) -> Any:
    return np if isinstance(x, np.ndarray) else import_torch()


def as_requested(
    found: Found, request: Request, like: Array, shape: tuple[int, ...], ordered: bool = False
) -> Found:
    """In the requested order unless `ordered` already, and in the library and on the device of `like`."""
    if not (request.sorted or ordered):
        found = _by_first_appearance(found, request)
    values, first, inverse, counts, has_nan = found
    if request.inverse and len(shape) != 1:
        inverse = inverse.reshape(shape)
    is_foreign = isinstance(values, np.ndarray) and not isinstance(like, np.ndarray)
    if is_foreign:
        values = _moved(values, like, request.dtype)
    if not (request.first or request.inverse or request.counts):
        return Found(values, None, None, None, has_nan)

    def indices(part: Array) -> Array:
        if request.index_dtype != "int64":
            library = library_of(part)
            part = library.asarray(part, dtype=getattr(library, request.index_dtype), device=part.device)
        return _moved(part, like, request.index_dtype) if is_foreign else part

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


def _moved(host: np.ndarray, like: Array, dtype: str) -> Array:
    torch = import_torch()
    if dtype == "bfloat16":
        tensor = torch.from_numpy(host.view(dtypes.NUMPY_DTYPES["int16"])).view(torch.bfloat16)
    else:
        tensor = torch.from_numpy(host)
    return tensor if like.is_cpu else tensor.to(like.device)
