"""torch's random calls as `impl.init`'s. They name no seed, so the running scope gives their streams.

Each function here gives the call's result, or None if the call stays torch's.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from impl.core import dtypes
from impl.init.distributions import normal_, trunc_normal_, uniform_
from impl.init.matrices import orthogonal_
from impl.init.models import patch
from impl.init.models.operators import Call, aten
from impl.init.models.shard_views import ShardView
from impl.init.models.torch_private import torchs_initializer
from impl.rng.scope import current

_FLOATS = frozenset(getattr(torch, name) for name in dtypes.FLOATS if hasattr(torch, name))
_TENSOR_OPTIONS = ("dtype", "layout", "device", "pin_memory", "memory_format", "names")


def _uniform(tensor: Tensor, low: float = 0.0, high: float = 1.0, generator: object = None) -> Tensor | None:
    if generator is not None or (target := _target(tensor)) is None:
        return None
    uniform_(target, low, high)
    return tensor


def _normal(tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: object = None) -> Tensor | None:
    if generator is not None or (target := _target(tensor)) is None:
        return None
    normal_(target, mean, std if target.dtype is tensor.dtype else std / math.sqrt(2))
    return tensor


def _target(tensor: Tensor) -> Tensor | None:
    """What takes the stream in its place, or None if `impl` cannot fill it."""
    if tensor.dtype not in _FLOATS:
        return _target(torch.view_as_real(tensor)) if tensor.is_complex() else None
    if type(tensor) is ShardView and tensor.is_reshaping():
        return tensor.whole  # It has the DTensor's stream, though its shards may be no boxes of it.
    return tensor if tensor.layout is torch.strided else None


def _new(
    fill: Callable[..., Tensor | None], operator: Any, /, *args: object, **kwargs: object
) -> Tensor | None:
    named = Call(operator, args, kwargs).named()
    if named.get("generator") is not None:
        return None
    options = {name: named[name] for name in _TENSOR_OPTIONS if name in named}
    if "out" in named:
        shape = tuple(named["size"] if "size" in named else named["self"].shape)
        result = named["out"] if named["out"].shape == shape else named["out"].resize_(shape)
    elif "size" in named:
        result = torch.empty(named["size"], **options)
    else:
        result = torch.empty_like(named["self"], **options)
    return fill(result, *(named[name] for name in ("mean", "std") if name in named))


def _overloads(*packets: Any) -> list[Any]:
    return [getattr(packet, name) for packet in packets for name in packet.overloads()]


FILLS: dict[object, Callable[..., Tensor | None]] = {
    aten.uniform_.default: _uniform,
    aten.normal_.default: _normal,
    **{op: functools.partial(_new, _uniform, op) for op in _overloads(aten.rand, aten.rand_like)},
    **{
        op: functools.partial(_new, _normal, op)
        for op in [
            *_overloads(aten.randn, aten.randn_like),
            aten.normal.float_float,
            aten.normal.float_float_out,
        ]
    },
}


def _trunc_normal(
    torchs: Callable[..., Tensor],
    tensor: Tensor,
    mean: float,
    std: float,
    a: float,
    b: float,
    generator: object = None,
) -> Tensor:
    if not _is_rerouted(tensor, generator) or (target := _target(tensor)) is None:
        return torchs(_noting_a_lost_write(tensor), mean, std, a, b, generator)
    trunc_normal_(target, mean, std, a, b)
    return tensor


def _orthogonal(
    torchs: Callable[..., Tensor], tensor: Tensor, gain: float = 1, generator: object = None
) -> Tensor:
    if not _is_rerouted(tensor, generator):
        return torchs(_noting_a_lost_write(tensor), gain, generator)
    return orthogonal_(tensor, gain)


def _left_to_torch(torchs: Callable[..., Tensor], tensor: Tensor, *args: object, **kwargs: object) -> Tensor:
    return torchs(_noting_a_lost_write(tensor), *args, **kwargs)


def _is_rerouted(tensor: Tensor, generator: object) -> bool:
    is_supported = tensor.dtype in _FLOATS and tensor.layout is torch.strided
    return current.scope is not None and generator is None and is_supported


def _noting_a_lost_write(tensor: Tensor) -> Tensor:
    """These four pass over a meta tensor without a trace, where other writes raise its version."""
    if tensor.is_meta:
        torch.autograd.graph.increment_version(tensor)
    return tensor


INITIALIZERS = patch.Patches(
    patch.of_function(
        torchs_initializer("trunc_normal_", "tensor", "mean", "std", "a", "b", "generator"), _trunc_normal
    ),
    patch.of_function(torchs_initializer("orthogonal_", "tensor", "gain", "generator"), _orthogonal),
    patch.of_function(torchs_initializer("dirac_", "tensor", "groups"), _left_to_torch),
    patch.of_function(
        torchs_initializer("sparse_", "tensor", "sparsity", "std", "generator"), _left_to_torch
    ),
)
"""The functions of `torch.nn.init` that a dispatch mode would see only in pieces, or not at all."""
