import os
from dataclasses import dataclass
from unittest import mock

import pytest

from conformance import results
from conformance.cli.main import main


@dataclass
class Finished:
    status: int
    output: str
    runs: list

    @property
    def outcomes(self):
        return {result.id: result.outcome for run in self.runs for result in run.results}


@pytest.fixture
def command(capfd):
    """`python -m conformance` in this process, which saves importing the checks each time."""

    def command(*arguments):
        with mock.patch.dict(os.environ):
            try:
                status = main([str(argument) for argument in arguments])
            except SystemExit as exit:
                status = exit.code
        return Finished(status, "".join(capfd.readouterr()), [])

    return command


@pytest.fixture
def run(command, tmp_path):
    """Run a class of `backends`, or a built-in backend, and read its result file."""

    def run(backend, *arguments):
        name = f"tests.conformance.runner.backends:{backend}" if backend[0].isupper() else backend
        path = tmp_path / "results.json"
        path.unlink(missing_ok=True)
        finished = command("run", "--backend", name, "--json", path, *arguments)
        finished.runs = results.read(path).runs if path.exists() else []
        return finished

    return run
