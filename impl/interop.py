"""Living beside torch without importing it."""

import functools
import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, ParamSpec, TypeAlias, TypeVar

Array: TypeAlias = Any
"""A NumPy array or a torch tensor."""

IMPORTING_PROCESS = os.getpid()

P = ParamSpec("P")
R = TypeVar("R")


def is_tensor(x: Any) -> bool:
    return _kind_of(x.__class__) != "other"


def is_dtensor(x: Any) -> bool:
    return _kind_of(x.__class__) == "dtensor"


def is_sharded(x: Any) -> bool:
    """A DTensor, or a view of one that `impl.init` follows."""
    return _kind_of(x.__class__) in ("dtensor", "sharded view")


@functools.lru_cache(maxsize=256)
def _kind_of(cls: type) -> str:
    if not issubclass(cls, loaded("torch", "Tensor") or ()):
        return "other"
    if issubclass(cls, loaded("torch.distributed.tensor", "DTensor") or ()):
        return "dtensor"
    return "sharded view" if hasattr(cls, "local_part") else "tensor"


def loaded(module: str, name: str) -> Any:
    """`module.name`, or None if nobody has imported it, or another thread has only begun to."""
    found = sys.modules.get(module)
    return found and getattr(found, name, None)


@functools.cache
def import_torch() -> Any:
    if importlib.util.find_spec("torch") is None:
        raise ModuleNotFoundError(
            'tensors need torch: run `pip install ".[torch]"` in a clone of bf16-conformance', name="torch"
        )
    return importlib.import_module("torch")


def loader_worker() -> Any:
    """The DataLoader worker that this process is, or None."""
    return _worker_info and _worker_info()


def _learn_of_workers(torch: Any) -> None:
    global _worker_info
    _worker_info = loaded("torch.utils.data", "get_worker_info")


def refuse_tracing() -> None:
    """A trace would hold the allocation and not the write, and a transform's tensors have no address."""
    torch = import_torch()
    if torch._C._is_tracing():
        tracer = "torch.jit.trace"
    elif torch._C._are_functorch_transforms_active():
        tracer = "a torch.func transform"
    elif torch._C._len_torch_dispatch_stack() and _is_making_a_graph():
        tracer = "torch.export or make_fx"
    else:
        return
    raise RuntimeError(f"impl cannot use tensors inside {tracer}: call it outside, and pass the result in")


def in_fake_mode() -> bool:
    core = import_torch()._C
    return bool(core._len_torch_dispatch_stack() and core._get_dispatch_mode(core._TorchDispatchModeKey.FAKE))


def _is_making_a_graph() -> bool:
    proxy_mode = loaded("torch.fx.experimental.proxy_tensor", "get_proxy_mode")
    return proxy_mode is not None and proxy_mode() is not None


def eager(function: Callable[P, R]) -> Callable[P, R]:
    """Keep `torch.compile` from tracing `function`, whose writes through addresses it cannot see.

    `torch.compiler.disable` leaves the same marks on a wrapper, which costs a third of a small call.
    """
    function._torchdynamo_disable = True  # type: ignore[attr-defined]
    once_torch_is_imported(functools.partial(hide_frames, function))
    return function


def hide_frames(function: Callable[..., Any], torch: Any) -> bool:
    """Have `torch.compile` pass over a function's frames and those below. False if torch has no way to."""
    try:
        frames = torch._C._dynamo.eval_frame
        skip = frames._FrameAction.SKIP
        frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    except AttributeError:  # This runs inside `import torch`, which must not fail for it.
        return False
    return True


def once_torch_is_imported(action: Callable[[Any], object]) -> None:
    """Call `action(torch)` now if torch is loaded, or else as soon as it is."""
    if sys.modules.get("torch") is not None:
        action(importlib.import_module("torch"))  # This waits for a thread that is importing it.
        return
    _watcher.actions.append(action)
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)


class _TorchImportWatcher:
    def __init__(self) -> None:
        self.actions: list[Callable[[Any], object]] = []
        self._asking = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "torch" or self._asking:
            return None
        self._asking = True  # Other hooks ask every finder too, this one included.
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._asking = False
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_then_act(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name and self in sys.meta_path:
                sys.meta_path.remove(self)
                while self.actions:
                    self.actions.pop()(module)

        spec.loader.exec_module = execute_then_act  # type: ignore[method-assign]
        return spec


_watcher = _TorchImportWatcher()
_worker_info: Any = None
once_torch_is_imported(_learn_of_workers)
