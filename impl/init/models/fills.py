"""torch's random calls as `impl.init`'s. They name no seed, so the running scope gives their streams."""

import math
from typing import Any

import torch

from impl.core import dtypes
from impl.init.distributions import normal_, trunc_normal_, uniform_
from impl.init.matrices import orthogonal_
from impl.init.models.operators import Call, aten
from impl.init.models.shard_views import ShardView

_UNIFORM = (aten.uniform_, aten.rand, aten.rand_like)
_NORMAL = (aten.normal_, aten.randn, aten.randn_like, aten.normal)
_UNIFORM_IN_PLACE, _NORMAL_IN_PLACE = aten.uniform_.default, aten.normal_.default
_INITIALIZERS: dict[str, Any] = {"trunc_normal_": trunc_normal_, "orthogonal_": orthogonal_}
_TENSOR_OPTIONS = ("dtype", "layout", "device", "pin_memory", "memory_format", "names")


def reroute_plain(operator: Any, args: tuple[Any, ...]) -> Any:
    """As `reroute`, sooner, for the two calls that make up most of a model's: no subclass, no keyword."""
    if operator is _UNIFORM_IN_PLACE:
        return uniform_(*args) if _is_supported(args[0]) else None
    return normal_(*args) if operator is _NORMAL_IN_PLACE and _is_supported(args[0]) else None


def reroute(call: Call) -> Any:
    """The call's result, or None if it stays torch's."""
    packet, named = call.operator.overloadpacket, call.named()
    if packet not in _UNIFORM + _NORMAL or named.get("generator") is not None:
        return None
    if packet is aten.normal and "size" not in named:
        return None
    result = _result_of(call, named)
    target = torch.view_as_real(result) if result.is_complex() else _in_stream_order(result)
    if not _is_supported(target):
        return None
    if packet in _UNIFORM:
        uniform_(target, named.get("from", 0.0), named.get("to", 1.0))
    else:
        std = named.get("std", 1.0)
        normal_(target, named.get("mean", 0.0), std / math.sqrt(2) if result.is_complex() else std)
    return result


def reroute_initializer(name: str, tensor: Any, numbers: tuple[Any, ...]) -> bool:
    if supported := _is_supported(tensor):
        _INITIALIZERS[name](tensor if name == "orthogonal_" else _in_stream_order(tensor), *numbers)
    return supported


def _result_of(call: Call, named: dict[str, Any]) -> Any:
    if "out" in named:
        shape = named["size"] if "size" in named else named["self"].shape
        return named["out"] if named["out"].shape == tuple(shape) else named["out"].resize_(shape)
    if call.traits.written:
        return named["self"]
    options = {name: named[name] for name in _TENSOR_OPTIONS if name in named}
    return (
        torch.empty(named["size"], **options)
        if "size" in named
        else torch.empty_like(named["self"], **options)
    )


def _in_stream_order(tensor: Any) -> Any:
    """A mere reshaping of a DTensor has the DTensor's stream, though its shards may be no boxes of it."""
    return tensor.whole if isinstance(tensor, ShardView) and tensor.is_reshaping() else tensor


def _is_supported(tensor: Any) -> bool:
    return dtypes.name_of(tensor.dtype) in dtypes.FLOATS and tensor.layout is torch.strided
