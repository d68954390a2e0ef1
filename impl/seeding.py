"""Which stream a call takes: from `seed=`, from `generator=`, or by default."""

import enum
import functools
import importlib.util
import itertools
import os
import secrets
import struct
import sys
import threading
from typing import Any, TypeAlias

from impl import arguments, backends, ordinary
from impl.generator import CALL_BITS, LARGEST_SEED, Generator, derived_key, hashed
from impl.interop import Array, import_torch, is_sharded, is_tensor, loader_worker
from impl.scope import current

_LEAST_INT64 = -(2**63)
_seed_tag_and_draw = struct.Struct("<Qcq").pack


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


Stream: TypeAlias = tuple[int, int]
"""The key and the stream's number."""


def take_stream(operator: Operator, seed: Any, generator: Any, target: Array) -> Stream:
    """The stream of a call that writes `target`. This advances generators, so validate all else first."""
    call = 0
    if current.scope is not None and seed is None and generator is None:
        generator = current.scope.generator_for(target)
    if seed is not None:
        if generator is not None:
            raise ValueError(f"give seed or generator, not both; got seed={seed!r}, generator={generator!r}")
        key = arguments.integer("seed", seed, 0, LARGEST_SEED)
    elif generator is None and type(target) in ordinary.TENSOR_TYPES and target.is_cpu:
        key = _torch_key(_scratch.owner, _scratch.draw(_LEAST_INT64, None).item())
    elif not is_tensor(target):
        key, call = _next_call(_default.current() if generator is None else generator)
    elif generator is None and backends.is_hollow(target):
        key = 0  # As with torch's own functions, a meta or fake tensor draws nothing.
    else:
        if target.is_cuda:
            _refuse_graph_capture()
        key, call = (_default_torch_key(target.device), 0) if generator is None else _next_call(generator)
        if is_sharded(target) and not isinstance(generator, Generator):
            from impl.sharding import key_of_first_rank

            key = key_of_first_rank(key, target)
    return key, operator << CALL_BITS | call


def manual_seed(seed: int) -> None:
    """Seed the default generator of arrays, and torch's generators if torch is installed."""
    seed = arguments.integer("seed", seed, 0, LARGEST_SEED)
    _default.reseed(seed)
    if importlib.util.find_spec("torch") is not None:
        import_torch().manual_seed(seed)


def _next_call(generator: Any) -> tuple[int, int]:
    if isinstance(generator, Generator):
        return generator.next_call()
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(generator, torch.Generator):
        raise TypeError(f"generator must be an impl.Generator or a torch.Generator; got {generator!r}")
    if generator.device.type == "cuda":
        drawn = generator.get_offset()  # Reading a drawn number back would synchronise.
        generator.set_offset(drawn + 4)
    else:
        cell = torch.empty((), dtype=torch.int64, device=generator.device)
        drawn = cell.random_(_LEAST_INT64, None, generator=generator).item()
    return _torch_key(generator, drawn), 0


def _default_torch_key(device: Any) -> int:
    per_device = getattr(getattr(import_torch(), device.type, None), "default_generators", None)
    owner = per_device[device.index] if per_device else _scratch.owner
    return _torch_key(owner, _scratch.draw(_LEAST_INT64, None).item())


def _torch_key(owner: Any, drawn: int) -> int:
    # The CPU generator ignores the high half of its seed, so the seed itself goes into the hash.
    return hashed(_seed_tag_and_draw(owner.initial_seed(), b"t", drawn))


def _refuse_graph_capture() -> None:
    if import_torch().cuda.is_current_stream_capturing():
        raise RuntimeError(
            "a captured CUDA graph would replay the same random numbers every time: "
            "fill the tensor before each replay, or pass seed= if the same numbers are meant"
        )


class _Scratch(threading.local):
    @functools.cached_property
    def owner(self) -> Any:
        return import_torch().default_generator

    @functools.cached_property
    def draw(self) -> Any:
        """Draws from it into one tensor. Making that each time would cost as much as a small fill."""
        torch = import_torch()
        with torch.inference_mode(False):
            return torch.empty((), dtype=torch.int64, device="cpu").random_


class _DefaultGenerator:
    """The generator of arrays, which no two processes share."""

    def __init__(self) -> None:
        self._forks = itertools.count()
        self.reseed(secrets.randbits(64))

    def reseed(self, seed: int) -> None:
        self._generator, self._worker = Generator(seed), loader_worker()
        self._forks = itertools.count()

    def current(self) -> Generator:
        worker = loader_worker()
        if worker is not self._worker:
            self.reseed(derived_key(worker.seed & LARGEST_SEED, b"w", b""))
        return self._generator

    def count_fork(self) -> None:
        self._fork = next(self._forks)

    def rekey_forked_child(self) -> None:
        state = self._generator.get_state()
        self.reseed(derived_key(state["key"], b"f", b"%d,%d" % (state["calls"], self._fork)))


_scratch = _Scratch()
_default = _DefaultGenerator()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_default.count_fork, after_in_child=_default.rekey_forked_child)
