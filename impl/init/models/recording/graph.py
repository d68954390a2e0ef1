"""The record: steps that write storages, and values that say what a tensor held at one moment.

Everything is by storage, so views and `.data` need no record of their own.
"""

from __future__ import annotations

import enum
import functools
import itertools
import weakref
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import torch
from torch import Tensor

from impl.arrays.kinds import is_plain_tensor
from impl.core.layout import reach
from impl.init.models.layouts import Layout
from impl.init.models.operators import Call, aten, instances_in
from impl.init.models.regions import Region
from impl.rng.generator import Generator


class Shared:
    """A copy of a model has the same record."""

    def __deepcopy__(self, memo: object) -> Self:
        return self


@dataclass(eq=False)
class Storage:
    device: torch.device
    """Where it would be, if it had memory."""
    nbytes: int
    owner: object = None
    """The block that may write it."""
    writer: Step | None = None
    array: weakref.ref[object] | None = None
    """The copy that `.numpy()` gave, which would miss any further write."""


@dataclass(eq=False)
class Value(Shared):
    storage: Storage
    layout: Layout
    writer: Step | None
    """The last step before that moment that wrote any part of the storage."""
    is_conjugate: bool = False
    is_negative: bool = False

    @functools.cached_property
    def region(self) -> Region:
        return Region.of(self.layout)


class Locality(enum.Enum):
    """What one element of a step's result depends on."""

    POSITION = enum.auto()
    SAME_ELEMENT = enum.auto()
    ANYTHING = enum.auto()


_numbers = itertools.count()


@dataclass(eq=False, repr=False)
class Step:
    call: Call
    """With values in place of tensors."""
    reads: list[Value] = field(default_factory=list)
    targets: list[Value] = field(default_factory=list)
    """The arguments that it writes, as they were before."""
    results: list[Value | None] = field(default_factory=list)
    """For each tensor that it returns, a value if that is new."""
    overwrites: bool = False
    locality: Locality = Locality.ANYTHING
    draw: int | None = None
    """If its stream comes from a name: how many such steps its block had before it."""
    generator: Generator | torch.Generator | None = None
    """If it brought its own: a copy from before the call."""
    default_dtype: torch.dtype | None = None
    number: int = field(default_factory=_numbers.__next__)

    def __post_init__(self) -> None:
        self.new = [value for value in self.results if value is not None]
        self.writes = self.targets + self.new
        for value in self.writes:
            value.storage.writer = self

    def arguments(self) -> list[Value]:
        return instances_in([*self.call.args, *self.call.kwargs.values()], Value)


_storages: weakref.WeakKeyDictionary[torch.UntypedStorage, Storage] = weakref.WeakKeyDictionary()


def storage_of(tensor: object) -> Storage | None:
    """None unless it is a deferred tensor."""
    if not isinstance(tensor, Tensor) or not is_plain_tensor(tensor) or torch.nn.parameter.is_lazy(tensor):
        return None
    return _storages.get(tensor.untyped_storage()) if tensor.layout is torch.strided else None


def register(meta_tensor: Tensor, storage: Storage) -> None:
    _storages[meta_tensor.untyped_storage()] = storage


def value_of(tensor: Tensor) -> Value:
    storage = _storages[tensor.untyped_storage()]
    storage.nbytes = max(storage.nbytes, tensor.untyped_storage().nbytes())  # It may have been resized.
    return Value(storage, Layout.of(tensor), storage.writer, tensor.is_conj(), tensor.is_neg())


def as_a_copy_of(tensor: Tensor, result: object) -> object:
    """An array stands for memory that it does not share, so neither it nor the tensor may be written."""
    if isinstance(result, np.ndarray) and (storage := storage_of(tensor)):
        result.flags.writeable = False
        storage.array = weakref.ref(result)
    return result


def copy_step(target: Value, source: Value) -> Step:
    call = Call(aten.copy_.default, (target, source), {})
    return Step(call, [source], [target], overwrites=True, locality=Locality.SAME_ELEMENT)


def converted(value: Value, layout: Layout) -> Value:
    """A copy in another dtype or layout, in a storage of its own."""
    elements = layout.numel() and layout.offset + reach(layout.shape, layout.strides)[1] + 1
    storage = Storage(value.storage.device, elements * layout.dtype.itemsize)
    return Value(storage, layout, copy_step(Value(storage, layout, None), value))


def last_uses(steps: Iterable[Step]) -> dict[Step, list[Storage]]:
    """The storages that are no longer needed after each step."""
    last = {value.storage: step for step in steps for value in step.arguments() + step.new}
    finished: dict[Step, list[Storage]] = {}
    for storage, step in last.items():
        finished.setdefault(step, []).append(storage)
    return finished
