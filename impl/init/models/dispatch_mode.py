"""The dispatch mode through which model code runs."""

import os
import weakref
from typing import Any

import torch
from torch import Tensor

from impl.arrays.kinds import is_dtensor
from impl.core import checkpointing
from impl.core.types import Array
from impl.init.models import fills, shard_views
from impl.init.models.block import Undo
from impl.init.models.memory import held_by
from impl.init.models.operators import Call
from impl.init.models.shard_views import ShardView
from impl.init.models.torch_private import DispatchMode, untraced
from impl.ops.target import refuse_gathered_copy
from impl.rng.generator import Generator
from impl.rng.scope import Scope, current


class Rerouting(DispatchMode):
    """Sends random fills to `impl`, and writes through views of DTensors to their shards. It is a `Scope`."""

    outer: Scope | None = None

    def begin(self, undo: Undo) -> None:
        fills.INITIALIZERS.apply(undo)
        super().begin(undo)
        self.outer = current.scope
        undo.add(setattr, current, "scope", self.outer)
        current.scope = self

    def generator_for(self, array: Array | None) -> Generator | None:
        return None if self.outer is None else self.outer.generator_for(array)

    def admits(self, array: Array) -> bool:
        return self.outer is None or self.outer.admits(array)

    def follows(self, dtensor: Tensor) -> bool:
        return True

    @untraced
    def __torch_dispatch__(
        self,
        operator: Any,
        types: tuple[type, ...],
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if (fill := fills.FILLS.get(operator)) and (result := fill(*args, **kwargs)) is not None:
            return result
        call = Call(operator, args, kwargs)
        if types and call.traits.is_view and torch.is_inference_mode_enabled() and self._is_sharded(args[0]):
            # Here `reshape`, `to` and their like arrive whole, and may be no views at all.
            with self:
                if (result := operator.decompose(*args, **kwargs)) is not NotImplemented:
                    return result
        return self.run(call, types)

    def run(self, call: Call, types: tuple[type, ...]) -> Any:
        """Do what is not rerouted. `types` are the tensor subclasses among the arguments."""
        if not types:
            return call.run()
        if call.traits.is_view and self._is_sharded(call.args[0]):
            return shard_views.view_through(call)
        if self._is_sharded(call.sole_target()) and not shard_views.torch_can_write(call):
            return shard_views.write_through(call)
        if ShardView in types:
            return ShardView.__torch_dispatch__(call.operator, types, call.args, call.kwargs)
        return call.run()

    def _is_sharded(self, x: object) -> bool:
        return isinstance(x, ShardView) or (is_dtensor(x) and shard_views.can_follow(x) and self.follows(x))


class InOrder(Rerouting):
    """`override`: fills take successive calls of one generator."""

    def __init__(self, seed: int | None) -> None:
        super().__init__()
        self._generator, self._process = None if seed is None else Generator(seed), os.getpid()
        self._parameter_storages: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()
        self._checkpoints = {id(each.state) for each in checkpointing.enclosing()}

    def generator_for(self, array: Array | None) -> Generator | None:
        # Backward may come after the block, where nothing sees that torch's own numbers have taken over.
        if (inside := checkpointing.enclosing()) and id(inside[0].state) not in self._checkpoints:
            raise RuntimeError(
                "activation checkpointing cannot repeat a draw under impl.init.override, so the gradients "
                "would be wrong: keep the training step outside the block, or enter the block inside the "
                "checkpointed function"
            )
        generator = self._generator or (None if self.outer is None else self.outer.generator_for(array))
        # Forked workers would all repeat the parent's numbers.
        return generator if generator is None or os.getpid() == self._process else None

    def run(self, call: Call, types: tuple[type, ...]) -> Any:
        if call.traits.name in ("fill_", "zero_"):  # FSDP itself writes those copies with other operators.
            refuse_gathered_copy(call.args[0], "this tensor")
        return super().run(call, types)

    def follows(self, dtensor: Tensor) -> bool:
        """Parameters and their aliases, such as `.data`. Views of activations stay DTensors."""
        storage = held_by(dtensor).untyped_storage()
        if isinstance(dtensor, torch.nn.Parameter):
            self._parameter_storages.add(storage)
        return storage in self._parameter_storages
