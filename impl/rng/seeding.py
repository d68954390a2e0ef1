"""Which stream a call takes: from `seed=`, from `generator=`, or by default."""

from __future__ import annotations

import enum
import itertools
import secrets
from typing import TypeAlias

import numpy as np

from impl.arrays.kinds import SHARDED, is_meta_or_fake, kind_of
from impl.arrays.sharding import key_of_first_rank
from impl.core import arguments, checkpointing
from impl.core.first_use import first_use
from impl.core.forks import on_fork
from impl.core.torch_import import has_torch, import_torch, loaded, loader_worker
from impl.core.types import Array, Stream, Tensor, TorchGenerator
from impl.rng import torch_keys
from impl.rng.generator import CALL_BITS, LARGEST_SEED, Generator, derived_key
from impl.rng.scope import current

AnyGenerator: TypeAlias = Generator | TorchGenerator


class Operator(enum.IntEnum):
    """The top byte of the stream number. A seed keeps its bits, so these never change."""

    UNIFORM = 0
    NORMAL = 1
    TRUNCATED_NORMAL = 2
    BERNOULLI = 3
    STOCHASTIC_ROUNDING = 4
    RANDINT = 5
    PERMUTATION = 6
    RANDOM_CROP = 7
    MULTINOMIAL = 8
    GAMMA = 9
    ORTHOGONAL = 10
    SPARSE = 11


def take_stream(
    operator: Operator, seed: int | None, generator: AnyGenerator | None, target: Array | None
) -> Stream:
    """The stream of a call that writes `target`. This advances generators, so validate all else first."""
    if seed is not None:
        if generator is not None:
            raise ValueError(f"give seed or generator, not both; got seed={seed!r}, generator={generator!r}")
        key, call = arguments.integer("seed", seed, 0, LARGEST_SEED), 0
    else:
        if generator is None and current.scope is not None and target is not None:
            generator = current.scope.generator_for(target)
        if target is None or isinstance(target, np.ndarray):
            key, call = _next_call(_default.current() if generator is None else generator)
        else:
            key, call = _next_call_for_tensor(generator, target)
    stream = key, operator << CALL_BITS | call
    for checkpoint in checkpointing.enclosing():
        _check_repeats(stream, checkpoint)
    return stream


def manual_seed(seed: int) -> None:
    """Seed the default generator of arrays, and torch's generators if torch is installed.

    Args:
        seed: An integer below 2**64.

    >>> impl.manual_seed(0)
    >>> impl.uniform(4).tolist() == impl.uniform(4, seed=0).tolist()
    True
    """
    seed = arguments.integer("seed", seed, 0, LARGEST_SEED)
    _default.reseed(seed)
    if has_torch():
        first_use(import_torch().manual_seed)(seed)  # It imports more of torch.


def _next_call_for_tensor(generator: AnyGenerator | None, tensor: Tensor) -> tuple[int, int]:
    kind, is_cpu = kind_of(tensor.__class__), tensor.is_cpu
    if generator is None and not (is_cpu and kind == "tensor") and is_meta_or_fake(tensor):
        return 0, 0  # As with torch's own functions, it draws nothing.
    if not is_cpu and tensor.is_cuda:
        _refuse_graph_capture()
    if generator is None:
        key, call = torch_keys.default_key(None if is_cpu else tensor.device), 0
    else:
        key, call = _next_call(generator)
    if kind in SHARDED and not isinstance(generator, Generator):
        key = key_of_first_rank(key, tensor)  # type: ignore[arg-type]
    return key, call


def _next_call(generator: AnyGenerator) -> tuple[int, int]:
    if isinstance(generator, Generator):
        return generator.next_call()
    if not isinstance(generator, loaded("torch", "Generator") or ()):
        raise TypeError(f"generator must be an impl.Generator or a torch.Generator; got {generator!r}")
    return torch_keys.key_from(generator), 0


def _check_repeats(stream: Stream, checkpoint: checkpointing.Checkpoint) -> None:
    """A checkpoint's gradients are right only if it recomputes with the streams of its forward pass."""
    taken = vars(checkpoint.state).setdefault("impl_streams", set())
    if not checkpoint.is_recomputing:
        taken.add(stream)
    elif stream not in taken:
        raise RuntimeError(
            "activation checkpointing is drawing other numbers than its forward pass did, so the gradients "
            "would be wrong. It rewinds only the default seeding of tensors, outside impl.init.override and "
            "with preserve_rng_state=True: use that, pass a fixed seed=, or make the generator inside the "
            "checkpointed function, as with generator.child(step)"
        )


def _refuse_graph_capture() -> None:
    if import_torch().cuda.is_current_stream_capturing():
        raise RuntimeError(
            "a captured CUDA graph would replay the same random numbers every time: "
            "fill the tensor before each replay, or pass seed= if the same numbers are meant"
        )


class _DefaultGenerator:
    """The generator of arrays, which no two processes share."""

    def __init__(self) -> None:
        self.reseed(secrets.randbits(64))

    def reseed(self, seed: int) -> None:
        self._generator, self._worker = Generator(seed), loader_worker()
        self._forks = itertools.count()

    def current(self) -> Generator:
        worker = loader_worker()
        if worker is not None and worker is not self._worker:
            self.reseed(derived_key(worker.seed & LARGEST_SEED, b"w", b""))
        return self._generator

    def count_fork(self) -> None:
        self._fork = next(self._forks)

    def rekey_forked_child(self) -> None:
        state = self._generator.get_state()
        self.reseed(derived_key(state["key"], b"f", b"%d,%d" % (state["calls"], self._fork)))


_default = _DefaultGenerator()
on_fork(before=_default.count_fork, after_in_child=_default.rekey_forked_child)
