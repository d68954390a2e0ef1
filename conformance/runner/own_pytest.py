"""The checks as a test class for the user's own pytest, which needs no plugin and no option."""

import inspect
import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import pytest

from conformance.adapter import Adapter, Level
from conformance.checks.catalogue import all_checks
from conformance.harness.check import Check
from conformance.runner.backend_under_test import Attempt, BackendUnderTest
from conformance.runner.items import conclude
from conformance.runner.settings import CALL_TIMEOUT, Settings, backend_name


def make_tests(
    backend: type[Adapter] | str,
    *,
    select: Sequence[str] = (),
    operator: Sequence[str] = (),
    require: Sequence[str] = (),
    level: Level | None = None,
    tier: str = "quick",
    known_failures: str | os.PathLike[str] | None = None,
    backend_python: str | None = None,
    call_timeout: float = CALL_TIMEOUT,
) -> type:
    """A pytest class with a test for each check. Give it a name that starts with `Test`, in a test file::

        TestKernels = conformance.make_tests(Kernels, require=["uniform"], known_failures="known.txt")

    `backend` is an adapter class, or a name as `--backend` takes it, and runs in a process of its own. The
    keywords are the options of `python -m conformance run`. `known_failures` is relative to the test file.
    """
    folder = Path(inspect.stack(context=0)[1].filename).parent
    name = backend_name(backend) if isinstance(backend, str) else _name_of(backend)
    select, operator, require = (
        [names] if isinstance(names, str) else names for names in (select, operator, require)
    )
    known = None if known_failures is None else folder / known_failures
    settings = Settings(select, operator, require, level, tier, known, backend_python, call_timeout)
    if not (checks := {check.id: check for check in all_checks() if settings.selects(check)}):
        raise ValueError("select, operator and level together leave no check")

    class TestConformance:
        @pytest.fixture(scope="class")
        @staticmethod
        def session() -> Iterator[_Session]:
            under_test = BackendUnderTest(name, settings)
            try:
                yield (session := _Session(under_test))
            finally:
                under_test.close()
            for sentence in under_test.record([each.result for each in session.attempts.values()]).stale:
                warnings.warn(f"stale known failure: {sentence}", stacklevel=1)

        @pytest.mark.parametrize("id", checks)
        def test_check(self, session: _Session, id: str) -> None:
            attempt = session.attempt(checks[id])
            print(attempt.output, end="")
            conclude(checks[id], attempt, session.under_test.held_to)

        def test_some_check_passes(self, session: _Session) -> None:
            if all(session.attempt(check).result.outcome != "pass" for check in checks.values()):
                pytest.fail(f"{name} passed no check, which is not a success", pytrace=False)

    return TestConformance


class _Session:
    """A loaded backend, which runs each check at most once."""

    def __init__(self, under_test: BackendUnderTest) -> None:
        self.under_test = under_test
        self.attempts: dict[str, Attempt] = {}
        try:
            under_test.load()
        except (ValueError, OSError) as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None

    def attempt(self, check: Check) -> Attempt:
        if check.id not in self.attempts:
            self.attempts[check.id] = self.under_test.run(check)
        return self.attempts[check.id]


def _name_of(adapter: type[Adapter]) -> str:
    if not (isinstance(adapter, type) and issubclass(adapter, Adapter)):
        raise TypeError(f"backend must be a subclass of conformance.Adapter or its name, got {adapter!r}")
    if not adapter.__qualname__.isidentifier():
        raise ValueError(
            f"{adapter.__qualname__} must be at the top of its module, for another process to import"
        )
    return f"{adapter.__module__}:{adapter.__name__}"
