"""Recording a call of one of `impl`'s functions as one step. torch's random fills arrive here too.

Their kernels write through addresses, so no mode sees them. They are patched while a block runs, which
costs all other calls nothing.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from impl.arrays.kinds import is_meta_or_fake, is_tensor
from impl.core import dtypes
from impl.core.types import Array
from impl.init.models import patch
from impl.init.models.operators import Call, instances_in, map_instances
from impl.init.models.recording import threads, whole
from impl.init.models.recording.graph import Locality, as_a_copy_of, storage_of
from impl.init.models.recording.recorder import Recorder, running
from impl.rng import scope
from impl.rng.generator import Generator

_LEFT_ALONE = ("to_bits", "from_bits", "to_torch", "fans", "calculate_gain", "manual_seed")
"""They take views, which the recorder follows, or touch no elements."""

_SAMPLERS = ("uniform", "normal", "truncated_normal", "bernoulli")
_INITIALIZERS = ("uniform_", "normal_", "scaling_", "constant_", "ones_", "zeros_")
"""The endings of those that, like these samplers, make each element from its position alone."""


@functools.cache
def patches() -> patch.Patches:
    functions = [f for f in scope.public_functions if not f.__module__.startswith("impl.init.models")]
    return patch.Patches(*(patch.of_function(f, _call) for f in functions if f.__name__ not in _LEFT_ALONE))


def _call(function: Callable[..., object], /, *args: object, **kwargs: object) -> object:
    recorder = running.recorder
    if recorder is None:
        threads.check(Call(function, args, kwargs))
    if recorder is None or recorder.is_aside:
        return function(*args, **kwargs)
    return recorder.aside(_record, recorder, Call(function, args, kwargs))


_signature = functools.cache(inspect.signature)


def _record(recorder: Recorder, call: Call) -> object:
    function, parameters = call.operator, _signature(call.operator).parameters
    named = _signature(function).bind(*call.args, **call.kwargs).arguments
    key = "tensor" if "tensor" in parameters else "out"
    target = named.get(key)
    others = {name: value for name, value in named.items() if name != key}
    has_inputs = bool(instances_in(others.values(), Tensor))
    wants_tensor = has_inputs or named.get("device") is not None or dtypes.is_torch_dtype(named.get("dtype"))
    gives_record = "rows" in parameters or "format" in parameters
    makes_tensor = target is None and wants_tensor and "seed" in parameters and not gives_record
    if not (makes_tensor or storage_of(target)) or str(named.get("device")) == "meta":
        return _run_now(recorder, call, target)

    call = Call(function, (), others).mapped(recorder.deferred).mapped(np.copy, np.ndarray)
    inputs = call.tensors()
    if target is not None:
        call = call.updated(**{key: target})
    storages = filter(None, map(storage_of, call.tensors()))
    device = torch.device(
        named.get("device") or next((s.device for s in storages), torch.get_default_device())
    )
    if target is None and "device" in parameters:
        call = call.updated(device=device)
    result, generator = _rehearse(recorder, call)

    locality = _locality(call, generator)
    results: list[Tensor | None] = []
    if target is None:
        result = recorder.blank(result if result.is_meta else torch.empty_like(result, device="meta"), device)
        if locality is Locality.POSITION:
            target, call = result, call.updated(out=result)
        else:
            results = [result]
    if locality is Locality.POSITION and "device" in parameters:
        call = call.updated(device=None)  # The shard's device decides.
    targets = [] if target is None else [target]
    recorder.add(call, inputs, targets, results, locality=locality, generator=generator)
    return result if target is None else target


def _rehearse(recorder: Recorder, call: Call) -> tuple[Any, Generator | torch.Generator | None]:
    """Check the arguments and advance the generator. Gives a result, and the generator as it was."""
    own = call.kwargs.get("generator")
    before = [whole.copy_of(own)] if isinstance(own, Generator | torch.Generator) else []

    def note(generator: Generator, array: Array | None) -> None:
        before.append(generator if generator is recorder.by_name else whole.copy_of(generator))

    try:
        result = _observed(call.updated(device="meta") if call.kwargs.get("device") else call, note)
    except (TypeError, ValueError, RuntimeError):
        before = before[: own is not None]
        result = None
    if result is None:  # It may need values to look at. If the error was real, it comes again.
        result = _observed(call.mapped(recorder.stand_in), note)
    return result, next(iter(before), None)


def _run_now(recorder: Recorder, call: Call, target: object) -> object:
    name = f"impl.{call.operator.__name__}"

    def refuse_by_name(generator: Generator, array: Array | None) -> None:
        if generator is recorder.by_name and not (is_tensor(array) and is_meta_or_fake(array)):
            recorder.refuse_real_draw(name)

    result = _observed(
        call.mapped(lambda x: recorder.elements(x, name) if storage_of(x) else x), refuse_by_name
    )
    if result is target:
        return result
    if call.operator.__name__ == "to_numpy" and call.tensors():
        return as_a_copy_of(call.tensors()[0], result)
    return map_instances(
        result, Tensor, lambda tensor: tensor if tensor.is_meta else recorder.deferred(tensor)
    )


class _Observer:
    """A scope that shows which generator the running one gives."""

    def __init__(self, outer: Any, listener: Callable[[Generator, Array | None], None]) -> None:
        self._outer, self._listener = outer, listener

    def generator_for(self, array: Array | None) -> Generator:
        generator = self._outer.generator_for(array)
        self._listener(generator, array)
        return generator

    def admits(self, array: Array) -> bool:
        return True


def _observed(call: Call, listener: Callable[[Generator, Array | None], None]) -> Any:
    outer = scope.current.scope
    try:
        scope.current.scope = _Observer(outer, listener)
        return call.run()
    finally:
        scope.current.scope = outer


def _locality(call: Call, generator: object) -> Locality:
    name, named = call.operator.__name__, call.kwargs
    if name == "cast" and named.get("rounding") != "stochastic" and is_tensor(named["x"]):
        return Locality.SAME_ELEMENT
    inputs = [value for key, value in named.items() if key not in ("tensor", "out")]
    is_plain = not (any(isinstance(x, Tensor | np.ndarray) for x in inputs) or named.get("diag_num"))
    # A part of a tensor would ask the first rank for a torch generator's key.
    if (
        is_plain
        and not isinstance(generator, torch.Generator)
        and (name in _SAMPLERS or name.endswith(_INITIALIZERS))
    ):
        return Locality.POSITION
    return Locality.ANYTHING
