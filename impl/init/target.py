"""An initializer's target, and writing given values into the part of it that this process holds."""

from collections.abc import Collection

import numpy as np

from impl.arrays.convert import cut
from impl.arrays.kinds import is_dtensor
from impl.arrays.transfer import download
from impl.arrays.view import describe
from impl.backends.selection import cpu_backend
from impl.core import dtypes
from impl.core.layout import START, pieces
from impl.core.types import Array, Sizes
from impl.maps.rounding import NEAREST
from impl.ops.cast import cast, checked_rounding
from impl.ops.convert import to_torch
from impl.ops.target import Target, target_of

_PIECE = 1 << 18


def init_target(tensor: Array, allowed: Collection[str] = dtypes.FLOATS) -> Target:
    """As in torch, an initializer writes a parameter as under `no_grad`."""
    return target_of(tensor, allowed, 0, "tensor", True)


def checked_shape(target: Target, ranks: Collection[int], wording: str) -> Sizes:
    shape = target.result.shape
    if len(shape) not in ranks:
        raise ValueError(f"tensor must have {wording} dimensions; got shape {tuple(shape)}")
    return shape


def store_rounded(target: Target, values: Array) -> None:
    """Write values of the whole tensor's shape, from any library or device, with one rounding."""
    if not target.backend:
        target.written()
        return
    if target.box is not None and not is_dtensor(values):
        values = cut(values, target.box)
    view, source = target.view, target.input_from(values, "value")
    if target.backend is not cpu_backend():
        source = describe(to_torch(source.array))
    elif source.location != "host" and isinstance(view.array, np.ndarray):
        source = download(source)
    if view.address and source.address and str(view.array.device) == str(source.array.device):
        target.fill(checked_rounding(source, view.dtype, NEAREST, argument="value"), inputs=(source,))
        return
    for box, _ in pieces(view.shape, START, _PIECE):
        view.tensor.detach()[box].copy_(to_torch(cast(source.tensor[box], view.dtype)))
    target.written()
