"""Integer results that the CPU backend makes whole, for a target on any device."""

from collections.abc import Callable

import numpy as np

from impl.arrays.transfer import store
from impl.arrays.view import View, describe
from impl.core import dtypes
from impl.core.types import Array
from impl.ops.target import Target

_LIMITS = {name: (np.iinfo(name).min, np.iinfo(name).max) for name in dtypes.INTEGERS}


def write(target: Target, make: Callable[[View], None]) -> Array:
    """Fill the target from `make(out)`, which writes all its elements as contiguous int64 on the host."""
    view = target.view
    if target.backend and view.location == "host" and view.strides is None and view.itemsize == 8:
        make(view)
    elif target.backend:
        make(describe(indices := np.empty(view.shape, np.int64)))
        store(view.array, indices.astype(f"i{view.itemsize}", copy=False))
    return target.written()


def check_holds(dtype: str, name: str, given: int, value: int) -> None:
    """`value` is the extreme result that the argument `name=given` allows."""
    least, most = _LIMITS[dtype]
    if not least <= value <= most:
        raise ValueError(f"{name}={given} does not fit {dtype}, which holds {least} to {most}")
