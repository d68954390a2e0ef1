"""Telling arrays, tensors and DTensors apart."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from impl.core.torch_compat import in_dispatch_mode
from impl.core.torch_import import import_torch, loaded
from impl.core.types import Array, Tensor

if TYPE_CHECKING:
    from torch.distributed.tensor import DTensor
    from typing_extensions import TypeIs


def is_tensor(x: object) -> TypeIs[Tensor]:
    return _kind_of(x.__class__) != "other"


def is_dtensor(x: object) -> TypeIs[DTensor]:
    return _kind_of(x.__class__) == "dtensor"


def is_sharded(x: object) -> bool:
    """A DTensor, or a view of one that `impl.init` follows."""
    return _kind_of(x.__class__) in ("dtensor", "sharded view")


def intercepts_operators(tensor: Tensor) -> bool:
    """Such a subclass may keep its elements anywhere, so only torch's own operators may reach them."""
    return _kind_of(tensor.__class__) != "tensor"


def is_meta_or_fake(tensor: Tensor) -> bool:
    return tensor.is_meta or (intercepts_operators(tensor) and tensor.untyped_storage().device.type == "meta")


def is_watched(x: Array) -> bool:
    """Whether torch wants to see what is made of a tensor: for a derivative, a mode or a subclass."""
    if isinstance(x, np.ndarray):
        return False
    torch = import_torch()
    has_tangent = torch.autograd.forward_ad.unpack_dual(x).tangent is not None
    return x.requires_grad or has_tangent or torch.overrides.has_torch_function_unary(x) or in_dispatch_mode()


def library_of(x: Array) -> ModuleType:
    return np if isinstance(x, np.ndarray) else import_torch()


def refuse_dtensor(argument: str, x: object) -> None:
    if is_sharded(x):
        raise TypeError(f"{argument} must not be a DTensor: pass its full_tensor() or its to_local()")


def _classify(cls: type) -> str:
    tensor = loaded("torch", "Tensor")
    if not issubclass(cls, tensor or ()):
        return "other"
    if issubclass(cls, loaded("torch.distributed.tensor", "DTensor") or ()):
        return "dtensor"
    if hasattr(cls, "local_part"):
        return "sharded view"
    return "tensor" if cls.__torch_dispatch__ is tensor.__torch_dispatch__ else "intercepting"  # type: ignore[attr-defined]


_kind_of: Callable[[type], str] = functools.lru_cache(maxsize=256)(_classify)
