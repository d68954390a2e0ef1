"""Keys from torch's generators.

Activation checkpointing draws again during backward. The gradient is right only if that repeats a key of
the forward pass, so recent keys are remembered.
"""

import collections
import itertools
import struct
import threading
from typing import Any

from impl.core import checkpointing
from impl.core.torch_compat import in_dispatch_mode
from impl.core.torch_import import import_torch
from impl.core.types import TorchDevice, TorchGenerator
from impl.rng.generator import hashed

_LEAST_INT64 = -(2**63)
_REMEMBERED = 1 << 16
_seed_tag_and_draw = struct.Struct("<Qcq").pack


def default_key(device: TorchDevice | None) -> int:
    """A draw from the CPU's generator, which needs no device, with the seed of the device's own."""
    torch = import_torch()
    owner = torch.default_generator
    if device is not None:
        per_device = getattr(getattr(torch, device.type, None), "default_generators", None)
        owner = per_device[device.index] if per_device else owner
    key = _key(owner.initial_seed(), _draw(None))
    if checkpointing.recomputation() is None:
        _default_keys.appendleft(key)
    elif key not in _default_keys:
        raise RuntimeError(
            "activation checkpointing is drawing other numbers than its forward pass did, so the gradients "
            "would be wrong: keep preserve_rng_state=True, let a selective policy save all random operators "
            "or none, and keep the whole step outside impl.init.override; or pass seed="
        )
    return key


def key_from(generator: TorchGenerator) -> int:
    if generator.device.type == "cuda":
        drawn = generator.get_offset()  # Reading a drawn number back would synchronise.
        generator.set_offset(drawn + 4)
    else:
        drawn = _draw(generator)
    seed = generator.initial_seed()
    key = _key(seed, drawn)
    if checkpointing.recomputation() is None:
        _history.add(seed, key)
    elif not _history.holds(seed, key):
        raise RuntimeError(
            "activation checkpointing does not rewind a torch.Generator, so it would draw other numbers than "
            "its forward pass did, and the gradients would be wrong: leave generator= out, pass seed=, or "
            "seed the generator inside the checkpointed function"
        )
    return key


def _key(seed: int, drawn: int) -> int:
    # The CPU generator ignores the high half of its seed, so the seed itself goes into the hash.
    return hashed(_seed_tag_and_draw(seed, b"t", drawn))


def _draw(generator: TorchGenerator | None) -> int:
    """64 bits from a generator, or from the CPU's default one."""
    if generator is None and not in_dispatch_mode():
        return (_scratch.draw or _new_scratch())(_LEAST_INT64, None).item()
    torch = import_torch()
    like = torch.empty((), dtype=torch.int64, device="cpu" if generator is None else generator.device)
    # Selective checkpointing, which is a dispatch mode, can save only what is never changed afterwards.
    draw = getattr(torch.ops.aten.random, "from") if in_dispatch_mode() else torch.Tensor.random_
    return draw(like, _LEAST_INT64, None, generator=generator).item()


class _Scratch(threading.local):
    draw: Any = None
    """`random_` of one tensor. Making that each time would cost as much as a small fill."""


def _new_scratch() -> Any:
    torch = import_torch()
    with torch.inference_mode(False):
        _scratch.draw = torch.empty((), dtype=torch.int64, device="cpu").random_
    return _scratch.draw


class _History:
    """The keys that each seed has given since it was last rewound. Older ones may be of an earlier run."""

    def __init__(self) -> None:
        self._clock = itertools.count()
        self._times: collections.OrderedDict[tuple[int, int | None], int] = collections.OrderedDict()
        """When each key was drawn, and under None, when its seed was rewound."""

    def holds(self, seed: int, key: int) -> bool:
        return self._times.get((seed, key), -1) >= self._times.get((seed, None), 0)

    def add(self, seed: int, key: int) -> None:
        for event in (None, key) if self.holds(seed, key) else (key,):
            self._times.pop((seed, event), None)
            self._times[seed, event] = next(self._clock)
            if len(self._times) > _REMEMBERED:
                self._times.popitem(last=False)


_scratch, _history = _Scratch(), _History()
_default_keys: collections.deque[int] = collections.deque(maxlen=_REMEMBERED)
