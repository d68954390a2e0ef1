"""One name for each dtype, whether it arrives as a string, a NumPy dtype or a torch dtype."""

import functools
from collections.abc import Collection
from typing import Any

import ml_dtypes  # noqa: F401  (registers bfloat16 with NumPy)
import numpy as np

from impl.formats import FORMATS

FLOATS = tuple(FORMATS)
INTEGERS = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
REALS = (*FLOATS, *INTEGERS, "bool")
NUMPY_DTYPES = {name: np.dtype(name) for name in REALS}


def is_torch_dtype(dtype: Any) -> bool:
    return type(dtype).__module__ == "torch"


@functools.lru_cache(maxsize=256, typed=True)
def name_of(dtype: Any) -> str:
    """The NumPy spelling, such as "bfloat16"."""
    return str(dtype).removeprefix("torch.") if is_torch_dtype(dtype) else np.dtype(dtype).name


def checked(dtype: Any, allowed: Collection[str], argument: str = "dtype") -> str:
    try:
        name = None if dtype is None else name_of(dtype)
    except (TypeError, ValueError):
        name = None
    if name is None or name not in allowed:
        raise TypeError(f"{argument} must be one of {', '.join(allowed)}; got {dtype!r}")
    return name
