"""The dispatch mode that runs torch's operators on meta tensors, and records them."""

from typing import Any

import torch
from torch import Tensor

from impl.arrays.kinds import is_plain_tensor
from impl.init.models.operators import Call, aten, instances_in, map_instances
from impl.init.models.recording import operator_facts, whole
from impl.init.models.recording.graph import storage_of
from impl.init.models.recording.recorder import CPU, META, Recorder
from impl.init.models.torch_private import DispatchMode, inner_tensors, untraced, without_functions
from impl.rng.seeding import AnyGenerator


class RecordingMode(DispatchMode):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder

    @untraced
    def __torch_dispatch__(
        self,
        operator: Any,
        types: tuple[type, ...],
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        call, recorder = Call(operator, args, kwargs or {}), self._recorder
        if not call.traits.name:
            recorder.refuse(f"{operator}, an operator of higher order", "call it outside the block")
        if torch.is_inference_mode_enabled():  # Here composite operators arrive whole.
            with self:
                if (result := operator.decompose(*args, **call.kwargs)) is not NotImplemented:
                    return result
        if not (subclassed := [tensor for tensor in call.tensors() if not is_plain_tensor(tensor)]):
            return recorder.aside(_record, recorder, call)
        with without_functions():
            if call.draws() or any(storage_of(x) for tensor in call.tensors() for x in inner_tensors(tensor)):
                recorder.refuse_subclass(subclassed[0])
            return call.run()


def _record(recorder: Recorder, call: Call) -> Any:
    if call.operator is aten.lift_fresh.default:  # How `torch.tensor` and `from_numpy` show their data.
        return call.args[0] if call.args[0].is_meta else recorder.deferred(call.args[0], is_alias=True)
    _check_recordable(recorder, call)
    targets = operator_facts.targets_of(call)
    device = _device_of(call, targets, recorder.inherited_device)
    if device == META or operator_facts.touches_no_elements(call):
        return call.run()
    if not all(map(storage_of, targets)) or not all(map(_is_dense, call.tensors())):
        return _run_now(recorder, call, targets)

    inputs = {id(tensor): recorder.deferred(tensor) for tensor in operator_facts.inputs_of(call)}
    call = call.mapped(
        lambda x: x if storage_of(x) else inputs[id(x)] if id(x) in inputs else recorder.blank_like(x)
    )
    outputs = _likeness_of_outputs(recorder, call, device)
    if outputs is NotImplemented or not all(
        _is_dense(x) and x.is_meta for x in instances_in([outputs], Tensor)
    ):
        return _run_now(recorder, call, targets)
    _add(recorder, _on(device, call), targets, instances_in([outputs], Tensor), device)
    return outputs


def _check_recordable(recorder: Recorder, call: Call) -> None:
    if (
        call.traits.name == "set_"
        and storage_of(call.args[0])
        and any(x.device != META for x in call.args[1:2])
    ):
        recorder.refuse("set_ of real memory, as in torch.load or safetensors", "load before the block")
    if "c10d" in call.operator.namespace and any(map(storage_of, call.tensors())):
        recorder.refuse(
            f"the collective {call.operator}", "communicate before the block, or after initialize"
        )


def _device_of(call: Call, targets: list[Tensor], inherited: torch.device | None) -> torch.device:
    """Where the result would be if nothing were deferred. "meta" if it is none of the block's affair."""
    named = call.kwargs.get("device")
    if named == META:
        storages = filter(None, map(storage_of, call.tensors()))
        return inherited or next((storage.device for storage in storages), META)
    devices = [(storage_of(tensor) or tensor).device for tensor in targets or call.tensors()]
    if not (devices or "device" in call.traits.parameters):
        return META
    return named or next((device for device in devices if device != CPU), CPU)


def _on(device: torch.device, call: Call) -> Call:
    if "device" not in call.traits.parameters:
        return call
    return call.updated(device=device, **{name: False for name in call.kwargs if name == "pin_memory"})


def _is_dense(tensor: Tensor) -> bool:
    return tensor.layout is torch.strided and not tensor.is_quantized


def _likeness_of_outputs(recorder: Recorder, call: Call, device: torch.device) -> Any:
    """Meta tensors, or `NotImplemented` if what the operator returns depends on the values."""
    try:
        return _on(META, call).run()
    except Exception as error:
        if call.traits.reveals_values or call.operator.namespace != "aten":
            return NotImplemented
        if not isinstance(error, NotImplementedError):
            raise
    if call.traits.written:
        return NotImplemented
    trial = _on(device, call).mapped(recorder.stand_in)  # torch has no meta kernel for it.
    if call.draws():
        if (seedable := operator_facts.with_any_generator(trial, device)) is None:
            return NotImplemented
        trial = seedable.updated(generator=torch.Generator(device))
    outputs = trial.run()
    if not all(map(_is_dense, instances_in([outputs], Tensor))):
        return NotImplemented
    return map_instances(outputs, Tensor, lambda output: torch.empty_like(output, device=META))


def _add(
    recorder: Recorder, call: Call, targets: list[Tensor], outputs: list[Tensor], device: torch.device
) -> None:
    inputs = operator_facts.inputs_of(call)
    results = [None if storage_of(output) else recorder.blank(output, device) for output in outputs]
    if call.traits.allocates or not (targets or any(result is not None for result in results)):
        return
    if not targets and (write := operator_facts.as_a_write(call, outputs[0])):
        call, targets, results = write, outputs, []
    if inputs and not call.traits.elementwise and recorder.is_autocasting:
        recorder.refuse(f"{call.operator} under autocast", "cast its arguments by hand")
    has_a_float = any(tensor.is_floating_point() and tensor.ndim for tensor in call.tensors())
    replayed, generator = _as_a_draw(recorder, call, inputs, device) if call.draws() else (call, None)
    recorder.add(
        replayed,
        inputs,
        targets,
        results,
        overwrites=call.traits.overwrites,
        locality=operator_facts.locality_of(call),
        generator=generator,
        default_dtype=None if has_a_float else torch.get_default_dtype(),
    )


def _as_a_draw(
    recorder: Recorder, call: Call, inputs: list[Tensor], device: torch.device
) -> tuple[Call, AnyGenerator]:
    if (seedable := operator_facts.with_any_generator(call, device)) is None:
        recorder.refuse(f"{call.operator}, which takes no generator", "call it outside the block")
    if (own := call.named().get("generator")) is None:
        return seedable, recorder.by_name
    before = whole.copy_of(own)
    read = {id(tensor): recorder.elements(tensor, str(call.operator)) for tensor in inputs}
    call.mapped(lambda x: read[id(x)] if id(x) in read else recorder.stand_in(x)).run()  # To advance it.
    return seedable, before


def _run_now(recorder: Recorder, call: Call, targets: list[Tensor]) -> Any:
    """For an operator that writes a real tensor, or that meta tensors cannot run."""
    if any(map(storage_of, targets)):
        recorder.refuse(f"{call.operator} in place", "use its form that returns a new tensor")
    if call.draws() and call.named().get("generator") is None:
        recorder.refuse_real_draw(str(call.operator))
    if call.kwargs.get("device") == META:
        call = _on(recorder.inherited_device or CPU, call)
    outputs = call.mapped(lambda tensor: recorder.elements(tensor, str(call.operator))).run()
    return map_instances(
        outputs, Tensor, lambda x: x if any(x is t for t in targets) else recorder.deferred(x)
    )
