"""What no kernel serves, from the library's own operators, so that a CUDA tensor stays on its device."""

from impl import dtypes
from impl.distinct.nans import is_nan
from impl.distinct.request import Found, Request
from impl.distinct.results import as_requested, library_of
from impl.formats import FORMATS
from impl.interop import Array, import_torch
from impl.views import signed_bits


def sort_elements(x: Array, request: Request) -> Found:
    return _sort(x.reshape(-1), request, x.shape)


def sort_rows(x: Array, request: Request) -> Found:
    return _sort(x, request, (len(x),))


def _sort(x: Array, request: Request, inverse_shape: tuple[int, ...]) -> Found:
    torch = import_torch()
    _, inverse, counts = torch.unique(
        _keys(x, request.dtype), return_inverse=True, return_counts=True, dim=0 if x.ndim > 1 else None
    )
    positions = torch.arange(len(x), device=x.device)
    first = torch.empty_like(counts).scatter_reduce_(0, inverse, positions, "amin", include_self=False)
    found = Found(signed_bits(x)[first].view(x.dtype), first, inverse, counts)
    return as_requested(found, request, x, inverse_shape)


def neighbouring_elements(x: Array, request: Request) -> Found:
    return _runs(x.reshape(-1), request, x.shape)


def neighbouring_rows(x: Array, request: Request) -> Found:
    return _runs(x, request, (len(x),))


def _runs(x: Array, request: Request, inverse_shape: tuple[int, ...]) -> Found:
    library, keys = library_of(x), _keys(x, request.dtype)
    differs = keys[1:] != keys[:-1]
    if request.dtype in FORMATS:
        differs |= is_nan(x[1:], request.dtype)
    edges = library.ones(len(x) + 1, dtype=library.bool, device=x.device)
    edges[1:-1] = differs.any(tuple(range(1, x.ndim))) if x.ndim > 1 else differs
    (starts,) = library.where(edges)
    found = Found(
        signed_bits(x)[starts[:-1]].view(x.dtype),
        None,
        library.cumsum(edges[:-1], 0) - 1 if request.inverse else None,
        library.diff(starts) if request.counts else None,
    )
    return as_requested(found, request, x, inverse_shape)


def _keys(x: Array, dtype: str) -> Array:
    """Signed integers that sort as the values do, with one key for the zeros and the last for NaNs."""
    library, bits = library_of(x), signed_bits(x)
    if dtype not in FORMATS:
        return bits ^ -(1 << 8 * x.itemsize - 1) if dtypes.NUMPY_DTYPES[dtype].kind == "u" else bits
    fmt = FORMATS[dtype]
    magnitudes = bits & (fmt.sign_bit - 1)
    keys = library.where(bits < 0, -magnitudes, magnitudes)
    return library.where(magnitudes > fmt.infinity, fmt.infinity + 1, keys)
