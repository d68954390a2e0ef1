"""Every private name of torch and transformers that whole models need. One that is gone fails by name."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from impl.core.torch_compat import hide_frames, missing, private
from impl.core.torch_import import loaded
from impl.init.models.block import Undo

Function = TypeVar("Function", bound=Callable[..., object])

WRAPPED_MODULES = ("_orig_mod", "_checkpoint_wrapped_module")
"""The attributes under which `torch.compile` and `checkpoint_wrapper` hold their module."""

TABLES = ("_parameters", "_buffers")
CONVERT = "_apply"
"""The method behind a module's `to`, `to_empty` and their like."""

LOADED_FLAG = "_is_hf_initialized"

make_wrapper = private("Tensor._make_wrapper_subclass")
no_torch_function = private("_C._disabled_torch_function_impl")
without_functions = private("_C.DisableTorchFunction")
without_dispatch = private("_C._DisableTorchDispatch")
without_autocast = private("_C._DisableAutocast")
can_share_data = private("_has_compatible_shallow_copy_type")
set_conjugate, set_negative = private("_C._set_conj"), private("_C._set_neg")
_swap_impl = private("_C._swap_tensor_impl")
_lazy_clone, is_unwritten = private("_lazy_clone"), private("_C._is_cow_tensor")
_Operator = private("_ops.OpOverload")
_dispatch = private("utils._python_dispatch")
_dispatch_modes = private("utils._python_dispatch._get_current_dispatch_mode_stack")
_pop_dispatch_mode = private("utils._python_dispatch._pop_mode")
_function_modes = private("overrides._get_current_function_mode_stack")
_pop_function_mode = private("overrides._pop_mode")
_MODE_FLAGS = [name for name in vars(_dispatch) if name.startswith("_is_in_")]


class DispatchMode(private("utils._python_dispatch.TorchDispatchMode")):  # type: ignore[misc]
    supports_higher_order_operators = True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Or torch imports dynamo, which takes a second.

    def begin(self, undo: Undo) -> None:
        undo.add(self._end, {name: getattr(_dispatch, name) for name in _MODE_FLAGS})
        self.__enter__()

    def _end(self, flags: dict[str, bool]) -> None:
        """`__exit__`, from any point at which it or `__enter__` may have been interrupted."""
        while self in _dispatch_modes():
            _pop_dispatch_mode()
        vars(_dispatch).update(flags)
        with self:  # This passes the flags on to C++.
            pass


class FunctionMode(torch.overrides.TorchFunctionMode):
    def begin(self, undo: Undo) -> None:
        undo.add(self._end)
        self.__enter__()

    def _end(self) -> None:
        while self in _function_modes():
            _pop_function_mode()


def untraced(function: Function) -> Function:
    """Hide a dispatch handler, and all that it calls, from `torch.compile`, without importing dynamo."""
    if not hide_frames(function, torch):
        raise missing("torch._C._dynamo.eval_frame.set_code_exec_strategy")
    return function


def parameters_of(operator: Any) -> list[torch.Argument] | None:
    """An operator's formal arguments, or None for one of higher order, such as `torch.cond`."""
    return operator._schema.arguments if isinstance(operator, _Operator) else None


def torchs_initializer(name: str, *parameters: str) -> Callable[..., Tensor]:
    """The function of `torch.nn.init` that does the work, which must have these parameters."""
    function = private(f"nn.init.{'_no_grad_trunc_normal_' if name == 'trunc_normal_' else name}")
    if function.__module__ == "transformers.initialization":  # It replaces the name while it builds a model.
        function = sys.modules[function.__module__].TORCH_INIT_FUNCTIONS[name]
    if function.__closure__ or tuple(inspect.signature(function).parameters) != parameters:
        raise missing(f"torch.nn.init.{function.__name__}({', '.join(parameters)})")
    return function


def become(tensor: Tensor, other: Tensor) -> Tensor:
    """Give `tensor` the other's memory and device. It stays the same object, so every holder of it follows.

    Returns what it was. `torch.utils.swap_tensors` refuses tensors with views or weak references.
    """
    alias = other.detach().requires_grad_(
        tensor.requires_grad and (other.is_floating_point() or other.is_complex())
    )
    hooks = {name: getattr(tensor, name) for name in ("_backward_hooks", "_post_accumulate_grad_hooks")}
    _swap_impl(tensor, alias)
    if hasattr(alias, "_local_tensor"):
        tensor._local_tensor, alias._local_tensor = alias._local_tensor, tensor._local_tensor  # type: ignore[attr-defined]
    for name, registered in hooks.items():
        if registered:
            setattr(tensor, name, registered)
    return alias


def detached(tensor: Tensor) -> Tensor:
    """`detach`, after which a DTensor's local shard shares its version too."""
    alias = Tensor.detach(tensor)
    if hasattr(alias, "_local_tensor"):
        alias._local_tensor = tensor._local_tensor.detach()  # type: ignore[attr-defined]
    return alias


def inner_tensors(tensor: Tensor) -> list[Tensor]:
    """Those in which a subclass, such as a DTensor, keeps its elements. A plain tensor has itself."""
    if not hasattr(tensor, "__tensor_flatten__"):
        return [tensor]
    members = [getattr(tensor, name) for name in tensor.__tensor_flatten__()[0]]
    return [inner for member in members if isinstance(member, Tensor) for inner in inner_tensors(member)]


def storage_behind(tensor: Tensor) -> torch.UntypedStorage:
    """A sparse tensor has none of its own, but its values do."""
    if tensor.layout is not torch.strided:
        tensor = tensor._values() if tensor.is_sparse else tensor.values()
    return tensor.untyped_storage()


def version_of(tensor: Tensor) -> int:
    """It grows with each write, except those through `.data`."""
    return 0 if tensor.is_inference() else tensor._version


def mark_unwritten(tensor: Tensor) -> None:
    """Make it the sole owner of copy-on-write memory. Any write clears that, and copies nothing."""
    _lazy_clone(tensor.detach())


def is_to_empty(conversion: Callable[[Tensor], Tensor]) -> bool:
    return "to_empty" in getattr(conversion, "__qualname__", "")


def tensor_tables(module: nn.Module) -> tuple[dict[str, Any], ...]:
    """A module's own parameters and buffers, to read or replace without running its hooks."""
    return module._parameters, module._buffers


def children_of(module: nn.Module) -> dict[str, nn.Module | None]:
    """With the repeats and the Nones that `named_children` leaves out."""
    return module._modules


def runs_before_forward(module: nn.Module) -> bool:
    return bool(module._forward_pre_hooks)


def transformers_base() -> type | tuple[()]:
    """For `isinstance`: the class of transformers' models, or nothing if it has not been imported."""
    return loaded("transformers.modeling_utils", "PreTrainedModel") or ()


def initializer_of(module: nn.Module, transformers_model: Any) -> Callable[[], object] | None:
    if transformers_model is not None:
        return functools.partial(transformers_model._init_weights, module)
    return getattr(module, "reset_parameters", None) or getattr(module, "_reset_parameters", None)
