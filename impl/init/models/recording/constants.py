"""Real tensors that recorded steps read."""

import zlib

import torch
from torch import Tensor

from impl.init.models.errors import InitializationError


class Constant:
    """It is held by reference, since it may be as large as a model. A checksum shows if it has changed."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor.detach()
        self._checksum = _checksum(self._tensor)

    def __call__(self) -> Tensor:
        return self._tensor

    def keep_a_copy(self) -> None:
        """Before a change that its readers are not meant to see."""
        self._tensor = self._tensor.clone()

    def check(self, reader: str) -> None:
        if _checksum(self._tensor) != self._checksum:
            raise InitializationError(
                f"{reader} comes from a real tensor or array of shape {tuple(self._tensor.shape)}, which has "
                "changed since the constructor read it: give the constructor a copy"
            )


def _checksum(tensor: Tensor) -> int:
    dense = torch.empty(tensor.numel(), dtype=tensor.dtype, device="cpu")
    dense.view(tensor.shape).copy_(tensor)
    return zlib.crc32(dense.view(torch.uint8).numpy().data) if dense.numel() else 0
