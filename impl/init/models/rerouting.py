"""The dispatch mode through which model code runs."""

import functools
import os
import weakref
from typing import Any

import torch

from impl.arrays.kinds import is_dtensor
from impl.arrays.sharding import local_tensor
from impl.init.models import fills, shard_views
from impl.init.models.operators import Call
from impl.init.models.shard_views import ShardView
from impl.init.models.torch_private import DispatchMode, count_user, untraced
from impl.rng.generator import Generator
from impl.rng.scope import Scope, current


class Rerouting(DispatchMode):
    """Sends random fills to `impl`, and writes through views of DTensors to their shards. It is a `Scope`."""

    def __init__(self) -> None:
        super().__init__()
        self.outer: Scope | None = None

    def begin(self) -> None:
        count_user(1)
        try:
            self.__enter__()
        except BaseException:
            count_user(-1)
            raise
        self.outer, current.scope = current.scope, self

    def end(self) -> None:
        current.scope = self.outer
        try:
            self.__exit__(None, None, None)
        finally:
            count_user(-1)

    def generator_for(self, array: Any) -> Any:
        return self.outer and self.outer.generator_for(array)

    def admits(self, array: Any) -> bool:
        return self.outer is None or self.outer.admits(array)

    def follows(self, dtensor: Any) -> bool:
        return True

    @untraced
    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if not (types or kwargs) and (result := fills.reroute_plain(operator, args)) is not None:
            return result
        call = Call(operator, args, kwargs or {})
        if call.traits.random and (result := fills.reroute(call)) is not None:
            return result
        if types and call.traits.is_view and torch.is_inference_mode_enabled() and self._is_sharded(args[0]):
            # Here `reshape`, `to` and their like arrive whole, and may be no views at all.
            with self:
                if (result := operator.decompose(*args, **call.kwargs)) is not NotImplemented:
                    return result
        return self.run(call, types)

    def run(self, call: Call, types: Any) -> Any:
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

    def _is_sharded(self, x: Any) -> bool:
        return isinstance(x, ShardView) or (is_dtensor(x) and shard_views.can_follow(x) and self.follows(x))


class InOrder(Rerouting):
    """`override`: fills take successive calls of one generator."""

    def __init__(self, generator: Generator | None) -> None:
        super().__init__()
        self._generator, self._process = generator, os.getpid()

    @functools.cached_property
    def _parameter_storages(self) -> weakref.WeakSet[Any]:
        return weakref.WeakSet()

    def generator_for(self, array: Any) -> Any:
        if os.getpid() != self._process:
            return None  # Forked workers would all repeat the parent's numbers.
        return self._generator or super().generator_for(array)

    def follows(self, dtensor: Any) -> bool:
        """Parameters and their aliases, such as `.data`. Views of activations stay DTensors."""
        storage = local_tensor(dtensor).untyped_storage()
        if isinstance(dtensor, torch.nn.Parameter):
            self._parameter_storages.add(storage)
        return storage in self._parameter_storages
