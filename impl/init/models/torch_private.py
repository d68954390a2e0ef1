"""Every private name of torch and transformers that whole models need. One that is gone fails by name."""

import functools
import importlib
import inspect
import sys
import threading
import types
from collections.abc import Callable
from typing import Any

import torch

from impl.core.torch_compat import hide_frames
from impl.rng.scope import current

WRAPPED_MODULES = ("_orig_mod", "_checkpoint_wrapped_module")
"""The attributes under which `torch.compile` and `checkpoint_wrapper` hold their module."""

LOADED_FLAG = "_is_hf_initialized"


def private(module: str, path: str) -> Any:
    try:
        return functools.reduce(getattr, path.split("."), importlib.import_module(module))
    except (ImportError, AttributeError) as error:
        raise _gone(f"{module}.{path}") from error


def _gone(name: str) -> ImportError:
    return ImportError(
        f"impl.init.override and impl.init.initialize need {name}, which torch {torch.__version__} lacks; "
        "they are tested with torch 2.11 and 2.13"
    )


_TorchDispatchMode = private("torch.utils._python_dispatch", "TorchDispatchMode")
_Operator = private("torch._ops", "OpOverload")
make_wrapper = private("torch", "Tensor._make_wrapper_subclass")
no_torch_function = private("torch._C", "_disabled_torch_function_impl")


class DispatchMode(_TorchDispatchMode):  # type: ignore[misc, valid-type]
    supports_higher_order_operators = True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Or torch imports dynamo, which takes a second.


def untraced(function: Any) -> Any:
    """Hide a dispatch handler, and all that it calls, from `torch.compile`, without importing dynamo."""
    if not hide_frames(function, torch):
        raise _gone("torch._C._dynamo.eval_frame.set_code_exec_strategy")
    return function


def parameters_of(operator: Any) -> list[Any] | None:
    """An operator's formal arguments, or None for one of higher order, such as `torch.cond`."""
    return operator._schema.arguments if isinstance(operator, _Operator) else None


def tensor_tables(module: torch.nn.Module) -> tuple[dict[str, Any], ...]:
    """A module's own parameters and buffers, to read or replace without running its hooks."""
    return module._parameters, module._buffers


def children_of(module: torch.nn.Module) -> dict[str, Any]:
    """With the repeats and the Nones that `named_children` leaves out."""
    return module._modules


def is_transformers_model(module: torch.nn.Module) -> bool:
    modeling = sys.modules.get("transformers.modeling_utils")
    return modeling is not None and isinstance(module, modeling.PreTrainedModel)


def initializer_of(module: Any, transformers_model: Any) -> Callable[[], object] | None:
    if transformers_model is not None:
        return functools.partial(transformers_model._init_weights, module)
    return getattr(module, "reset_parameters", None) or getattr(module, "_reset_parameters", None)


# No mode sees these two functions whole, and callers hold their own references, so their code is swapped.
# A detour runs among torch's globals, and so imports what it needs.


def _trunc_normal_detour(tensor: Any, mean: Any, std: Any, a: Any, b: Any, generator: Any = None) -> Any:
    from impl.init.models.torch_private import take_detour

    return take_detour("trunc_normal_", tensor, (mean, std, a, b), generator)


def _orthogonal_detour(tensor: Any, gain: Any = 1, generator: Any = None) -> Any:
    from impl.init.models.torch_private import take_detour

    return take_detour("orthogonal_", tensor, (gain,), generator)


def take_detour(name: str, tensor: Any, numbers: tuple[Any, ...], generator: Any) -> Any:
    from impl.init.models.fills import reroute_initializer

    if current.scope is not None and generator is None and reroute_initializer(name, tensor, numbers):
        return tensor
    return _detours()[name][2](tensor, *numbers, generator)


@functools.cache
def _detours() -> dict[str, tuple[Any, Callable[..., Any], Callable[..., Any]]]:
    """torch's function, its detour, and a copy that keeps its own code."""
    orthogonal = private("torch.nn.init", "orthogonal_")
    if orthogonal.__module__ != "torch.nn.init":  # transformers replaces the name while it builds a model.
        orthogonal = private("transformers.initialization", "TORCH_INIT_FUNCTIONS")["orthogonal_"]
    pairs: dict[str, tuple[Any, Any]] = {
        "trunc_normal_": (private("torch.nn.init", "_no_grad_trunc_normal_"), _trunc_normal_detour),
        "orthogonal_": (orthogonal, _orthogonal_detour),
    }
    for function, detour in pairs.values():
        expected = list(inspect.signature(detour).parameters)
        if list(inspect.signature(function).parameters) != expected or function.__closure__:
            raise _gone(f"torch.nn.init.{function.__name__}({', '.join(expected)})")
    return {
        name: (function, detour, types.FunctionType(function.__code__, function.__globals__))
        for name, (function, detour) in pairs.items()
    }


_lock = threading.Lock()
_users = 0


def count_user(change: int) -> None:
    """The first user puts the detours in, and the last takes them out. Other threads pass through them."""
    global _users
    with _lock:
        if not (_users and _users + change):
            for function, detour, original in _detours().values():
                function.__code__ = (original if _users else detour).__code__
        _users += change
