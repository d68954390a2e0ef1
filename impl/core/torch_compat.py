"""Every private name of torch that the operators use.

One that keeps a result right fails by name if it is gone, at the first call on a tensor.
"""

import contextlib
import functools
import operator
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from impl.core.torch_import import import_torch, loaded, once_torch_is_imported
from impl.core.types import Tensor

Function = TypeVar("Function", bound=Callable[..., object])


_AUTOGRAD_STATE = (
    "_C._current_graph_task_id",
    "_C._is_fwd_grad_enabled",
    "_C._autograd._top_saved_tensors_default_hooks",
)
_autograd_state: list[Callable[..., Any]] | None = None


@functools.cache
def private(path: str) -> Any:
    torch = import_torch()
    try:
        return operator.attrgetter(path)(torch)
    except AttributeError:
        raise missing(f"torch.{path}") from None


def missing(name: str) -> ImportError:
    return ImportError(f"impl needs {name}, which torch {import_torch().__version__} lacks")


class _Functions(NamedTuple):
    """What every call on a tensor uses, looked up once."""

    is_tracing: Callable[[], bool]
    is_transforming: Callable[[], bool]
    dispatch_mode_count: Callable[[], int]
    increment_versions: Callable[[tuple[Tensor]], None]
    forward_ad: ModuleType


@functools.cache
def _functions() -> _Functions:
    for path in ("autograd.forward_ad._current_level", *_AUTOGRAD_STATE):
        private(path)
    return _Functions(
        private("_C._is_tracing"),
        private("_C._are_functorch_transforms_active"),
        private("_C._len_torch_dispatch_stack"),
        private("_C._increment_version"),
        private("autograd.forward_ad"),
    )


def refuse_tracing() -> None:
    """A trace would hold the allocation and not the write, and a transform's tensors have no address."""
    is_tracing, is_transforming, dispatch_mode_count, _, _ = _functions()
    if is_tracing():
        tracer = "torch.jit.trace"
    elif is_transforming():
        tracer = "a torch.func transform"
    elif dispatch_mode_count() and _is_making_a_graph():
        tracer = "torch.export or make_fx"
    else:
        return
    raise RuntimeError(f"impl cannot use tensors inside {tracer}: call it outside, and pass the result in")


def note_write(tensor: Tensor) -> None:
    """Tell autograd that the old values are gone, as torch's in-place functions do."""
    functions = _functions()
    functions.increment_versions((tensor,))
    if functions.forward_ad._current_level >= 0 and (tangent := tangent_of(tensor)) is not None:
        tangent.zero_()


def tangent_of(tensor: Tensor) -> Tensor | None:
    """Its derivative in forward mode."""
    forward_ad = _functions().forward_ad
    return None if forward_ad._current_level < 0 else forward_ad.unpack_dual(tensor).tangent


def may_be_checkpointing() -> bool:
    """False rules out both kinds of activation checkpoint, and both passes. torch need not be imported."""
    if _autograd_state is None:
        return False
    graph_task_id, is_forward_mode_on, top_hooks = _autograd_state
    # `autograd.Function` turns forward mode off while its `forward` runs.
    return graph_task_id() >= 0 or not is_forward_mode_on() or top_hooks(True) is not None


def saved_tensors_hook() -> Callable[..., object] | None:
    hooks = private(_AUTOGRAD_STATE[2])(True)
    return hooks and hooks[0]


def in_dispatch_mode() -> bool:
    return _functions().dispatch_mode_count() > 0


def in_fake_mode() -> bool:
    return _functions().dispatch_mode_count() > 0 and bool(
        private("_C._get_dispatch_mode")(private("_C._TorchDispatchModeKey.FAKE"))
    )


def base_of(view: Tensor) -> Tensor | None:
    return private("Tensor._base").__get__(view)


def _is_making_a_graph() -> bool:
    proxy_mode = loaded("torch.fx.experimental.proxy_tensor", "get_proxy_mode")
    return proxy_mode is not None and proxy_mode() is not None


def is_gathered_by_fsdp(tensor: Tensor) -> bool:
    """Whether it lies in a whole copy of a sharded parameter, which FSDP2 shows around a forward pass."""
    states = loaded("torch.distributed._composable_state", "_module_state_mapping")
    if (
        states is None
        or not states.data
        or type(tensor) not in (import_torch().Tensor, import_torch().nn.Parameter)
    ):
        return False
    storage = tensor.untyped_storage()
    for state in (reference() for reference in list(states.values())):
        groups = getattr(state, "_fsdp_param_groups", None) or [getattr(state, "_fsdp_param_group", None)]
        for group in groups:
            if group is not None and group.is_unsharded:
                copies = (parameter.unsharded_param for parameter in group.fsdp_params)
                if any(copy.untyped_storage() is storage for copy in copies):
                    return True
    return False


def disable_dynamo(function: Function) -> Function:
    """Keep `torch.compile` from tracing `function`, whose writes through addresses it cannot see.

    `torch.compiler.disable` leaves the same marks on a wrapper, but needs torch, and imports its compiler.
    """
    function._torchdynamo_disable = True  # type: ignore[attr-defined]
    once_torch_is_imported(functools.partial(hide_frames, function))
    return function


def hide_frames(function: Callable[..., object], torch: ModuleType) -> bool:
    """Have `torch.compile` pass over a function's frames and those below. False if torch has no way to."""
    try:
        frames = torch._C._dynamo.eval_frame
        skip = frames._FrameAction.SKIP
        frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    except AttributeError:  # This runs inside `import torch`, which must not fail for it.
        return False
    return True


def _bind(torch: ModuleType) -> None:
    """This runs inside `import torch`, which must not fail. `_functions` will, at the first tensor."""
    global _autograd_state
    with contextlib.suppress(AttributeError):
        _autograd_state = [operator.attrgetter(path)(torch) for path in _AUTOGRAD_STATE]


once_torch_is_imported(_bind)
