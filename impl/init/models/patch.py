"""Taking over functions that no mode of torch's sees whole, for as long as anybody needs it.

A patch holds for the whole process, so its handler must pass on the calls of other threads.
"""

import functools
import inspect
import threading
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from impl.core.forks import hold_across_fork
from impl.init.models.block import Undo

_lock = threading.RLock()
hold_across_fork(_lock)


class Patch(NamedTuple):
    owner: object
    attribute: str
    replacement_of: Callable[[Any], object]


def of_function(function: Any, handler: Callable[..., object]) -> Patch:
    """Send calls to `handler(original, ...)`. Callers hold their own references, so the code is swapped."""
    original = types.FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    original.__kwdefaults__ = function.__kwdefaults__
    functools.update_wrapper(original, function, updated=())
    del original.__wrapped__  # type: ignore[attr-defined]
    function.__signature__ = inspect.signature(function)  # Or it would show that of `_forward`.
    template, bound = _forward.__code__, functools.partial(handler, original)
    code = template.replace(co_consts=tuple(bound if c == "handler" else c for c in template.co_consts))
    return Patch(function, "__code__", lambda _: code)


def _forward(*args: object, **kwargs: object) -> object:
    handler: Any = "handler"  # It runs among the globals of another module, so its handler is a constant.
    return handler(*args, **kwargs)


def before_method(owner: type, name: str, listener: Callable[[Any], object]) -> Patch:
    """Show `listener` each instance on which the method is called."""

    def replacement_of(method: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(method)
        def listening(self: object, /, *args: object, **kwargs: object) -> object:
            listener(self)
            return method(self, *args, **kwargs)

        return listening

    return Patch(owner, name, replacement_of)


class Patches:
    """The first user puts them in, and the last takes them out."""

    def __init__(self, *patches: Patch) -> None:
        self._patches = patches
        self._users: set[object] = set()
        self._originals: dict[Patch, object] = {}

    def apply(self, undo: Undo) -> None:
        undo.add(self._release, undo)
        with _lock:
            self._users.add(undo)
            for patch in self._patches:
                owner, attribute, replacement_of = patch
                original = self._originals.setdefault(patch, getattr(owner, attribute))
                setattr(owner, attribute, replacement_of(original))

    def _release(self, user: object) -> None:
        with _lock:
            self._users.discard(user)
            if not self._users:
                for (owner, attribute, _), original in self._originals.items():
                    setattr(owner, attribute, original)
                self._originals.clear()
