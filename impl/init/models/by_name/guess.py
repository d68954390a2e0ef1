"""A module's own initializer, and whether it can be trusted to do what the constructor does."""

import itertools
from typing import Any

import torch
from torch import nn

from impl.core.layout import row_major
from impl.init.models.errors import InitializationError
from impl.init.models.torch_private import initializer_of
from impl.init.models.tree import Node

_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


def check_classes(node: Node, kept: set[str]) -> bool:
    """Refuse a class that does not say how it is initialised. Returns whether there is anything to write.

    Holding only children is no excuse, since a constructor may go over its children again.
    """
    below = [check_classes(child, kept) for child in node.children]
    if not (any(below) or any(slot.name not in kept for slot in node.own_slots())):
        return False
    cls = _as_written(type(node.module))
    if not _says_how(cls, node):
        raise InitializationError(
            f"{cls.__name__} ({node.description()}) does not say how it is initialised, and its constructor "
            "may do anything. Build the model inside `with impl.init.deferred():`, or pass "
            "fn=impl.init.reset if reset_parameters or _init_weights does all that the constructors do"
        )
    return True


def _as_written(cls: type) -> type:
    """`fully_shard` and parametrizations put a class of their own making in front."""
    return next(itertools.filterfalse(_is_made_by_torch, cls.__mro__))


def _is_made_by_torch(cls: type) -> bool:
    return cls.__module__.startswith(("torch.distributed.", "torch.nn.utils.parametrize")) and (
        cls.__name__ != "ParametrizationList"
    )


def _says_how(cls: type, node: Node) -> bool:
    if cls.__module__.startswith("torch.nn."):
        return True
    if node.transformers_model is None:
        return "reset_parameters" in vars(cls) or "reset_parameters" in vars(node.module)
    package = _package_of(cls)
    return package == "transformers" or package == _package_of(_as_written(type(node.transformers_model)))


def _package_of(cls: type) -> str:
    return cls.__module__.partition(".")[0]


def run_initializer(module: nn.Module, transformers_model: object) -> None:
    initializer = initializer_of(module, transformers_model)
    if initializer is None:
        return
    if transformers_model is not None or not _resets_through_a_temporary(module):
        initializer()
        return
    weight: Any = module.weight
    own = weight.data
    try:
        weight.data = own.as_strided(own.shape, row_major(own.shape))
        initializer()
        own.copy_(weight.clone())
    finally:
        weight.data = own


def _resets_through_a_temporary(module: nn.Module) -> bool:
    """torch does so for a channels-last convolution, and the stream would then depend on the layout."""
    if getattr(type(module), "reset_parameters", None) is not nn.Conv2d.reset_parameters:
        return False
    weight = module.weight
    if type(weight) is not nn.Parameter or weight.is_contiguous() or weight.ndim not in _CHANNELS_LAST:
        return False
    return weight.is_contiguous(memory_format=_CHANNELS_LAST[weight.ndim])
