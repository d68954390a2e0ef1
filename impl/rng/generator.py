"""A key and a count of calls."""

from __future__ import annotations

import copy
import hashlib
import struct
import threading
from collections.abc import Mapping
from types import ModuleType

from impl.core import arguments
from impl.core.forks import hold_across_fork
from impl.core.torch_import import loader_worker, once_torch_is_imported

LARGEST_SEED = 2**64 - 1
CALL_BITS = 56
_STATE_VERSION = 1
_BLANK_HASHER, _WORD = hashlib.blake2b(digest_size=8), struct.Struct("<Q")

_lock = threading.RLock()  # One for all generators.
hold_across_fork(_lock)


def derived_key(key: int, tag: bytes, label: bytes) -> int:
    return hashed(_WORD.pack(key) + tag + label)


def hashed(message: bytes) -> int:
    hasher = _BLANK_HASHER.copy()
    hasher.update(message)
    return _WORD.unpack(hasher.digest())[0]


class Generator:
    """A sequence of independent streams: each valid call that is given it takes the next one.

    It is thread-safe and picklable, and `torch.load(weights_only=True)` accepts it and its state.

    Args:
        seed: An integer below 2**64. The first call gives what `seed=seed` gives.

    >>> generator = impl.Generator(0)
    >>> first, second = (impl.uniform(4, generator=generator).tolist() for _ in range(2))
    >>> first == impl.uniform(4, seed=0).tolist(), first == second
    (True, False)
    """

    __module__ = "impl"  # Checkpoints name the class, so it has a name that no refactoring moves.

    def __init__(self, seed: int) -> None:
        self._key = arguments.integer("seed", seed, 0, LARGEST_SEED)
        self._calls = 0
        self._worker = loader_worker()

    def child(self, name: str | int) -> Generator:
        """An independent generator that depends on this one's seed and `name`, not on its calls.

        Args:
            name: A string or an integer, such as a parameter's name or a rank.

        >>> impl.Generator(0).child("a").get_state() == impl.Generator(0).child("a").get_state()
        True
        """
        if isinstance(name, str):
            return Generator(derived_key(self._key, b"s", name.encode("utf-8", "surrogatepass")))
        try:
            index = arguments.integer("name", name)
        except TypeError:
            raise TypeError(f"name must be a string or an integer; got {name!r}") from None
        return Generator(derived_key(self._key, b"i", b"%d" % index))

    def get_state(self) -> dict[str, int]:
        """Three integers, from which `set_state` resumes in any later version.

        >>> impl.Generator(7).get_state()
        {'version': 1, 'key': 7, 'calls': 0}
        """
        with _lock:
            return {"version": _STATE_VERSION, "key": self._key, "calls": self._calls}

    def set_state(self, state: Mapping[str, int]) -> None:
        """Go on from where another generator stood.

        Args:
            state: What its `get_state` gave.

        >>> generator = impl.Generator(0)
        >>> generator.set_state({"version": 1, "key": 7, "calls": 2})
        >>> generator
        <impl.Generator seed=7 calls=2>
        """
        if not isinstance(state, Mapping):
            raise TypeError(f"state must be the dict that get_state() returned; got {state!r}")
        if state.get("version") != _STATE_VERSION:
            raise ValueError(f"state must have version {_STATE_VERSION}; got {state!r}")
        key = arguments.integer("state['key']", state.get("key"), 0, LARGEST_SEED)
        calls = arguments.integer("state['calls']", state.get("calls"), 0, 2**CALL_BITS)
        with _lock:
            self._key, self._calls = key, calls

    def state_dict(self) -> Generator:
        """A copy, for `load_state_dict`. With these two, `torch.distributed.checkpoint` resumes in place.

        It is no dict, which that would spread over several keys, and then not find a generator that was
        stored whole. `get_state` gives plain integers.

        >>> impl.Generator(7).state_dict()
        <impl.Generator seed=7 calls=0>
        """
        return copy.copy(self)

    def load_state_dict(self, state_dict: Mapping[str, int] | Generator) -> None:
        """Go on from where another generator stood.

        Args:
            state_dict: What its `state_dict` or its `get_state` gave.

        >>> generator = impl.Generator(0)
        >>> generator.load_state_dict(impl.Generator(7).state_dict())
        >>> generator
        <impl.Generator seed=7 calls=0>
        """
        self.set_state(state_dict.get_state() if isinstance(state_dict, Generator) else state_dict)

    def next_call(self) -> tuple[int, int]:
        """Take the key and the number of the next call, as a sampler does.

        >>> impl.Generator(7).next_call()
        (7, 0)
        """
        worker = loader_worker()
        if worker is not None and worker is not self._worker:
            raise ValueError(
                f"generator={self!r} was made outside this DataLoader worker, so every worker would repeat "
                "its numbers; draw from generator.child(torch.utils.data.get_worker_info().seed), "
                "made once in the worker"
            )
        with _lock:
            if self._calls >> CALL_BITS:
                raise ValueError(f"generator={self!r} has used all its 2**{CALL_BITS} calls")
            self._calls += 1
            return self._key, self._calls - 1

    def __getstate__(self) -> dict[str, int]:
        return self.get_state()

    def __setstate__(self, state: Mapping[str, int]) -> None:
        self.set_state(state)
        self._worker = loader_worker()

    def __repr__(self) -> str:
        return f"<impl.Generator seed={self._key} calls={self._calls}>"


def _allow_in_checkpoints(torch: ModuleType) -> None:
    torch.serialization.add_safe_globals([Generator])


once_torch_is_imported(_allow_in_checkpoints)
