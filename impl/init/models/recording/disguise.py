"""The function mode that makes deferred tensors look real to a constructor.

Libraries skip their initialisation on the meta device. And some methods reach for elements without going
through any operator.
"""

import copy
import operator
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from impl.init.models import torch_private
from impl.init.models.operators import Call, instances_in, map_instances
from impl.init.models.recording.graph import as_a_copy_of, storage_of
from impl.init.models.recording.recorder import Recorder, running

_T: Any = Tensor

_FROM_THE_DEVICE: dict[object, Callable[[torch.device], object]] = {
    _T.device.__get__: lambda device: device,
    _T.is_meta.__get__: lambda device: False,
    _T.is_cpu.__get__: lambda device: device.type == "cpu",
    _T.is_cuda.__get__: lambda device: device.type == "cuda",
    _T.get_device: lambda device: -1 if device.type == "cpu" else device.index or 0,
}
_READERS = {
    getattr(Tensor, name)
    for name in "item tolist numpy __array__ __bool__ __complex__ __float__ __index__ __int__".split()  # noqa: SIM905
}
_CONVERSIONS = {_T.to, _T.cpu, _T.cuda, _T.type, _T.type_as, torch.as_tensor, torch.asarray}
_FROM_DATA = {torch.tensor, torch.as_tensor, torch.asarray, _T.new_tensor}
_UNRECORDABLE = {_T.data_ptr, _T.__dlpack__, _T.apply_, _T.map_, _T.__reduce_ex__, _T.share_memory_}


class Disguise(torch_private.FunctionMode):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder
        self.returned: dict[int, weakref.ref[Tensor]] = {}
        """The tensors, other than parameters, that the constructor has been given."""

    def __torch_function__(
        self, function: Any, types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        call, recorder = Call(function, args, kwargs or {}), self._recorder
        if running.recorder is not recorder:  # Ctrl-C can make torch put this mode back after its block.
            return call.run()
        if function in (torch.tensor, _T.new_tensor):  # torch shows the array itself before it copies it.
            call = call.mapped(np.copy, np.ndarray)
        with torch_private.without_functions():
            storage = next(filter(None, map(storage_of, call.tensors())), None)
        if storage is not None and function in _FROM_THE_DEVICE:
            return _FROM_THE_DEVICE[function](storage.device)
        recorder.is_autocasting = storage is not None and torch.is_autocast_enabled(storage.device.type)
        outer = recorder.inherited_device
        try:
            recorder.inherited_device = None if storage is None else storage.device
            result = self._run_on_real(call) if storage is None else self._run(call, storage.device)
        finally:
            recorder.inherited_device = outer
        for tensor in instances_in([result], Tensor):
            if not isinstance(tensor, torch.nn.Parameter):  # A weak reference would stop `swap_tensors`.
                self.returned[id(tensor)] = weakref.ref(tensor)
        return result

    def _run(self, call: Call, device: torch.device) -> Any:
        """Some argument is deferred."""
        function, recorder = call.operator, self._recorder
        if function in _UNRECORDABLE:
            recorder.refuse(f"Tensor.{function.__name__}, which needs memory", "do that after initialize")
        if function in _READERS or (function is _T.__format__ and not call.args[0].ndim):
            return as_a_copy_of(call.args[0], call.on(self._elements(call.args[0], function.__name__)))
        if function is _T.type and len(call.args) == 1 and call.kwargs.get("dtype") is None:
            name = call.run()
            return name.replace("meta.", "" if device.type == "cpu" else f"{device.type}.")
        if function is torch_private.can_share_data:
            return all(storage_of(tensor) or not tensor.is_meta for tensor in call.args) or call.run()
        if function == _T.data.__set__:
            return self._assign_data(*call.args)
        if function in (_T.__getitem__, _T.__setitem__):
            call = call._replace(args=(call.args[0], _as_tensors(call.args[1]), *call.args[2:]))
        if function is _T.new_tensor and call.kwargs.get("device") is None:
            call = call.updated(device=device)
        if function in _FROM_DATA:
            call = call._replace(args=tuple(map(self._listed_elements, call.args)))
        return self._without_needless_copy(call) if function in _CONVERSIONS else call.run()

    def _run_on_real(self, call: Call) -> Any:
        if call.operator is _T.__deepcopy__ and call.args[0].layout is torch.strided:
            # torch would copy the storage, behind the recorder's back.
            tensor, memo = call.args
            result = tensor.detach().clone().requires_grad_(tensor.requires_grad)
            vars(result).update(copy.deepcopy(vars(tensor), memo))
            return result
        return call.run()

    def _elements(self, tensor: Tensor, use: str) -> Tensor:
        return self._recorder.aside(self._recorder.elements, tensor, use)

    def _listed_elements(self, data: object) -> object:
        if isinstance(data, Tensor):
            return data
        return map_instances(
            data, Tensor, lambda x: self._elements(x, "torch.tensor of a list (use torch.stack)")
        )

    def _assign_data(self, tensor: Tensor, data: Tensor) -> None:
        if not tensor.is_meta:
            tensor.data = self._elements(data, "an assignment to a real tensor's .data")
        elif not data.is_meta:
            self._recorder.aside(torch_private.become, tensor, data)
        else:
            tensor.data = data

    def _without_needless_copy(self, call: Call) -> Any:
        """To torch, going from the meta device to the one that the tensor stands for is a move."""
        result, source, options = call.run(), next(iter(call.args), None), call.kwargs
        if not (isinstance(source, Tensor) and isinstance(result, Tensor)):
            return result
        flags = [flag for flag in call.args if isinstance(flag, bool)]  # `non_blocking`, and then `copy`.
        wants_a_copy = any(flags[1:]) or options.get("copy") or "requires_grad" in options
        is_moved = (storage_of(source) or source).device != (storage_of(result) or result).device
        is_reordered = "memory_format" in options and source.stride() != result.stride()
        return result if wants_a_copy or is_moved or is_reordered or source.dtype != result.dtype else source


def _as_tensors(index: object) -> object:
    """torch would make a list of indices into a meta tensor, and drop the indices."""
    if isinstance(index, list) and len(index) < 32 and not all(np.isscalar(item) for item in index):
        index = tuple(index)  # As torch reads it.
    if isinstance(index, tuple):
        return tuple(map(_as_tensor, index))
    return _as_tensor(index)


def _as_tensor(index: object) -> object:
    if not isinstance(index, list | tuple | range | np.ndarray):
        return index
    array = np.array(map_instances(index, Tensor, operator.methodcaller("tolist")))
    return torch.from_numpy(array if array.dtype in (np.bool_, np.uint8) else array.astype(np.int64))
