"""The `init.override` or `init.initialize` that is running on this thread, as operators see it."""

import threading
from typing import Any, Protocol


class Scope(Protocol):
    def generator_for(self, array: Any) -> Any:
        """The generator of a call that was given neither one nor a seed. None means the default seeding."""

    def admit(self, target: Any) -> None:
        """Learn of a `Target` that is about to be written. Clearing its backend drops the write."""


class _Current(threading.local):
    scope: Scope | None = None


current = _Current()
