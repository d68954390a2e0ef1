"""Constants and casts on dense, ordinary memory, without a `Target`.

Their kernels take less time than making one. Each function declines whatever is unusual or wrong.
"""

import functools
import math
from typing import Any

import numpy as np

from impl import backends, dtypes, ordinary, pages
from impl.interop import Array, import_torch
from impl.layout import address_of
from impl.maps import Program
from impl.maps.casts import rounding_program
from impl.ordinary import ENDLESS, READ, WRITE, WRITE_WITHOUT_GRAD, storage_end
from impl.samplers.constant import constant_law
from impl.scope import current

Fill = Any
"""`objects.filling_kernel` for one program. It holds what its first argument points to."""

_ndarray = np.ndarray


def set_all(x: Any, val: Any) -> bool:
    if type(val) is not int and not (type(val) is float and (val or math.copysign(1, val) > 0)):
        return False  # -0.0 would find the cache entry of 0.
    if not (end := storage_end(x, WRITE_WITHOUT_GRAD)):
        return False
    fill = _setting(x.dtype, val)
    if fill is None or current.scope is not None:
        return False
    if (left := fill(id(x), end, 0, 0)) and not _shared(fill, left, x, None, True):
        return False
    if type(x) is not _ndarray:
        ordinary.note_writes((x,))
    return True


def round_into(out: Any, x: Any, rounding: str, access: int) -> bool:
    """An initializer, which writes without grad, may also mix arrays and tensors."""
    is_tensor = type(out) is not _ndarray
    if not (end := storage_end(out, access)) or not (source_end := storage_end(x, READ, is_tensor)):
        return False
    fill = _rounding(x.dtype, out.dtype, rounding, access == WRITE)
    if fill is None or current.scope is not None:
        return False
    if (left := fill(id(out), end, id(x), source_end)) and not _shared(fill, left, out, x, access != WRITE):
        return False
    if is_tensor:
        ordinary.note_writes((out,))
    return True


def rounded(x: Any, dtype: Any, rounding: str) -> Array | None:
    if not (end := storage_end(x, READ)):
        return None
    try:
        allocate, fill = _converting(x.shape, x.dtype, dtype, rounding)
    except (TypeError, RuntimeError):  # A dtype that is none, or a nested tensor's shape.
        return None
    if fill is None:
        return None
    left = fill(id(result := allocate()), ENDLESS, id(x), end)
    return result if not left or _shared(fill, left, result, x, False) else None


def _shared(fill: Fill, size: int, out: Array, x: Array, maps_pages: bool) -> bool:
    """Finish on threads what the kernel has left, unless it has declined, or the long way would map pages."""
    if size < 0 or (maps_pages and size * fill.itemsize >= pages.WORTH_MAPPING_BYTES):
        return False
    source = 0 if x is None else address_of(x) if type(x) is _ndarray else x.data_ptr()
    fill.share(out, address_of(out) if type(out) is _ndarray else out.data_ptr(), source, size)
    return True


@functools.lru_cache(maxsize=256)
def _setting(dtype: Any, val: float) -> Fill | None:
    try:
        return _bound(constant_law(name, val), dtype, None) if (name := ordinary.name_of(dtype)) else None
    except ValueError:  # The long way may have something to say of the tensor first.
        return None


@functools.lru_cache(maxsize=256)
def _rounding(source: Any, dtype: Any, rounding: str, one_library: bool) -> Fill | None:
    source_name, name = ordinary.name_of(source), ordinary.name_of(dtype)
    if not source_name or name not in dtypes.FLOATS:
        return None
    if one_library and dtypes.is_torch_dtype(source) != dtypes.is_torch_dtype(dtype):
        return None
    return _bound(rounding_program(source_name, name, rounding), dtype, source)


@functools.lru_cache(maxsize=256)
def _converting(shape: Any, source: Any, wanted: Any, rounding: str) -> tuple[Any, Fill | None]:
    name = "bfloat16" if wanted is None else dtypes.checked(wanted, dtypes.FLOATS)
    if not 0 < math.prod(shape) * dtypes.NUMPY_DTYPES[name].itemsize < pages.LARGE_BYTES:
        return None, None
    dtype = getattr(import_torch(), name) if dtypes.is_torch_dtype(source) else dtypes.NUMPY_DTYPES[name]
    if dtypes.is_torch_dtype(wanted) and dtype is not wanted:
        return None, None
    return ordinary.allocator(shape, dtype), _rounding(source, dtype, rounding, True)


def _bound(program: Program, dtype: Any, source_dtype: Any) -> Fill | None:
    objects, filling = backends.load("cpu.objects"), backends.load("cpu.filling")
    prepared = filling.prepare(program)
    describers = [
        objects.describer(import_torch().Tensor) if dtypes.is_torch_dtype(each) else objects.ARRAYS
        for each in (dtype, source_dtype)
    ]
    if None in describers:
        return None
    order = backends.load("cpu.records").Record(
        objects.Order(prepared.recipe, prepared.shared_from, *describers)
    )
    fill: Fill = functools.partial(objects.filling_kernel(), order.address)
    fill.order, fill.itemsize = order, program.map.itemsize
    fill.share = functools.partial(filling.share_dense, program)
    return fill
