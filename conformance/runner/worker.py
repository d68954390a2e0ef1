"""The process that holds a backend. It answers pickled requests, and needs only NumPy and ml_dtypes."""

import contextlib
import faulthandler
import inspect
import io
import os
import platform
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conformance.adapter import LEVELS, Adapter, Conventions, Level, Unavailable, Unsupported
from conformance.adapters import INSTALL, adapter_class
from conformance.harness.call import BackendError, Request
from conformance.harness.typos import refuse_typos
from conformance.reproducer.script import write_script
from conformance.runner import messages


@dataclass(frozen=True)
class Description:
    """What an adapter says of itself."""

    conventions: Conventions
    level: Level
    known_failures: Path | None
    small_only: bool
    versions: dict[str, str]
    accelerator: str | None


class Requests:
    adapter: Adapter

    def load(self, name: str) -> Description:
        try:
            self.adapter = adapter = adapter_class(name)()
        except ModuleNotFoundError as error:
            if error.name not in INSTALL:
                raise
            raise Unavailable(f"{error.name} is not installed: {INSTALL[error.name]}") from None
        if adapter.level not in LEVELS:
            raise ValueError(f"level must be one of {LEVELS}, got {adapter.level!r}")
        if not isinstance(adapter.conventions, Conventions):
            raise TypeError(f"conventions must be a conformance.Conventions, got {adapter.conventions!r}")
        try:
            refuse_typos(adapter)
        except ValueError as error:  # Its traceback holds none of the adapter's code.
            raise BackendError(str(error)) from None
        versions = {name: str(version) for name, version in adapter.versions().items()}
        return Description(
            adapter.conventions,
            adapter.level,
            _known_failures(adapter),
            adapter.small_only,
            {**versions, "python": platform.python_version()},
            adapter.accelerator(),
        )

    def call(self, request: Request) -> Any:
        return request.on(self.adapter)

    def write_script(self, *args: Any) -> str | None:
        return write_script(self.adapter, *args)

    def run_script(self, source: str) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(source, {"__name__": "__main__"})
        return output.getvalue()


def _known_failures(adapter: Adapter) -> Path | None:
    if adapter.known_failures is None:
        return None
    owner = next((cls for cls in type(adapter).__mro__[:-2] if "known_failures" in vars(cls)), type(adapter))
    return Path(inspect.getfile(owner)).parent / adapter.known_failures


def _answer(requests: Requests, name: str, args: tuple[object, ...]) -> messages.Packed:
    try:
        return messages.pack((getattr(requests, name)(*args), None))
    except (BackendError, Unavailable, Unsupported) as error:
        return messages.pack((None, error))
    except Exception as error:
        return messages.pack((None, BackendError(f"{type(error).__name__}: {error}", traceback.format_exc())))


def serve() -> None:
    # The pipes move out of the way of whatever the backend prints or reads.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    requests = Requests()
    while incoming.peek(1):
        reply = _answer(requests, *messages.unpack(messages.receive(incoming)))
        sys.stdout.flush()
        messages.send(reply, outgoing)
