"""Samplers that only the CPU backend can make, for a target on any device."""

from collections.abc import Callable
from typing import Any

import numpy as np

from impl import allocation, backends, dtypes, views
from impl.interop import Array, is_sharded
from impl.layout import address_of
from impl.maps import Program
from impl.samplers import laws
from impl.seeding import Operator
from impl.targets import Target

_LIMITS = {name: (np.iinfo(name).min, np.iinfo(name).max) for name in dtypes.INTEGERS}


def draw(target: Target, program: Program, operator: Operator, seed: Any, generator: Any) -> Array:
    """As `laws.draw`: a piece at a time where the target is on another device."""
    if target.backend == "cuda":
        target.backend = "host_copy"
    return laws.draw(target, program, operator, seed, generator)


def write_indices(target: Target, make: Callable[[int], None]) -> Array:
    """Fill the target from `make(address)`, which writes all its elements as contiguous int64."""
    if not target.backend or not target.size:
        return target.written()
    if target.backend == "cpu" and target.strides is None and target.itemsize == 8:
        make(target.address)
    else:
        indices = np.empty(target.shape, np.int64)
        make(address_of(indices))
        backends.load("host_copy").store(target.array, indices.astype(f"i{target.itemsize}", copy=False))
    return target.written()


def host_copy_of(x: Array, argument: str) -> np.ndarray:
    """Contiguous. A NumPy view of a caller's tensor would keep FSDP from ever resizing its storage."""
    if isinstance(x, np.ndarray):
        return x.copy()
    if backends.name_for(x) is None:
        raise ValueError(f"{argument} has no values: it is a meta tensor of shape {tuple(x.shape)}")
    return views.to_numpy(allocation.empty_tensor(x.shape, dtypes.name_of(x.dtype), "cpu").copy_(x))


def check_holds(dtype: str, name: str, given: int, value: int) -> None:
    """`value` is the extreme result that the argument `name=given` allows."""
    least, most = _LIMITS[dtype]
    if not least <= value <= most:
        raise ValueError(f"{name}={given} does not fit {dtype}, which holds {least} to {most}")


def refuse_dtensor(argument: str, x: Any) -> None:
    if is_sharded(x):
        raise TypeError(f"{argument} must not be a DTensor: pass its full_tensor() or its to_local()")
