"""A worker process seen from the suite: a crash or a hang becomes an exception."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from conformance.harness.call import BackendLost
from conformance.runner import messages

# Loads this very package, and nothing that lies beside it, into an environment that need not have it.
_SERVE = f"""
import importlib.machinery, importlib.util, sys
spec = importlib.machinery.PathFinder.find_spec("conformance", [{str(Path(__file__).parents[2])!r}])
sys.modules["conformance"] = package = importlib.util.module_from_spec(spec)
spec.loader.exec_module(package)
from conformance.runner.worker import serve
serve()
"""


class Process:
    def __init__(self, python: str | None) -> None:
        environment = dict(os.environ)
        if python is None:
            # Whatever the suite can import, so can the backend.
            environment["PYTHONPATH"] = os.pathsep.join(sys.path)
        self._log_read = 0
        self._timed_out = False
        with contextlib.ExitStack() as resources:
            self._log = resources.enter_context(tempfile.TemporaryFile("a+b"))
            self._child = resources.enter_context(
                subprocess.Popen(
                    [python or sys.executable, "-c", _SERVE],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=self._log,
                    env=environment,
                    start_new_session=True,
                )
            )
            self._resources = resources.pop_all()

    def request(self, name: str, *args: object, timeout: float) -> Any:
        """Call a method of `worker.Requests`. After `BackendLost`, this process is of no more use."""
        watchdog = threading.Timer(timeout, self._time_out)
        watchdog.start()
        try:
            reply = self._exchange(messages.pack((name, args)))
            if reply is None:
                raise BackendLost(self._cause_of_death(timeout))
        finally:
            watchdog.cancel()
        result, error = messages.unpack(reply)
        if error is not None:
            raise error
        return result

    def _exchange(self, request: messages.Packed) -> messages.Packed | None:
        assert self._child.stdin
        assert self._child.stdout
        try:
            messages.send(request, self._child.stdin)
            return messages.receive(self._child.stdout)
        except (BrokenPipeError, EOFError):
            return None

    def _cause_of_death(self, timeout: float) -> str:
        status = self._child.wait()
        if self._timed_out:
            return f"The backend hung: no answer in {timeout:g} s."
        return f"The backend crashed: {signal.strsignal(-status) if status < 0 else f'exit status {status}'}."

    def _time_out(self) -> None:
        self._timed_out = True
        self._kill()

    def _kill(self) -> None:
        if sys.platform == "win32":
            self._child.kill()
        else:
            # The whole group, with any ranks or pools that the backend started.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)

    def new_output(self) -> str:
        """What the process printed since the last time this was asked."""
        self._log.seek(self._log_read)
        output = self._log.read()
        self._log_read += len(output)
        return output.decode(errors="replace")

    def close(self) -> None:
        self._kill()
        with contextlib.suppress(BrokenPipeError):
            self._resources.close()
