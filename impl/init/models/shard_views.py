"""Views of a DTensor that write through to its shards.

torch's own `weight[i]` on a row-sharded DTensor is a gathered copy, so a write to it is lost in silence.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from impl.arrays import sharding
from impl.arrays.kinds import is_dtensor
from impl.arrays.sharding import Box, slices_of
from impl.core.layout import reach
from impl.init.deterministic import eye_
from impl.init.models.layouts import Layout, Slicing
from impl.init.models.operators import Call, aten
from impl.init.models.torch_private import make_wrapper, no_torch_function, untraced

if TYPE_CHECKING:
    from torch.distributed.device_mesh import DeviceMesh
    from torch.distributed.tensor import DTensor

# torch does these on the shard itself, and they keep every element.
_ALIASING = (aten.detach, aten.alias, aten.t, aten.transpose, aten.permute)


class ShardView(Tensor):
    """Holds no elements. `twin` is the same view of a meta tensor that has the strides of `whole`."""

    whole: DTensor
    twin: Tensor
    torchs_own: Callable[[], Tensor]

    __torch_function__ = no_torch_function

    def __new__(cls, whole: DTensor, twin: Tensor, torchs_own: Callable[[], Tensor]) -> ShardView:
        with torch.inference_mode(whole.is_inference()):
            view = make_wrapper(cls, *_geometry(twin), dtype=whole.dtype, device=whole.device)
        view.whole, view.twin, view.torchs_own = whole, twin, torchs_own
        return view

    @classmethod
    @untraced
    def __torch_dispatch__(  # type: ignore[override]
        cls,
        operator: Any,
        types: tuple[type, ...],
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        call = Call(operator, args, kwargs or {})
        if call.traits.is_view:
            return view_through(call)
        if torch.Tag.inplace_view not in operator.tags:
            if not any(isinstance(tensor, cls) for tensor in call.written()):
                return _reading(call)
            if call.sole_target() is not None:
                return write_through(call)
        raise ValueError(f"{operator} cannot reach the shards through a view of a DTensor")

    @property
    def device_mesh(self) -> DeviceMesh:
        return self.whole.device_mesh

    def full_tensor(self) -> Tensor:
        return _gathered(self.whole).as_strided(*_geometry(self.twin))

    def is_reshaping(self) -> bool:
        return self.twin.is_contiguous() and self.whole.is_contiguous() and self.numel() == self.whole.numel()

    def local_part(self) -> tuple[Tensor, Box]:
        if (part := self.local_box()) is None:
            raise ValueError(
                f"a view of shape {tuple(self.shape)} and strides {self.stride()} cuts across the axes of a "
                f"DTensor of shape {tuple(self.whole.shape)}: fill the DTensor, or slices of it"
            )
        return part

    def local_box(self) -> tuple[Tensor, Box] | None:
        """As `sharding.local_box`, or None unless each of its axes runs along its own axis of `whole`."""
        local, held = sharding.local_box(self.whole)
        nothing = local.new_empty((0,) * max(self.ndim, 1)), (range(0),) * self.ndim
        if not self.numel():
            return nothing
        if (slicing := Slicing.of(Layout.of(self.twin), Layout.of(self.whole)._replace(offset=0))) is None:
            return None
        return slicing.part(local, held) or nothing

    def __repr__(self, *, tensor_contents: object = None) -> str:  # type: ignore[override]
        return f"<view of shape {tuple(self.shape)} of a DTensor of shape {tuple(self.whole.shape)}>"


def can_follow(dtensor: DTensor) -> bool:
    dense = dtensor.numel() == 1 + reach(dtensor.shape, dtensor.stride())[1]
    return dense and not any(placement.is_partial() for placement in dtensor.placements)


def view_through(call: Call) -> Tensor | list[ShardView]:
    """Take a view of a DTensor or of a `ShardView`."""
    source = call.args[0]
    if is_dtensor(source) and call.operator.overloadpacket in _ALIASING:
        return call.run()
    parent = _as_view(source)
    twins = call.on(parent.twin)
    if isinstance(twins, torch.Tensor):
        if twins.dtype != source.dtype:
            raise ValueError(
                f"{call.operator} cannot view the shards of a {source.dtype} DTensor as {twins.dtype}"
            )
        return ShardView(parent.whole, twins, functools.partial(_reading, call))
    return [
        ShardView(parent.whole, twin, functools.partial(_reading, call, i)) for i, twin in enumerate(twins)
    ]


def torch_can_write(call: Call) -> bool:
    """Whether DTensor's own handling of a write is sure to work, and to leave the placements alone."""
    return call.traits.random or (call.traits.elementwise and all(map(is_dtensor, call.tensors())))


def write_through(call: Call) -> Tensor:
    """Write a DTensor or a `ShardView`: its own elements where that will do, else a gathered copy."""
    [target] = call.written()
    view = _as_view(target)
    if target.is_meta:
        return target
    part = view.local_box()
    if part and call.operator.overloadpacket is aten.eye:
        eye_(target)
    elif part and call.traits.elementwise:
        local, box = part[0], slices_of(part[1])

        def own_part(tensor: Tensor) -> Tensor:
            if tensor is target:
                return local
            return _plain(tensor).expand(view.shape)[box] if tensor.ndim else _plain(tensor)

        call.mapped(own_part).run()
    else:
        full = _gathered(view.whole)
        copy = full.as_strided(*_geometry(view.twin))
        call.mapped(lambda tensor: copy if tensor is target else _plain(tensor)).run()
        local, held = sharding.local_box(view.whole)
        local.copy_(full[slices_of(held)])
    return target


def _reading(call: Call, index: int | None = None) -> Any:
    """Run the call as torch would have, on its own views."""
    result = call.mapped(
        lambda tensor: tensor.torchs_own() if isinstance(tensor, ShardView) else tensor
    ).run()
    return result if index is None else result[index]


def _as_view(tensor: Any) -> ShardView:
    return (
        tensor if isinstance(tensor, ShardView) else ShardView(tensor, _like(tensor, "meta"), lambda: tensor)
    )


def _like(dtensor: DTensor, device: torch.device | str) -> Tensor:
    return torch.empty_strided(dtensor.shape, dtensor.stride(), dtype=dtensor.dtype, device=device)


def _gathered(dtensor: DTensor) -> Tensor:
    return _like(dtensor, dtensor.device).copy_(_plain(dtensor.detach()))


def _plain(tensor: Tensor) -> Tensor:
    return tensor.full_tensor() if hasattr(tensor, "full_tensor") else tensor


def _geometry(tensor: Tensor) -> tuple[torch.Size, tuple[int, ...], int]:
    return tensor.shape, tensor.stride(), int(tensor.storage_offset())
