"""Which activation checkpoints a call runs under. Each runs its function once more, during backward.

torch has no way to ask, so this reads the stack, once a quick test has shown that there may be one.
"""

import inspect
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType
from typing import NamedTuple

from impl.core import torch_compat
from impl.core.torch_import import loaded

_TORCHS_MODULE = "torch.utils.checkpoint"
_STARTS_A_BACKWARD = ("torch.autograd", "torch._tensor")


class Checkpoint(NamedTuple):
    state: object
    """The one object that torch keeps for it from forward to backward."""
    is_recomputing: bool


def enclosing() -> list[Checkpoint]:
    """From the innermost out, up to the first that is recomputing. A gradient hook is in none."""
    if not torch_compat.may_be_checkpointing():
        return []
    # A checkpoint that works through a module's hooks leaves no frame on the stack.
    hook = torch_compat.saved_tensors_hook()
    cells = (hook.__closure__ or ()) if hook and getattr(hook, "__module__", None) == _TORCHS_MODULE else ()
    found = [Checkpoint(state, False) for state in _states_among(cell.cell_contents for cell in cells)]
    for checkpoint in _on_the_stack():
        found.append(checkpoint)
        if checkpoint.is_recomputing:
            break
    return found


def _on_the_stack() -> Iterator[Checkpoint]:
    frame: FrameType | None = sys._getframe()
    callee, is_recomputing = None, False
    while frame is not None:
        code, module = frame.f_code, frame.f_globals.get("__name__")
        if _is_reentrant(code):
            # Its backward recomputes, and then runs a backward pass of its own.
            if code.co_name == "forward" or callee not in _STARTS_A_BACKWARD:
                yield Checkpoint(frame.f_locals["ctx"], code.co_name == "backward")
        elif module == _TORCHS_MODULE:
            is_recomputing |= code.co_name == "recompute_fn"
            yield from (Checkpoint(state, is_recomputing) for state in _states_among(frame.f_locals.values()))
        frame, callee = frame.f_back, module


def _is_reentrant(code: CodeType) -> bool:
    """torch, DeepSpeed, Megatron and others each have an `autograd.Function` that is named for it."""
    is_method = code.co_name in ("forward", "backward") and code.co_varnames[:1] == ("ctx",)
    return is_method and "checkpoint" in code.co_qualname.lower()


def _states_among(values: Iterable[object]) -> Iterator[object]:
    """Those of torch's other kind of checkpoint. During forward, a suspended generator holds its state."""
    for value in values:
        if isinstance(value, loaded(_TORCHS_MODULE, "_CheckpointFrame") or ()):
            yield value
        elif inspect.isgenerator(value) and value.__qualname__.startswith("_checkpoint"):
            yield from _states_among(inspect.getgeneratorlocals(value).values())
