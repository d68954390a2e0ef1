"""The `init.override` or `init.initialize` that is running on this thread, as operators see it."""

import threading
from typing import Protocol

from impl.core.types import Array
from impl.rng.generator import Generator


class Scope(Protocol):
    def generator_for(self, array: Array) -> Generator | None:
        """The generator of a call that was given neither one nor a seed. None means the default seeding."""

    def admits(self, array: Array) -> bool:
        """Learn of an array that is about to be overwritten. False drops the write."""


class _Current(threading.local):
    scope: Scope | None = None


current = _Current()
