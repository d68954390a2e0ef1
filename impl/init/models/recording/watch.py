"""Between the block and `initialize`: entries follow their tensors, and nothing that is done goes unseen.

No mode is running then, and torch has no hooks for this. So three things stand in, until the replay:

- a subclass of each meta tensor's class, for writes through `.data` and for deep copies;
- a subclass of `dict` for a module's tensors, for `fully_shard` and tensor parallelism;
- a method on the module, for `to_empty` and casts.
"""

import contextlib
import copy
import functools
from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import Tensor, nn

from impl.arrays.kinds import is_dtensor
from impl.arrays.sharding import local_box, slices_of
from impl.init.models import memory, torch_private
from impl.init.models.errors import InitializationError
from impl.init.models.layouts import Layout
from impl.init.models.recording import graph
from impl.init.models.recording.entries import ATTRIBUTE, Entry, Origin, entry_of, record_of


def watch_tensor(tensor: Tensor, origin: Origin, was_changed: bool = False) -> None:
    release_tensor(tensor)
    if tensor.is_meta:
        tensor.__class__ = _watched_class(type(tensor))
    else:
        # It keeps its class, since it may be loaded and trained with no call of `initialize`.
        with contextlib.suppress(RuntimeError):  # Some allocators cannot. Then only its version tells.
            torch_private.mark_unwritten(memory.held_by(tensor))
    vars(tensor)[ATTRIBUTE] = Entry(tensor, origin, was_changed)


def release_tensor(tensor: Tensor) -> None:
    vars(tensor).pop(ATTRIBUTE, None)
    tensor.__class__ = vars(type(tensor)).get("unwatched_class", type(tensor))


def watch_module(module: nn.Module) -> None:
    attributes = vars(module)
    if not isinstance(module, torch.jit.ScriptModule):  # Its tables are in C++.
        attributes.update({name: _Table(attributes[name]) for name in torch_private.TABLES})
        attributes[torch_private.CONVERT] = _Converter(module)


def release_module(module: nn.Module) -> None:
    attributes = vars(module)
    if isinstance(attributes.get(torch_private.CONVERT), _Converter):
        del attributes[torch_private.CONVERT]
        attributes.update({name: dict(attributes[name]) for name in torch_private.TABLES})


def _watch_copy(tensor: Tensor, origin: Origin, was_changed: bool) -> None:
    is_readable = tensor.is_meta and not is_dtensor(tensor)  # By a later block.
    if is_readable or tensor.dtype != origin.value.layout.dtype:
        origin = origin._replace(value=graph.converted(origin.value, Layout.of(tensor)))
    if is_readable:
        graph.register(tensor, origin.value.storage)
    watch_tensor(tensor, origin, was_changed)


@functools.cache
def _watched_class(cls: type[Tensor]) -> type[Tensor]:
    members = {
        "__slots__": (),
        "__module__": cls.__module__,
        "unwatched_class": cls,
        # Unlike `.data`, a detached tensor shares the version, so a write to it shows.
        "data": property(torch_private.detached, vars(torch._C.TensorBase)["data"].__set__),
        "detach": torch_private.detached,
        "__deepcopy__": _deepcopy,
        "__reduce_ex__": _refuse_pickling,
    }
    if cls is Tensor:  # Or the results of operators would have this class too.
        members["__torch_function__"] = torch_private.no_torch_function
    return type(cls)(cls.__name__, (cls,), members)  # type: ignore[misc]


def _deepcopy(tensor: Tensor, memo: dict[int, object]) -> Tensor:
    with torch_private.without_functions():
        entry, watched = vars(tensor)[ATTRIBUTE], type(tensor)
        try:
            tensor.__class__ = vars(watched)["unwatched_class"]
            result = tensor.__deepcopy__(memo)
        finally:
            tensor.__class__ = watched
        _watch_copy(result, entry.origin, entry.is_changed(tensor))
    return result


def _refuse_pickling(tensor: Tensor, protocol: object) -> NoReturn:
    raise InitializationError(
        "a deferred model cannot be pickled: initialize it first, or build it in each process"
    )


class _Table(dict[str, Tensor | None]):
    def __setitem__(self, key: str, new: Tensor | None) -> None:
        old = self.get(key)
        if old is not None and (entry := entry_of(old)) and is_dtensor(new) and _is_sharding_of(new, old):
            watch_tensor(new, entry.origin, entry.is_changed(old))
        super().__setitem__(key, new)

    def __deepcopy__(self, memo: dict[int, object]) -> "_Table":
        return _Table({key: copy.deepcopy(tensor, memo) for key, tensor in self.items()})

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (), None, None, iter(self.items())


def _is_sharding_of(new: Any, old: Any) -> bool:
    if entry_of(new) or (new.shape, new.dtype, new.is_meta) != (old.shape, old.dtype, old.is_meta):
        return False
    if is_dtensor(old):
        return new.device_mesh.ndim > old.device_mesh.ndim
    if new.is_meta:
        return True
    local, box = local_box(new)  # After `to_empty`, it could as well hold loaded weights.
    return torch.equal(
        *(x.detach().contiguous().view(-1).view(torch.uint8) for x in (local, old[slices_of(box)]))
    )


class _Converter:
    """In place of the module's own method."""

    def __init__(self, module: nn.Module) -> None:
        self._module = module

    def __call__(self, fn: Callable[[Tensor], Tensor], *args: object, **kwargs: object) -> object:
        module = self._module
        conversion = fn if isinstance(fn, _Conversion) else _Conversion(fn)
        if record := record_of(module):
            record.was_emptied |= conversion.empties
        result = getattr(type(module), torch_private.CONVERT)(module, conversion, *args, **kwargs)
        if conversion is not fn:
            conversion.finish()
        return result

    def __deepcopy__(self, memo: dict[int, object]) -> "_Converter":
        return _Converter(copy.deepcopy(self._module, memo))

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._module, torch_private.CONVERT)


class _Conversion:
    """Converts a waiting tensor in place, so that it keeps its entry and its ties."""

    def __init__(self, fn: Callable[[Tensor], Tensor]) -> None:
        self._fn, self.empties = fn, torch_private.is_to_empty(fn)
        self._converted_by_torch: list[tuple[Tensor, Origin, bool]] = []

    def __call__(self, tensor: Tensor) -> Tensor:
        if (entry := entry_of(tensor)) is None or (result := self._fn(tensor)) is tensor:
            return tensor if entry else self._fn(tensor)
        with torch_private.without_functions():
            was_changed = entry.is_changed(tensor)
            swaps = is_dtensor(tensor) or torch.__future__.get_swap_module_params_on_conversion()
            is_swapped = swaps and isinstance(tensor, nn.Parameter)  # With its class and its attributes.
            if is_swapped or is_dtensor(tensor):
                release_tensor(tensor)
                self._converted_by_torch.append((tensor if is_swapped else result, entry.origin, was_changed))
                return result
            if tensor.is_meta and not result.is_meta:
                result = memory.blank_like(tensor, result.device)
            elif self.empties and result.device == tensor.device:
                return tensor  # It is tied, and has had its turn.
            torch_private.become(tensor, result)
            _watch_copy(tensor, entry.origin, was_changed)
        return tensor

    def finish(self) -> None:
        for tensor, origin, was_changed in self._converted_by_torch:
            _watch_copy(tensor, origin, was_changed)
