"""A check on a backend as a pytest item."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Any

import pytest

from conformance.adapter import Level
from conformance.harness.check import Check
from conformance.results import Result
from conformance.runner.backend_under_test import Attempt, BackendUnderTest


class CheckItem(pytest.Item):
    def __init__(self, *, check: Check, under_test: BackendUnderTest, **keywords: Any) -> None:
        super().__init__(name=f"{check.id}[{under_test.name}]", **keywords)
        self.check = check
        self.under_test = under_test
        self.attempt: Attempt | None = None
        self.add_marker(check.level)
        if self.config.pluginmanager.hasplugin("xdist"):
            # With `--dist loadgroup`, a backend's checks stay on one worker and share their draws.
            self.add_marker(pytest.mark.xdist_group(under_test.name))
        self.user_properties += [("backend", under_test.name), ("id", check.id), ("level", check.level)]

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.check.function.__code__.co_firstlineno - 1, self.name

    def runtest(self) -> None:
        capture = self.config.pluginmanager.getplugin("capturemanager")
        shows_progress = capture is not None and self.under_test.settings.tier == "thorough"
        with capture.global_and_fixture_disabled() if shows_progress else contextlib.nullcontext():
            self.attempt = self.under_test.run(self.check)
        self.user_properties.append(("outcome", self.attempt.result.outcome))
        self.add_report_section("call", "output of the backend", self.attempt.output)
        conclude(self.check, self.attempt, self.under_test.held_to)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        return super().repr_failure(excinfo, "value" if self.attempt else style)

    def annotate(self, report: pytest.TestReport) -> None:
        """Put the attempt on the report as plain data, which also crosses from pytest-xdist's workers."""
        if self.attempt is not None:
            vars(report)["conformance"] = self.under_test.name, dataclasses.asdict(self.attempt)


def annotation(report: pytest.TestReport) -> tuple[str, Attempt] | None:
    """The backend's name and the attempt, if this is the report of a check."""
    if not hasattr(report, "conformance"):
        return None
    name, fields = report.conformance
    return name, Attempt(Result.from_dict(fields["result"]), fields["trace"], fields["output"])


def conclude(check: Check, attempt: Attempt, held_to: Level) -> None:
    """End the running pytest test as the result demands. Only a pass returns."""
    __tracebackhide__ = True
    result = attempt.result
    if result.outcome == "pass":
        return
    if not result.failed:
        pytest.skip(f"{result.outcome}: {result.message}")
    if result.outcome == "known failure":
        pytest.xfail(f"known failure: {result.message}")
    if not result.fails_the_run(held_to):
        pytest.xfail(f"{result.level} failure: {result.message}")
    rule = f"Rule ({result.level}): {check.rule}."
    parts = [result.message, rule, attempt.trace.strip(), f"Repeat: {result.command}"]
    pytest.fail("\n".join(filter(None, parts)), pytrace=False)
