"""A random parameter must come out finite."""

from collections.abc import Iterable

import torch

from impl.init.models.errors import InitializationError, listed
from impl.init.models.memory import held_by
from impl.init.models.tree import Slot


def check_finite(random_slots: Iterable[Slot]) -> None:
    if names := [slot.name for slot in random_slots if not _is_finite(slot.tensor)]:
        raise InitializationError(
            f"the model's own formula gave infinite or NaN values to {listed(names)}. If it does so only in "
            "16 bits, build the model in float32 and cast it with .to(dtype), inside impl.init.deferred(). "
            "If they are meant, as in a mask, set them after initialize"
        )


def _is_finite(tensor: torch.Tensor) -> bool:
    local = held_by(tensor).detach()
    if not (isinstance(tensor, torch.nn.Parameter) and local.numel()):
        return True
    if not local.is_floating_point() or local.itemsize == 1:
        return bool((local if local.is_complex() else local.float()).isfinite().all())
    # A sum is one quick pass with no temporary, but may itself overflow.
    return bool(local.sum().isfinite()) or all(end.isfinite() for end in local.aminmax())
