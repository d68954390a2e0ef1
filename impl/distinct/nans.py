"""Parting the NaNs that a backend merged."""

from collections.abc import Callable

from impl.distinct.request import Found, Request
from impl.distinct.results import as_requested, library_of, piece_length
from impl.formats import FORMATS
from impl.interop import Array
from impl.layout import START, pieces
from impl.reading import signed_bits

Finder = Callable[[Array, Request], Found]


def is_nan(x: Array, dtype: str) -> Array:
    fmt = FORMATS[dtype]
    return signed_bits(x) & (fmt.sign_bit - 1) > fmt.infinity


def find_with_nans_apart(find: Finder, x: Array, request: Request) -> Found:
    """Each NaN element is a value, and they come last, in order of appearance."""
    found = find(x, request)
    if not found.has_nan or (request.sorted and not is_nan(found.values[-1:], request.dtype)[0]):
        return found
    plain = request.for_sorting()._replace(index_dtype="int64")
    if plain != request:
        del found
        found = find(x, plain)
        if not is_nan(found.values[-1:], request.dtype)[0]:
            return as_requested(found, request, x, x.shape)

    library, (values, first, inverse, counts, _) = library_of(x), found
    nans, positions = _nans(x, request.dtype)
    if plain.first:
        first = library.concatenate([first[:-1], positions])
    if plain.inverse:
        inverse.reshape(-1)[positions] = library.arange(len(nans), device=x.device) + (len(values) - 1)
    if plain.counts:
        counts = library.concatenate([counts[:-1], library.ones_like(positions)])
    values = library.concatenate([signed_bits(values)[:-1], nans]).view(x.dtype)
    return as_requested(Found(values, first, inverse, counts), request, x, x.shape)


def _nans(x: Array, dtype: str) -> tuple[Array, Array]:
    library, patterns, positions = library_of(x), [], []
    for box, place in pieces(x.shape, START, piece_length(x)):
        piece = x[(*box, ...)].reshape(-1)
        (hits,) = library.where(is_nan(piece, dtype))
        patterns.append(signed_bits(piece)[hits])
        positions.append(hits + place.first)
    return library.concatenate(patterns), library.concatenate(positions)


def find_with_nan_rows_apart(find: Finder, x: Array, request: Request) -> Found:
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
