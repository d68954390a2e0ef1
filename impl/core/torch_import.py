"""Living beside torch without importing it."""

import functools
import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Protocol

from impl.core.first_use import import_module


class LoaderWorker(Protocol):
    seed: int


def loaded(module: str, name: str) -> Any:
    """`module.name`, or None if nobody has imported it, or another thread has only begun to."""
    found = sys.modules.get(module)
    return found and getattr(found, name, None)


def has_torch() -> bool:
    return importlib.util.find_spec("torch") is not None


@functools.cache
def import_torch() -> ModuleType:
    if not has_torch():
        raise ModuleNotFoundError(
            'tensors need torch: run `pip install ".[torch]"` in a clone of bf16-conformance', name="torch"
        )
    return import_module("torch")


def loader_worker() -> LoaderWorker | None:
    """The DataLoader worker that this process is, or None."""
    worker_info = loaded("torch.utils.data", "get_worker_info")
    return worker_info and worker_info()


def once_torch_is_imported(action: Callable[[ModuleType], object]) -> None:
    """Call `action(torch)` now if torch is loaded, or else as soon as it is."""
    if sys.modules.get("torch") is not None:
        action(importlib.import_module("torch"))  # This waits for a thread that is importing it.
        return
    _watcher.actions.append(action)
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)


class _TorchImportWatcher:
    def __init__(self) -> None:
        self.actions: list[Callable[[ModuleType], object]] = []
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
