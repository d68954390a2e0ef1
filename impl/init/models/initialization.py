"""`initialize`: check, allocate, and then replay the record or run each module's initializer."""

from collections.abc import Callable

import torch
from torch import nn

from impl.arrays import sharding
from impl.arrays.allocation import checked_device
from impl.arrays.kinds import is_dtensor
from impl.core import arguments
from impl.core.torch_import import loaded
from impl.core.types import DeviceLike
from impl.init.models import memory
from impl.init.models.block import Block
from impl.init.models.by_name.visit import Visit
from impl.init.models.errors import InitializationError
from impl.init.models.finite import check_finite
from impl.init.models.recording import recorder, replay
from impl.init.models.selection import Patterns, kept_names
from impl.init.models.tree import Node, Slot, tree_of
from impl.rng.generator import CALL_BITS, LARGEST_SEED, Generator
from impl.rng.seeding import AnyGenerator, Operator, take_stream


def run(
    model: nn.Module,
    seed: int | None,
    fn: Callable[[nn.Module], object] | None,
    generator: AnyGenerator | None,
    device: DeviceLike | None,
    keep: Patterns,
    only: Patterns | None,
) -> None:
    _check_arguments(model, seed, fn, generator)
    place = None if device is None else _real_device(device)
    root = tree_of(model)
    _reshard(model)
    kept = kept_names(root, keep, only)
    slots = [slot for slot in root.slots() if slot.name not in kept]
    _check_shapes(slots)
    is_recorded = replay.applies(root, slots, kept, is_exclusive=only is not None)
    if is_recorded and fn is None:
        job: replay.Replay | Visit = replay.Replay(root, kept, place)
    else:
        job = Visit(root, kept, place, fn)

    had_grad = torch.is_grad_enabled()
    with Block(lambda undo: undo.add(torch.set_grad_enabled, had_grad)):
        torch.set_grad_enabled(False)
        with (allocation := Block(lambda undo: memory.allocate(job.unallocated, job.device, undo))):
            job.check()
            check_finite(job.write(_root_generator(root, seed, generator)))
            allocation.commit()
        if is_recorded:
            replay.settle(root, kept)


def _check_arguments(model: object, seed: int | None, fn: object, generator: object) -> None:
    if not isinstance(model, nn.Module):
        raise TypeError(f"model must be a torch.nn.Module; got {type(model).__name__}")
    if fn is not None and not callable(fn):
        raise TypeError(f"fn must be a function of one module; got {fn!r}")
    if generator is not None and not isinstance(generator, Generator | torch.Generator):
        raise TypeError(f"generator must be an impl.Generator or a torch.Generator; got {generator!r}")
    if seed is not None:
        arguments.integer("seed", seed, 0, LARGEST_SEED)
        if generator is not None:
            raise ValueError(f"give seed or generator, not both; got seed={seed!r}, generator={generator!r}")
    if recorder.running.recorder is not None:
        raise InitializationError(
            "initialize cannot run inside impl.init.deferred(): call it after the block"
        )


def _real_device(device: DeviceLike) -> torch.device:
    if (checked := checked_device(device)).type == "meta":
        raise ValueError(f"device must have memory; got {device!r}")
    return checked


def _reshard(model: nn.Module) -> None:
    """After a forward pass, FSDP may show gathered copies, and a fill of those would be lost."""
    if sharded := loaded("torch.distributed.fsdp", "FSDPModule"):
        for module in model.modules():
            if isinstance(module, sharded):
                module.reshard()


def _check_shapes(slots: list[Slot]) -> None:
    for slot in slots:
        if nn.parameter.is_lazy(slot.tensor):
            raise InitializationError(f"{slot.name} is lazy and has no shape yet: run a forward pass first")
        if is_dtensor(slot.tensor):
            try:
                sharding.local_box(slot.tensor)
            except ValueError as error:
                raise InitializationError(f"cannot fill {slot.name}: {error}") from None


def _root_generator(root: Node, seed: int | None, generator: AnyGenerator | None) -> Generator:
    """As for a sampler, the first call of `Generator(seed)` gives what `seed` gives."""
    if seed is not None:
        return Generator(seed)
    tensors = [slot.tensor for slot in root.slots() if not slot.tensor.is_meta]
    first = next(filter(is_dtensor, tensors), tensors[0] if tensors else None)
    key, stream = take_stream(Operator.UNIFORM, None, generator, first)
    call = stream % 2**CALL_BITS
    return Generator(key) if isinstance(generator, Generator) and not call else Generator(key).child(call)
