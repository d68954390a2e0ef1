"""The pytest plugin. Only `conformance/conftest.py` loads it, so no other project's runs change."""

import difflib
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest

from conformance import results
from conformance.adapter import LEVELS
from conformance.adapters import IMPL_BACKENDS
from conformance.checks.catalogue import all_checks
from conformance.harness.check import Check, checks_of, family_of, matches
from conformance.runner import summary
from conformance.runner.backend_under_test import BackendUnderTest
from conformance.runner.items import CheckItem


class Plugin:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.options = options = config.option
        self.backends = {name: BackendUnderTest(name, options) for name in options.backend or IMPL_BACKENDS}
        self.runs: list[results.Run] = []
        self.without_a_pass: list[str] = []
        for level in LEVELS:
            config.addinivalue_line("markers", f"{level}: a conformance check of the {level} level")
        try:
            self._validate()
            if not (options.collectonly or options.help):
                with ThreadPoolExecutor() as pool:
                    list(pool.map(BackendUnderTest.load, self.backends.values()))
        except (ValueError, OSError) as error:
            self.pytest_unconfigure()
            raise pytest.UsageError(str(error)) from None

    def _validate(self) -> None:
        options = self.options
        if options.known_failures and len(self.backends) != 1:
            raise ValueError("--known-failures belongs to one backend: give --backend once")
        for pattern in options.select:
            if not any(matches(check.id, pattern) for check in all_checks()):
                raise _unknown("--select", pattern, (check.id for check in all_checks()))
        for operator in options.operator:
            if not any(operator == check.operator for check in all_checks()):
                raise _unknown("--operator", operator, (check.operator for check in all_checks()))
        if options.json:
            if options.json.is_dir():
                raise ValueError(f"--json needs a file, but {options.json} is a directory")
            options.json.parent.mkdir(parents=True, exist_ok=True)

    def _is_selected(self, check: Check) -> bool:
        return (
            any(matches(check.id, pattern) for pattern in self.options.select or ["*"])
            and check.operator in (self.options.operator or [check.operator])
            and LEVELS.index(check.level) <= LEVELS.index(self.options.level or LEVELS[-1])
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, obj: object) -> list[CheckItem] | None:
        if not (checks := checks_of(obj)):
            return None
        return [
            CheckItem.from_parent(collector, check=check, under_test=under_test)
            for check in filter(self._is_selected, checks)
            for under_test in self.backends.values()
        ]

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        names = list(self.backends)
        items.sort(key=lambda item: names.index(item.under_test.name) if isinstance(item, CheckItem) else -1)

    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        if isinstance(item, CheckItem) and getattr(nextitem, "under_test", None) is not item.under_test:
            item.under_test.close()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        if isinstance(item, CheckItem) and report.when == "call":
            item.annotate(report)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "conformance"):
            name, result = report.conformance
            self.backends[name].results.append(results.Result.from_dict(result))

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        if not (hasattr(report, "conformance") and report.skipped):
            return None
        result = report.conformance[1]
        if result["outcome"] == "fail":
            return f"failed at the {result['level']} level", "f", f"{result['level'].upper()} FAILURE"
        letter = {"known failure": "k", "unsupported": "u", "not run": "-"}[result["outcome"]]
        return result["outcome"], letter, result["outcome"].upper()

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.runs = [under_test.record() for under_test in self.backends.values() if under_test.results]
        if not self.runs or hasattr(self.config, "workerinput"):
            return
        idle = [run.backend for run in self.runs if all(result.outcome != "pass" for result in run.results)]
        if session.exitstatus == pytest.ExitCode.OK and (self.options.backend or len(idle) == len(self.runs)):
            self.without_a_pass = idle
        if self.without_a_pass:
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED
        if self.options.json and session.exitstatus != pytest.ExitCode.INTERRUPTED:
            rules = {check.family: check.rule for check in all_checks() if self._is_selected(check)}
            results.write(self.options.json, results.ResultFile(self.runs, rules))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        def section(title: str, lines: Iterable[str]) -> None:
            if text := "\n".join(lines):
                terminalreporter.section(title)
                terminalreporter.line(text)

        if not self.runs:
            return
        for run in self.runs:
            title = f"{run.backend}: failures that do not set the exit status"
            section(title, [] if self.options.no_summary else summary.failures_past_the_level(run))
            section(f"{run.backend}: stale known failures", run.stale)
        absent = [
            f"{s.name} was not run: {s.why_unavailable}" for s in self.backends.values() if not s.backend
        ]
        idle = [f"{name} passed no check, which is not a success" for name in self.without_a_pass]
        section("conformance", [*summary.table(self.runs), *absent, *idle])

    def pytest_unconfigure(self) -> None:
        for under_test in self.backends.values():
            under_test.close()


def _unknown(option: str, value: str, choices: Iterable[str]) -> ValueError:
    near = difflib.get_close_matches(value, set(map(family_of, choices)), n=1)
    advice = f"did you mean {near[0]}?" if near else "`python -m conformance list` shows them all"
    return ValueError(f"{option} {value!r} matches no check; {advice}")
