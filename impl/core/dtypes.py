"""One name for each dtype, whether it arrives as a string, a NumPy dtype or a torch dtype."""

import functools
from collections.abc import Collection

import ml_dtypes  # noqa: F401  (registers bfloat16 and the narrow floats with NumPy)
import numpy as np

from impl.core.formats import FORMATS
from impl.core.torch_import import import_torch
from impl.core.types import DTypeLike, TorchDType

FLOATS = tuple(FORMATS)
NARROW_FLOATS = tuple(name for name, fmt in FORMATS.items() if fmt.width < 16)
WIDE_FLOATS = tuple(name for name in FLOATS if name not in NARROW_FLOATS)
INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
REALS = (*FLOATS, *INTEGERS, "bool")
NUMPY_DTYPES = {name: np.dtype(name) for name in REALS}
SEARCHABLE = (*WIDE_FLOATS, *INTEGERS, "bool")
"""What kernels compare and add as it is. Other dtypes are widened first."""
ADDED_TO_NUMPY = frozenset(("bfloat16", *NARROW_FLOATS))
"""By ml_dtypes. These pass between NumPy and torch as integers."""


def is_torch_dtype(dtype: object) -> bool:
    return type(dtype).__module__ == "torch"


@functools.lru_cache(maxsize=256, typed=True)
def name_of(dtype: DTypeLike) -> str:
    """The NumPy spelling, such as "bfloat16"."""
    if is_torch_dtype(dtype):
        return str(dtype).removeprefix("torch.")
    return np.dtype(dtype).name  # type: ignore[arg-type]


@functools.cache
def torch_dtype(name: str) -> TorchDType:
    if not hasattr(torch := import_torch(), name):
        raise TypeError(f"torch has no dtype {name}: use a NumPy array, or impl.quantize for packed tensors")
    return getattr(torch, name)


def checked(dtype: DTypeLike | None, allowed: Collection[str], argument: str = "dtype") -> str:
    try:
        name = None if dtype is None else name_of(dtype)
    except (TypeError, ValueError):
        name = None
    if name is None or name not in allowed:
        raise TypeError(f"{argument} must be one of {', '.join(allowed)}; got {dtype!r}")
    return name
