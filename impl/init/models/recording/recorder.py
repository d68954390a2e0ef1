"""The state of one block: it writes down calls, and gives the values that are known already."""

from __future__ import annotations

import pickle
import random
import threading
from collections.abc import Callable, Sequence
from typing import NoReturn, ParamSpec, TypeVar

import numpy as np
import torch
from torch import Tensor

from impl.arrays.kinds import is_plain_tensor
from impl.init.models.errors import InitializationError
from impl.init.models.operators import Call
from impl.init.models.recording import graph, whole
from impl.init.models.recording.constants import Constant
from impl.init.models.recording.graph import Locality, Step, Storage, Value, storage_of
from impl.init.models.recording.live import plan_of
from impl.init.models.recording.streams import Streams
from impl.init.models.torch_private import without_dispatch, without_functions
from impl.rng.generator import Generator
from impl.rng.seeding import AnyGenerator

P = ParamSpec("P")
R = TypeVar("R")

META, CPU = torch.device("meta"), torch.device("cpu")


class _Running(threading.local):
    recorder: Recorder | None = None


running = _Running()


class Recorder:
    def __init__(self) -> None:
        self.by_name = Generator(0)
        """Stands for the stream that a name will give."""
        self.inherited_device: torch.device | None = None
        """What "meta" means for now: torch's C++ takes it from a deferred argument."""
        self.is_autocasting = False
        """Autocast passes over meta tensors, and is switched off by the time that a dispatch mode runs."""
        self.modules: dict[int, torch.nn.Module] = {}
        """Those that the block has worked on, the latest last."""
        self.foreign_modules: dict[int, torch.nn.Module] = {}
        """Those that it has had other threads work on."""
        self.parameters: list[Tensor] = []
        """Those that it has made. No mode sees them come."""
        self.refusal: InitializationError | None = None
        self.is_aside = self.was_reseeded = False
        self.is_open = True
        self._borrowed: dict[Storage, tuple[Constant, Value]] = {}
        """The deferred tensors that stand for an array's own memory, as from `torch.from_numpy`."""
        self._token, self._draws = object(), 0
        self._numpy_state, self._torch_seed = _numpy_state(), torch.initial_seed()
        self._python_state = random.getstate()

    def refuse(self, cause: str, remedy: str) -> NoReturn:
        """The block ends with this error even if the constructor catches it."""
        self.refusal = InitializationError(f"impl.init.deferred cannot record {cause}: {remedy}")
        raise self.refusal

    def refuse_real_draw(self, operator: str) -> NoReturn:
        self.refuse(
            f"{operator} drawing into real memory, such as an array or a tensor from before the block",
            "draw into a new tensor, or give that draw a seed or generator of its own",
        )

    def refuse_subclass(self, tensor: Tensor) -> NoReturn:
        self.refuse(f"work on a {type(tensor).__name__}", "quantize or shard the model after the block")

    def aside(self, action: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run it unrecorded, on tensors as they really are. The methods below must be called so."""
        was_aside = self.is_aside
        try:
            self.is_aside = True
            with without_functions(), without_dispatch():
                return action(*args, **kwargs)
        finally:
            self.is_aside = was_aside

    def add(
        self,
        call: Call,
        inputs: Sequence[Tensor] = (),
        targets: Sequence[Tensor] = (),
        results: Sequence[Tensor | None] = (),
        *,
        overwrites: bool = True,
        locality: Locality = Locality.ANYTHING,
        generator: AnyGenerator | None = None,
        default_dtype: torch.dtype | None = None,
    ) -> None:
        """Write down a call on deferred tensors, as a `Step`."""
        if _numpy_state() != self._numpy_state:
            self.refuse(
                "a draw from numpy.random, which the seed does not control",
                "draw with torch or impl, or from a seeded numpy.random.default_rng",
            )
        if random.getstate() != self._python_state:
            self.refuse(
                "a draw from Python's random module, which the seed does not control",
                "draw with torch or impl, or from a seeded random.Random",
            )
        values = {id(tensor): graph.value_of(tensor) for tensor in call.tensors()}
        if not all(self.owns(values[id(target)].storage) for target in targets):
            self.refuse("a write to a tensor of an earlier block", "do it in the block that made the tensor")
        if any((array := values[id(x)].storage.array) and array() is not None for x in targets):
            self.refuse(
                "a write to a tensor whose .numpy() is still in use", "take the array after the write"
            )
        is_named = generator is self.by_name
        Step(
            call.mapped(lambda tensor: values[id(tensor)]),
            reads=[values[id(tensor)] for tensor in inputs],
            targets=[values[id(tensor)] for tensor in targets],
            results=[None if result is None else graph.value_of(result) for result in results],
            overwrites=overwrites,
            locality=locality,
            draw=self._next_draw() if is_named else None,
            generator=None if is_named else generator,
            default_dtype=default_dtype,
        )
        for storage in self._borrowed.keys() & {values[id(target)].storage for target in targets}:
            self._write_through(storage)

    def run_import(self, load: Callable[[], R]) -> R:
        """Some packages draw from `random` as they load, which is none of the constructor's doing."""
        had_drawn = random.getstate() != self._python_state
        try:
            return load()
        finally:
            if not had_drawn:
                self._python_state = random.getstate()

    def owns(self, storage: Storage) -> bool:
        return storage.owner is self._token

    def _next_draw(self) -> int:
        if self.was_reseeded or torch.initial_seed() != self._torch_seed:
            self.refuse(
                "a draw after torch.manual_seed or set_rng_state, since streams come from names",
                "seed before the block, or pass generator=torch.Generator().manual_seed(...) to that draw",
            )
        self._draws += 1
        return self._draws - 1

    def blank(self, meta_tensor: Tensor, device: torch.device) -> Tensor:
        """Make it a deferred tensor, which nothing has written."""
        graph.register(meta_tensor, Storage(device, meta_tensor.untyped_storage().nbytes(), self._token))
        return meta_tensor

    def blank_like(self, tensor: Tensor) -> Tensor:
        return self.blank(torch.empty_like(tensor, device=META), CPU if tensor.is_meta else tensor.device)

    def deferred(self, tensor: Tensor, is_alias: bool = False) -> Tensor:
        """The tensor if it is deferred or cannot be, or else a deferred copy, which may take its place."""
        if storage_of(tensor) or tensor.layout is not torch.strided or tensor.is_quantized:
            return tensor
        if not is_plain_tensor(tensor):
            self.refuse_subclass(tensor)
        if tensor.is_meta:
            self.refuse(
                f"a read of a meta tensor of shape {tuple(tensor.shape)} that has no record",
                "make it inside the block, with torch.tensor or a factory, and not on the meta device",
            )
        copy = self.blank_like(tensor)
        self.add(Call(constant := Constant(tensor), (), {}), results=[copy])
        if is_alias and tensor.is_cpu and not tensor.untyped_storage().resizable():
            value = graph.value_of(copy)
            self._borrowed[value.storage] = constant, value
        return copy

    def _write_through(self, storage: Storage) -> None:
        """The array gets the write at once, and later steps start from what it then holds."""
        before, first = self._borrowed[storage]
        value, memory = Value(storage, first.layout, storage.writer), before()
        plan = plan_of(value)
        if plan.draws():
            self.refuse("random values going into an array's memory", "make the tensor with torch.tensor")
        for constant in plan.constants():
            constant.check("a write to an array's memory")
        before.keep_a_copy()
        memory.copy_(whole.make(value, Streams(Generator(0), [])))
        Step(Call(after := Constant(memory), (), {}), results=[value], overwrites=True)
        self._borrowed[storage] = after, value

    def elements(self, tensor: Tensor, use: str) -> Tensor:
        """A real tensor with its values, which must depend on no deferred draw."""
        if not tensor.is_meta:
            return tensor
        plan = plan_of(graph.value_of(self.deferred(tensor)))
        if plan.draws():
            self.refuse(
                f"{use} of random values, which are not drawn until initialize",
                "compute with tensor operators, do it after initialize, or give that draw a seed or "
                "generator of its own",
            )
        if not plan.is_complete:
            self.refuse(f"{use} of memory that nothing has written", "start from torch.zeros")
        for constant in plan.constants():
            constant.check(f"the argument of {use}")
        return self.stand_in(tensor)

    def stand_in(self, tensor: Tensor) -> Tensor:
        """A real tensor with values that it might get."""
        return whole.make(graph.value_of(tensor), Streams(Generator(0), [])) if storage_of(tensor) else tensor


def _numpy_state() -> bytes:
    return pickle.dumps(np.random.get_state(legacy=False))
