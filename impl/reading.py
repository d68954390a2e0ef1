"""Reading a caller's array or tensor, bit for bit."""

import numpy as np

from impl import backends, targets
from impl.interop import Array, is_dtensor
from impl.layout import View
from impl.views import reinterpret


def check_readable(x: Array) -> None:
    """That this process holds every element of `x`."""
    if isinstance(x, np.ndarray):
        return
    backend = backends.name_for(x)
    if backend is None:
        raise ValueError(f"x has no values: it is a meta tensor of shape {tuple(x.shape)}")
    if backend != "host_copy":
        targets.check_storage(View(x), "x")
    elif is_dtensor(x):
        raise TypeError("x is a DTensor: pass x.full_tensor(), on every rank, or x.to_local()")


def signed_bits(x: Array) -> Array:
    """Both libraries can index, join and compare these, whatever the dtype, without changing a bit."""
    return reinterpret(x, f"int{8 * x.itemsize}")
