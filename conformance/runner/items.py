"""A check on a backend as a pytest item."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Any

import pytest

from conformance.harness.check import Check
from conformance.results import Result
from conformance.runner.backend_under_test import BackendUnderTest


class CheckItem(pytest.Item):
    def __init__(self, *, check: Check, under_test: BackendUnderTest, **keywords: Any) -> None:
        super().__init__(name=f"{check.id}[{under_test.name}]", **keywords)
        self.check = check
        self.under_test = under_test
        self.result: Result | None = None
        self.add_marker(check.level)
        if self.config.pluginmanager.hasplugin("xdist"):
            # With `--dist loadgroup`, a backend's checks stay on one worker and share their draws.
            self.add_marker(pytest.mark.xdist_group(under_test.name))
        self.user_properties += [("backend", under_test.name), ("id", check.id), ("level", check.level)]

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.check.function.__code__.co_firstlineno - 1, self.name

    def runtest(self) -> None:
        capture = self.config.pluginmanager.getplugin("capturemanager")
        shows_progress = capture is not None and self.config.option.tier == "thorough"
        with capture.global_and_fixture_disabled() if shows_progress else contextlib.nullcontext():
            self.result, trace = self.under_test.run(self.check)
        result = self.result
        self.user_properties.append(("outcome", result.outcome))
        self.add_report_section("call", "output of the backend", self.under_test.host.take_output())
        if result.outcome == "pass":
            return
        if not result.failed:
            pytest.skip(f"{result.outcome}: {result.message}")
        if result.outcome == "known failure":
            pytest.xfail(f"known failure: {result.message}")
        if not self.under_test.is_held_to(result.level):
            pytest.xfail(f"{result.level} failure: {result.message}")
        rule = f"Rule ({result.level}): {self.check.rule}."
        parts = [result.message, rule, trace.strip(), f"Repeat: {result.command}"]
        pytest.fail("\n".join(filter(None, parts)), pytrace=False)

    def repr_failure(self, excinfo: Any, style: Any = None) -> Any:
        return super().repr_failure(excinfo, "value") if self.result else super().repr_failure(excinfo, style)

    def annotate(self, report: pytest.TestReport) -> None:
        """Put the result on the report as plain data, which also crosses from pytest-xdist's workers."""
        if self.result is not None:
            vars(report)["conformance"] = (self.under_test.name, dataclasses.asdict(self.result))
