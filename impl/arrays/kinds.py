"""Telling arrays, tensors and DTensors apart."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Literal, TypeAlias, TypeGuard

import numpy as np

from impl.core.torch_compat import in_dispatch_mode, tangent_of
from impl.core.torch_import import import_torch, loaded
from impl.core.types import Array, Tensor

if TYPE_CHECKING:
    from torch.distributed.tensor import DTensor
    from typing_extensions import TypeIs


Kind: TypeAlias = Literal["other", "tensor", "subclass", "dtensor", "sharded view"]
"""A "subclass" intercepts torch's operators and may keep its elements anywhere, as the sharded kinds do."""

SHARDED = ("dtensor", "sharded view")


def is_tensor(x: object) -> TypeIs[Tensor]:
    return kind_of(x.__class__) != "other"


def is_dtensor(x: object) -> TypeIs[DTensor]:
    return kind_of(x.__class__) == "dtensor"


def is_sharded(x: object) -> bool:
    """A DTensor, or a view of one that `impl.init` follows."""
    return kind_of(x.__class__) in SHARDED


def is_plain_tensor(x: object) -> bool:
    return kind_of(x.__class__) == "tensor"


def is_meta_or_fake(tensor: Tensor) -> bool:
    return tensor.is_meta or (not is_plain_tensor(tensor) and tensor.untyped_storage().device.type == "meta")


def has_derivative(x: object) -> TypeGuard[Tensor]:
    """Whether autograd, in either mode, follows what is made of it."""
    if not is_tensor(x):
        return False
    return (x.requires_grad and import_torch().is_grad_enabled()) or tangent_of(x) is not None


def is_watched(x: Array) -> bool:
    """Whether torch wants to see what is made of a tensor: for a derivative, a mode or a subclass."""
    if isinstance(x, np.ndarray):
        return False
    return has_derivative(x) or import_torch().overrides.has_torch_function_unary(x) or in_dispatch_mode()


def library_of(x: Array) -> ModuleType:
    return np if isinstance(x, np.ndarray) else import_torch()


def refuse_dtensor(argument: str, x: object) -> None:
    if is_sharded(x):
        raise TypeError(f"{argument} must not be a DTensor: pass its full_tensor() or its to_local()")


def _classify(cls: type) -> Kind:
    tensor = loaded("torch", "Tensor")
    if not issubclass(cls, tensor or ()):
        return "other"
    if issubclass(cls, loaded("torch.distributed.tensor", "DTensor") or ()):
        return "dtensor"
    if hasattr(cls, "local_part"):
        return "sharded view"
    return "tensor" if cls.__torch_dispatch__ is tensor.__torch_dispatch__ else "subclass"  # type: ignore[attr-defined]


kind_of: Callable[[type], Kind] = functools.lru_cache(maxsize=256)(_classify)
