"""Keys from torch's generators."""

import struct
import threading
from typing import Any

from impl.core.torch_compat import in_dispatch_mode
from impl.core.torch_import import import_torch
from impl.core.types import TorchDevice, TorchGenerator
from impl.rng.generator import hashed

_LEAST_INT64 = -(2**63)
_seed_tag_and_draw = struct.Struct("<Qcq").pack


def default_key(device: TorchDevice | None) -> int:
    """A draw from the CPU's generator, which needs no device, with the seed of the device's own."""
    torch = import_torch()
    owner = torch.default_generator
    if device is not None:
        per_device = getattr(getattr(torch, device.type, None), "default_generators", None)
        owner = per_device[device.index] if per_device else owner
    return _key(owner.initial_seed(), _draw(None))


def key_from(generator: TorchGenerator) -> int:
    if generator.device.type == "cuda":
        drawn = generator.get_offset()  # Reading a drawn number back would synchronise.
        generator.set_offset(drawn + 4)
    else:
        drawn = _draw(generator)
    return _key(generator.initial_seed(), drawn)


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


_scratch = _Scratch()
