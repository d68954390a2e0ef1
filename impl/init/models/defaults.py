"""A module's own initializer."""

import torch

from impl.core.layout import row_major
from impl.init.models.torch_private import initializer_of
from impl.init.models.tree import Node

_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


def own_initializer(node: Node) -> None:
    reset = initializer_of(node.module, node.transformers_model)
    if reset is None:
        return
    if not _resets_through_a_temporary(node):
        reset()
        return
    weight = node.module.weight
    own = weight.data
    weight.data = own.as_strided(own.shape, row_major(own.shape))
    try:
        reset()
        own.copy_(weight.clone())
    finally:
        weight.data = own


def _resets_through_a_temporary(node: Node) -> bool:
    """torch does so for a channels-last convolution, and the stream would then depend on the layout."""
    reset = getattr(type(node.module), "reset_parameters", None)
    if node.transformers_model is not None or reset is not torch.nn.Conv2d.reset_parameters:
        return False
    weight = node.module.weight
    if type(weight) is not torch.nn.Parameter or weight.is_contiguous() or weight.ndim not in _CHANNELS_LAST:
        return False
    return weight.is_contiguous(memory_format=_CHANNELS_LAST[weight.ndim])
