"""`unique` and `unique_consecutive`: their arguments, and the cases that need no search."""

from __future__ import annotations

import math

import numpy as np

from impl.arrays.convert import as_array, signed_bits
from impl.arrays.kinds import library_of
from impl.arrays.view import describe, readable
from impl.backends.selection import backend_for
from impl.backends.unique import portable
from impl.backends.unique.request import Found, Part, Request
from impl.backends.unique.results import as_requested
from impl.core import arguments, dtypes
from impl.core.formats import FORMATS
from impl.core.torch_compat import disable_dynamo
from impl.core.types import Array, ArrayLike, DTypeLike, TorchDType
from impl.ops.cast import cast
from impl.ops.unique import nans

_FLAGS = ("return_index", "return_inverse", "return_counts", "sorted")


@disable_dynamo
def unique(
    x: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
    index_dtype: DTypeLike = "int64",
) -> Array | tuple[Array, ...]:
    """The distinct values of `x`, or its distinct slices along `axis`, in its own dtype, library and device.

    The two zeros are one value, subnormals are distinct, and NaNs come last. Each value has the bits of its
    first occurrence. With any `return_` flag the result is a tuple, of the values and then those wanted.
    Results have no autograd history.

    Args:
        x: An array, a tensor or a nested list, of any real dtype.
        return_index: Also give the position of each value's first occurrence.
        return_inverse: Also give each element's place among the values: in the shape of `x`, or one-
            dimensional with `axis`.
        return_counts: Also give each value's count.
        axis: Compare the slices along this axis, and not single elements.
        equal_nan: Whether all NaNs are one value.
        sorted: If False, the values come in the order of their first occurrence.
        index_dtype: The integer dtype of the positions and counts.

    >>> [part.tolist() for part in impl.unique(impl.cast([2, 1, 2]), return_counts=True)]
    [[1.0, 2.0], [1, 2]]
    """
    x = _readable(x)
    request = _request(x, index_dtype, return_index, return_inverse, return_counts, sorted)
    equal_nan = _flag("equal_nan", equal_nan)
    if axis is not None:
        x, axis = _along(x, axis)
    if request.index_dtype != "int64" and (request.first or request.inverse or request.counts):
        _check_length(x, axis, request, equal_nan)
    return _returned(_search(x, axis is not None, request, equal_nan), axis)


@disable_dynamo
def unique_consecutive(
    x: ArrayLike, return_inverse: bool = False, return_counts: bool = False, axis: int | None = None
) -> Array | tuple[Array, ...]:
    """The first of each run of equal elements, or of equal slices along `axis`. No NaN equals another.

    With a `return_` flag the result is a tuple, as that of `unique`.

    Args:
        x: An array, a tensor or a nested list, of any real dtype.
        return_inverse: Also give the number of each element's run.
        return_counts: Also give each run's length.
        axis: Compare the slices along this axis, and not single elements.

    >>> impl.unique_consecutive([1, 1, 2, 1]).tolist()
    [1, 2, 1]
    """
    x = _readable(x)
    request = _request(x, "int64", False, return_inverse, return_counts, True)
    if axis is not None:
        x, axis = _along(x, axis)
    return _returned(_search(x, axis is not None, request, None), axis)


def _search(x: Array, by_rows: bool, request: Request, equal_nan: bool | None) -> Found:
    """`equal_nan` is None to compare neighbours only."""
    if 0 in x.shape:
        return _in_nothing(x, by_rows, request)
    if request.dtype == "bool":  # Any byte but 0 is true.
        x = library_of(x).asarray(signed_bits(x) != 0, device=x.device)
    elif request.dtype not in dtypes.SEARCHABLE:
        return _through_a_standard_dtype(x, by_rows, request, equal_nan)
    if equal_nan is None:
        view = describe(x)
        find_runs = portable.unique_consecutive_rows if by_rows else backend_for(view).unique_consecutive
        return find_runs(view, request)
    find = _rows if by_rows else _elements
    if equal_nan or request.dtype not in FORMATS:
        return find(x, request)
    return (nans.find_with_nan_rows_apart if by_rows else nans.find_with_nans_apart)(find, x, request)


def _elements(x: Array, request: Request) -> Found:
    view = describe(x)
    return backend_for(view).unique(view, request)


def _rows(x: Array, request: Request) -> Found:
    view = describe(x)
    return backend_for(view).unique_rows(view, request)


def _in_nothing(x: Array, by_rows: bool, request: Request) -> Found:
    """No elements make no values, and any number of empty rows make one."""
    library, values = library_of(x), x[:1] if by_rows else x.reshape(0)
    shape = x.shape[:1] if by_rows else x.shape
    first, inverse = (
        library.zeros(size, dtype=library.int64, device=x.device)
        for size in ((len(values),), shape if request.inverse else (0,))
    )
    found = Found(library.empty_like(values), first, inverse, first + math.prod(shape))
    return as_requested(found, request, x, shape, ordered=True)


def _through_a_standard_dtype(x: Part, by_rows: bool, request: Request, equal_nan: bool | None) -> Found:
    """The 8-bit and smaller types widen exactly, and long doubles are replaced by their ranks."""
    stand_in: Part
    if request.dtype in dtypes.NARROW_FLOATS:
        stand_in = cast(x, "bfloat16")
    elif not isinstance(x, np.ndarray):
        stand_in = x.float()
    elif x.dtype == np.longdouble:
        stand_in = np.where(np.isnan(x), np.nan, np.unique(x, return_inverse=True)[1].reshape(x.shape))
    else:
        stand_in = x.astype(np.float32)
    plain = Request(
        dtypes.name_of(stand_in.dtype), equal_nan is not None, request.inverse, True, request.sorted
    )
    found = _search(stand_in, by_rows, plain, equal_nan)
    first = library_of(x).cumsum(found.counts, 0) - found.counts if equal_nan is None else found.first
    items = x if by_rows else x.reshape(-1)
    values = items[first] if isinstance(x, np.ndarray) else signed_bits(items)[first].view(x.dtype)
    shape = x.shape[:1] if by_rows else x.shape
    return as_requested(found._replace(values=values), request, x, shape, ordered=True)


def _returned(found: Found, axis: int | None) -> Array | tuple[Array, ...]:
    values, first, inverse, counts, _ = found
    if axis:
        values = library_of(values).moveaxis(values, 0, axis)
    if first is None and inverse is None and counts is None:
        return values
    return tuple([part for part in (values, first, inverse, counts) if part is not None])


def _readable(x: ArrayLike) -> Array:
    values = as_array(x)
    return values if isinstance(values, np.ndarray) else readable(values).array


def _along(x: Array, axis: int) -> tuple[Array, int | None]:
    """`x` with that axis first, and the axis; None if the slices are single elements."""
    axis = arguments.integer("axis", axis)
    if not -x.ndim <= axis < x.ndim:
        raise np.exceptions.AxisError(axis, x.ndim)
    return (x, None) if x.ndim == 1 else (library_of(x).moveaxis(x, axis, 0), axis % x.ndim)


def _request(x: Array, index_dtype: DTypeLike, *flags: bool) -> Request:
    first, inverse, counts, in_order = map(_flag, _FLAGS, flags)
    index_name = dtypes.checked(index_dtype, dtypes.INTEGERS, "index_dtype")
    return Request(_name(x.dtype), first, inverse, counts, in_order, index_name)


def _name(dtype: np.dtype | TorchDType) -> str:
    name = dtypes.name_of(dtype)
    if name in dtypes.NUMPY_DTYPES:
        return name
    if not isinstance(dtype, np.dtype):
        if name.startswith("float8"):
            return name
    elif dtype == np.longdouble or np.can_cast(dtype, np.float32):
        return name
    raise TypeError(f"x must hold real numbers; got dtype {dtype}")


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, (int, np.bool_, np.integer)) or value not in (0, 1):
        raise TypeError(f"{name} must be True or False; got {value!r}")
    return bool(value)


def _check_length(x: Array, axis: int | None, request: Request, equal_nan: bool) -> None:
    """By what the shape and dtype allow, so that a call that works does not fail on other values."""
    length = math.prod(x.shape) if axis is None else len(x)
    needed = length if request.counts else length - 1
    if (
        axis is None
        and not (request.first or request.counts)
        and (equal_nan or request.dtype in dtypes.INTEGERS)
    ):
        needed = min(needed, 2 ** (8 * x.itemsize) - 1)
    if needed > (largest := np.iinfo(request.index_dtype).max):
        raise ValueError(
            f"index_dtype={request.index_dtype!r} is too small for {length} items: it ends at {largest}, "
            f"and the results may reach {needed}"
        )
