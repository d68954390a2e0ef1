"""A backend in a process of its own, which is replaced when it dies."""

from typing import Any

from conformance.adapter import Unavailable
from conformance.harness.backend import Backend
from conformance.harness.call import BackendError, BackendLost, Request
from conformance.runner.process import Process
from conformance.runner.worker import Description

LOAD_TIMEOUT = 300


class Host:
    """Keeps a worker alive, with the backend `name` loaded in it, or none."""

    description: Description

    def __init__(self, name: str | None, python: str | None, timeout: float) -> None:
        self.name = name
        self.python = python
        self.timeout = timeout
        self._process: Process | None = None
        self._output = ""

    def start(self) -> Process:
        if self._process is None:
            self._process = Process(self.python)
            try:
                if self.name is not None:
                    self.description = self._process.request("load", self.name, timeout=LOAD_TIMEOUT)
            except BaseException:
                self.stop()
                raise
        return self._process

    def request(self, name: str, *args: object) -> Any:
        try:
            process = self.start()
        except (BackendError, Unavailable) as error:
            raise BackendLost(f"The backend could not be loaded again: {error}") from None
        try:
            return process.request(name, *args, timeout=self.timeout)
        except BackendLost:
            self.stop()
            raise

    def take_output(self) -> str:
        output, self._output = self._output, ""
        return output + (self._process.new_output() if self._process else "")

    def stop(self) -> None:
        if self._process is not None:
            self._output += self._process.new_output()
            self._process.close()
            self._process = None


class IsolatedBackend(Backend):
    def __init__(self, host: Host, draws: int) -> None:
        super().__init__(host.description, draws)
        self.host = host

    def _send(self, request: Request) -> Any:
        return self.host.request("call", request)

    def run_in_fresh_process(self, request: Request) -> Any:
        fresh = Host(self.host.name, self.host.python, self.host.timeout)
        try:
            return fresh.request("call", request)
        finally:
            fresh.stop()
