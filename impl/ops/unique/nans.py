"""Parting the NaNs that a backend merged."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

from impl.arrays.convert import borrow, signed_bits, tensor_of
from impl.arrays.kinds import is_tensor, library_of
from impl.arrays.view import describe
from impl.backends.unique.portable import is_nan
from impl.backends.unique.request import Found, Part, Request
from impl.backends.unique.results import as_requested, piece_length
from impl.core.layout import START, pieces
from impl.core.types import Array
from impl.ops.convert import to_numpy

Finder = Callable[[Array, Request], Found]


def find_with_nans_apart(find: Finder, x: Array, request: Request) -> Found:
    """Each NaN element is a value. Sorted, they come last, in order of appearance."""
    if not (request.first or request.inverse or request.counts):
        request = request._replace(index_dtype="int64")
    found = find(x, request if request.sorted else request._replace(first=True))
    if found.has_nan and is_nan(found.values[-1:] if request.sorted else found.values, request.dtype).any():
        if is_tensor(x) and (view := describe(x)).location == "host":  # NumPy is the faster on small pieces.
            return _parted(found.map(to_numpy), signed_bits(borrow(view)), request).map(tensor_of)
        found = _parted(found, signed_bits(x), request)
    return found if request.first else found._replace(first=None)


def _parted(merged: Found, bits: Part, request: Request) -> Found:
    """The merged NaN stands for the first. The others go straight into results of their final size."""
    library, known = library_of(bits), len(merged.values)
    arange = functools.partial(library.arange, device=bits.device)
    if request.counts:
        nan = -1 if request.sorted else int(library.where(is_nan(merged.values, request.dtype))[0][0])
        total = known - 1 + merged.counts[nan].item()
        signed_bits(merged.counts)[nan] = 1
    else:
        total = known - 1 + sum(int(library.count_nonzero(mask)) for *_, mask in _scan(bits, request.dtype))
    parts = (merged.values, merged.first if request.first else None, merged.counts)
    results: list[Part] = [
        part if part is None else library.empty(total, dtype=part.dtype, device=bits.device) for part in parts
    ]
    values, first, counts = results
    if request.counts:
        signed_bits(counts)[known if request.sorted else 0 :] = 1
    met = 0
    places: Any = slice(known) if request.sorted else arange(known)
    firsts = None if request.sorted else _converted(merged.first, library.int64)

    for start, piece, mask in _scan(bits, request.dtype):
        (hits,) = library.where(mask)
        added, met, hits = max(met - 1, 0), met + len(hits), hits if met else hits[1:]
        positions, new = hits + start, arange(added, added + len(hits))
        inverse = merged.inverse.reshape(-1)[start : start + len(piece)] if request.inverse else None
        if firsts is None:
            new += known
        else:
            new += library.searchsorted(firsts, positions)
            here = slice(*(int(library.searchsorted(firsts, end)) for end in (start, start + len(piece))))
            places[here] += added + library.searchsorted(positions, firsts[here])
            if request.inverse:
                _put(inverse, ..., places[_converted(inverse, library.int64)])
        _put(values, new, piece[hits])
        _put(first, new, positions)
        _put(inverse, hits, new)
    for result, part in zip(results, parts, strict=True):
        if part is not None:
            signed_bits(result)[places] = signed_bits(part)
    return Found(values, first, merged.inverse, counts)


def _scan(bits: Part, dtype: str) -> Iterator[tuple[int, Part, Part]]:
    """Each flat piece in turn, after its position and before the mask of its NaNs."""
    for box, indexing in pieces(bits.shape, START, piece_length(bits)):
        piece = bits[(*box, ...)].reshape(-1)
        yield indexing.first, piece, is_nan(piece, dtype)


def _put(result: Part, index: object, integers: Part) -> None:
    if result is not None:
        signed = signed_bits(result)
        signed[index] = _converted(integers, signed.dtype)


def _converted(integers: Part, dtype: object) -> Part:
    return library_of(integers).asarray(integers, dtype=dtype, device=integers.device)


def find_with_nan_rows_apart(find: Finder, x: Part, request: Request) -> Found:
    """Each row that holds a NaN is a value. Those that are otherwise equal stay in order of appearance."""
    library = library_of(x)
    holds_nan = is_nan(x, request.dtype).reshape(len(x), -1).any(1)
    if not holds_nan.any():
        return find(x, request)
    ranks = find(x, Request(request.dtype, inverse=True)).inverse
    labels = library.stack([ranks, holds_nan * library.arange(len(x), device=x.device)], 1)
    found = find(labels, Request("int64", True, request.inverse, request.counts))
    values = signed_bits(x)[found.first].view(x.dtype)
    return as_requested(found._replace(values=values), request, x, (len(x),))
