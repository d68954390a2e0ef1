"""What no kernel serves, from the library's own operators, so that a CUDA tensor stays on its device."""

from impl.arrays.convert import signed_bits
from impl.arrays.kinds import library_of
from impl.arrays.view import View
from impl.backends.unique.request import Found, Part, Request
from impl.backends.unique.results import as_requested
from impl.core import dtypes
from impl.core.formats import FORMATS
from impl.core.torch_import import import_torch
from impl.core.types import Sizes


def unique(view: View, request: Request) -> Found:
    return _sort(view.array.reshape(-1), request, view.shape)


def unique_rows(view: View, request: Request) -> Found:
    return _sort(view.array, request, view.shape[:1])


def unique_consecutive(view: View, request: Request) -> Found:
    return _runs(view.array.reshape(-1), request, view.shape)


def unique_consecutive_rows(view: View, request: Request) -> Found:
    return _runs(view.array, request, view.shape[:1])


def is_nan(x: Part, dtype: str) -> Part:
    fmt = FORMATS[dtype]
    return signed_bits(x) & (fmt.sign_bit - 1) > fmt.infinity


def _sort(x: Part, request: Request, inverse_shape: Sizes) -> Found:
    torch = import_torch()
    _, inverse, counts = torch.unique(
        _keys(x, request.dtype), return_inverse=True, return_counts=True, dim=0 if x.ndim > 1 else None
    )
    positions = torch.arange(len(x), device=x.device)
    first = torch.empty_like(counts).scatter_reduce_(0, inverse, positions, "amin", include_self=False)
    found = Found(signed_bits(x)[first].view(x.dtype), first, inverse, counts)
    return as_requested(found, request, x, inverse_shape)


def _runs(x: Part, request: Request, inverse_shape: Sizes) -> Found:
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


def _keys(x: Part, dtype: str) -> Part:
    """Signed integers that sort as the values do, with one key for the zeros and the last for NaNs."""
    library, bits = library_of(x), signed_bits(x)
    if dtype not in FORMATS:
        return bits ^ -(1 << 8 * x.itemsize - 1) if dtypes.NUMPY_DTYPES[dtype].kind == "u" else bits
    fmt = FORMATS[dtype]
    magnitudes = bits & (fmt.sign_bit - 1)
    keys = library.where(bits < 0, -magnitudes, magnitudes)
    return library.where(magnitudes > fmt.infinity, fmt.infinity + 1, keys)
