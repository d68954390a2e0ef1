"""Making all of a value, as the constructor would have."""

import copy
import functools
from collections.abc import Callable

import torch
from torch import Tensor

from impl.arrays.allocation import empty_tensor
from impl.init.models.block import Block
from impl.init.models.operators import instances_in
from impl.init.models.recording.graph import Step, Storage, Value, last_uses
from impl.init.models.recording.live import plan_of
from impl.init.models.recording.streams import Streams
from impl.init.models.torch_private import set_conjugate, set_negative, without_autocast
from impl.rng.generator import Generator


def make(value: Value, streams: Streams) -> Tensor:
    memory: dict[Storage, torch.UntypedStorage] = {}
    tensor_of = functools.partial(_tensor_in, memory)
    steps = plan_of(value).steps
    finished = last_uses(steps)
    for step in steps:
        unneeded = [storage for storage in finished.get(step, ()) if storage is not value.storage]
        run(step, tensor_of, streams, unneeded)
        for storage in unneeded:
            memory.pop(storage, None)
    return tensor_of(value)


def run(step: Step, tensor_of: Callable[[Value], Tensor], streams: Streams, unneeded: list[Storage]) -> None:
    """`tensor_of` gives the memory that stands for each of its arguments and results."""
    call = step.call.mapped(tensor_of, Value)
    if step.draw is not None:
        call = call.updated(generator=streams.generator_for(step))
    elif step.generator is not None:
        call = call.updated(generator=copy_of(step.generator))
    with without_autocast():
        if step.default_dtype in (None, default := torch.get_default_dtype()):
            outputs = call.run()
        else:
            with Block(lambda undo: undo.add(torch.set_default_dtype, default)):
                torch.set_default_dtype(step.default_dtype)
                outputs = call.run()
    for result, output in zip(step.results, instances_in([outputs], Tensor), strict=False):
        if result is not None and result.storage not in unneeded:
            tensor_of(result).copy_(output)


def copy_of(generator: Generator | torch.Generator) -> Generator | torch.Generator:
    return generator.clone_state() if isinstance(generator, torch.Generator) else copy.copy(generator)


def _tensor_in(memory: dict[Storage, torch.UntypedStorage], value: Value) -> Tensor:
    storage = value.storage
    if storage not in memory:
        memory[storage] = empty_tensor((storage.nbytes,), "uint8", storage.device).untyped_storage()
    tensor = value.layout.over(memory[storage])
    set_conjugate(tensor, value.is_conjugate)
    set_negative(tensor, value.is_negative)
    return tensor
