"""The `init.override` or `init.initialize` that is running on this thread, as operators see it."""

import threading
from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Protocol

from impl.core.types import Array
from impl.rng.generator import Generator


class Scope(Protocol):
    def generator_for(self, array: Array | None) -> Generator | None:
        """The generator of a call that was given neither one nor a seed. None means the default seeding."""

    def admits(self, array: Array) -> bool:
        """Learn of an array that is about to be overwritten. False drops the write."""


class _Current(threading.local):
    scope: Scope | None = None


current = _Current()

public_functions: list[Callable[..., object]] = []
"""The package lists them here, since `init.deferred` records their calls and lies below it."""


def list_functions(members: Iterable[object]) -> None:
    public_functions.extend(member for member in members if isinstance(member, FunctionType))
