"""Telling when a call runs under activation checkpointing, which runs a function again during backward.

torch has no way to ask, so these read the stack, after a quick test has shown that it is worth it.
"""

import sys
from collections.abc import Iterator
from types import FrameType

from impl.core import torch_compat

_TORCHS_MODULE = "torch.utils.checkpoint"
_STARTS_A_BACKWARD = ("torch.autograd", "torch._tensor")


def recomputation() -> tuple[int, int] | None:
    """What identifies the recomputation that is running, if one is. Hooks and a custom backward are none."""
    if (task := torch_compat.backward_pass()) is None:
        return None
    callee = None
    for frame in _stack():
        if _module_of(frame) == _TORCHS_MODULE and frame.f_code.co_name == "recompute_fn":
            return task, id(frame)
        # A reentrant checkpoint recomputes, and then runs a backward pass of its own.
        if _is_reentrant(frame, "backward") and callee not in _STARTS_A_BACKWARD:
            return task, id(frame)
        callee = _module_of(frame)
    return None


def forward_depth() -> int:
    """It is larger inside a checkpointed function, on its first run, than where that was called."""
    hook = torch_compat.saved_tensors_hook()
    if hook is None and not torch_compat.may_be_in_a_custom_function():
        return 0
    calls = sum(
        _is_reentrant(frame, "forward")
        or (_module_of(frame), frame.f_code.co_name) == (_TORCHS_MODULE, "checkpoint")
        for frame in _stack()
    )
    return calls + (getattr(hook, "__module__", None) == _TORCHS_MODULE)


def _stack() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def _module_of(frame: FrameType) -> str | None:
    return frame.f_globals.get("__name__")


def _is_reentrant(frame: FrameType, method: str) -> bool:
    """torch, DeepSpeed, Megatron and others each have an `autograd.Function` that is named for it."""
    code = frame.f_code
    return (
        code.co_name == method
        and code.co_varnames[:1] == ("ctx",)
        and "checkpoint" in code.co_qualname.lower()
    )
