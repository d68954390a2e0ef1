"""Living beside torch without importing it."""

import functools
import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, ParamSpec, TypeAlias, TypeVar

Array: TypeAlias = Any
"""A NumPy array or a torch tensor."""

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
    torch, distributed = sys.modules.get("torch"), sys.modules.get("torch.distributed.tensor")
    if torch is None or not issubclass(cls, torch.Tensor):
        return "other"
    if distributed is not None and issubclass(cls, distributed.DTensor):
        return "dtensor"
    return "sharded view" if hasattr(cls, "local_part") else "tensor"


@functools.cache
def import_torch() -> Any:
    if importlib.util.find_spec("torch") is None:
        raise ModuleNotFoundError(
            'tensors need torch: run `pip install ".[torch]"` in a clone of bf16-conformance', name="torch"
        )
    return importlib.import_module("torch")


def loader_worker() -> Any:
    """The DataLoader worker that this process is, or None."""
    data = sys.modules.get("torch.utils.data")
    return data and data.get_worker_info()


def eager(function: Callable[P, R]) -> Callable[P, R]:
    """Keep `torch.compile` from tracing `function`, whose writes through addresses it cannot see."""
    untraced = None

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        nonlocal untraced
        if "torch._dynamo" not in sys.modules:
            return function(*args, **kwargs)
        if untraced is None:
            untraced = sys.modules["torch"].compiler.disable(function)
        return untraced(*args, **kwargs)

    return call


def once_torch_is_imported(action: Callable[[Any], None]) -> None:
    """Call `action(torch)` now if torch is loaded, or else as soon as it is."""
    if sys.modules.get("torch") is not None:
        action(sys.modules["torch"])
    else:
        sys.meta_path.insert(0, _TorchImportWatcher(action))


class _TorchImportWatcher:
    def __init__(self, action: Callable[[Any], None]) -> None:
        self._action = action

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "torch":
            return None
        later_finders = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later_finders)), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_then_act(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name and self in sys.meta_path:
                sys.meta_path.remove(self)
                self._action(module)

        spec.loader.exec_module = execute_then_act  # type: ignore[method-assign]
        return spec
