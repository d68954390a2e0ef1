"""Writing one value at scattered places of a target."""

from collections.abc import Sequence

import numpy as np

from impl.arrays.convert import borrow, signed_bits
from impl.arrays.transfer import upload
from impl.ops.target import Target


def set_points(target: Target, indices: Sequence[np.ndarray | int], pattern: int) -> None:
    """`result[indices] = pattern`, in the part that this process holds. Each axis has its own indices."""
    if not target.backend:
        return
    view, points = target.view, tuple(indices)
    if target.box is not None:
        axes = list(zip(np.broadcast_arrays(*points), target.box, strict=True))
        inside = np.all([(part.start <= index) & (index < part.stop) for index, part in axes], axis=0)
        points = tuple(index[inside] - part.start for index, part in axes)
    bits = signed_bits(np.array(pattern, f"u{view.itemsize}"))
    if view.location == "host":
        signed_bits(borrow(view))[points] = bits
        return
    tensor = view.tensor.detach()
    *where, value = (upload(np.array(host), tensor.device) for host in (*points, bits))
    if view.dtype.startswith("uint"):  # torch cannot index the wide ones.
        tensor = signed_bits(tensor)
    tensor[tuple(where)] = value.view(tensor.dtype)
