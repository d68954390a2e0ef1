"""The pytest plugin. Only `conformance/conftest.py` loads it, so no other project's runs change."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor

import pytest

from conformance import results
from conformance.adapter import LEVELS
from conformance.adapters import IMPL_BACKENDS
from conformance.checks.catalogue import all_checks
from conformance.harness.check import checks_of
from conformance.results import known_failures
from conformance.runner.backend_under_test import BackendUnderTest
from conformance.runner.items import CheckItem, annotation
from conformance.runner.options import settings_of
from conformance.runner.terminal import Terminal


class Plugin:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.options = options = config.option
        self.backends: dict[str, BackendUnderTest] = {}
        self.results: dict[str, list[results.Result]] = {}
        for level in LEVELS:
            config.addinivalue_line("markers", f"{level}: a conformance check of the {level} level")
        try:
            self.settings = settings_of(options)
            names = options.backend or IMPL_BACKENDS
            self.backends = {name: BackendUnderTest(name, self.settings) for name in names}
            if not (options.collectonly or options.help):
                self._prepare_outputs()
                with ThreadPoolExecutor() as pool:
                    list(pool.map(self._load, self.backends.values()))
        except (ValueError, OSError) as error:
            self.pytest_unconfigure()
            raise pytest.UsageError(str(error)) from None
        self.terminal = Terminal(config)
        config.pluginmanager.register(self.terminal, "conformance-terminal")

    def _load(self, under_test: BackendUnderTest) -> None:
        under_test.load(may_be_unavailable=not self.options.backend)

    def _prepare_outputs(self) -> None:
        """Find out now, and not after the run, that a file cannot be written."""
        for path in filter(None, [self.options.json, self.options.write_known_failures]):
            if path.is_dir():
                raise ValueError(f"{path} is a directory, where a file is to be written")
            path.parent.mkdir(parents=True, exist_ok=True)
        if path := self.options.write_known_failures:
            known_failures.refuse_to_overwrite(path, [check.id for check in all_checks()])

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, obj: object) -> list[CheckItem] | None:
        if not (checks := checks_of(obj)):
            return None
        return [
            CheckItem.from_parent(collector, check=check, under_test=under_test)
            for check in filter(self.settings.selects, checks)
            for under_test in self.backends.values()
        ]

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        names = list(self.backends)

        def place(item: pytest.Item) -> tuple[int, str]:
            if isinstance(item, CheckItem):
                return names.index(item.under_test.name), item.check.operator
            return -1, ""

        items.sort(key=place)

    def pytest_runtest_teardown(self, item: pytest.Item, nextitem: pytest.Item | None) -> None:
        if isinstance(item, CheckItem) and getattr(nextitem, "under_test", None) is not item.under_test:
            item.under_test.close()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, CheckItem) and report.when == "call":
            item.annotate(report)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if found := annotation(report):
            name, attempt = found
            self.results.setdefault(name, []).append(attempt.result)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self.results or hasattr(self.config, "workerinput"):
            return
        checked = [under_test for name, under_test in self.backends.items() if name in self.results]
        self.terminal.runs = runs = [each.record(self.results[each.name]) for each in checked]
        notes = self.terminal.notes
        notes += [f"{each.name} was not run: {each.why_unavailable}" for each in checked if not each.backend]
        idle = [run.backend for run in runs if all(result.outcome != "pass" for result in run.results)]
        if (
            idle
            and session.exitstatus == pytest.ExitCode.OK
            and (self.options.backend or len(idle) == len(runs))
        ):
            notes += [f"{name} passed no check, which is not a success" for name in idle]
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED
        if session.exitstatus != pytest.ExitCode.INTERRUPTED:
            try:
                self._write(runs)
            except (OSError, ValueError) as error:
                notes.append(f"A file could not be written: {error}")
                session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def _write(self, runs: list[results.Run]) -> None:
        if self.options.json:
            rules = {check.family: check.rule for check in all_checks() if self.settings.selects(check)}
            results.write(self.options.json, results.ResultFile(runs, rules))
        if path := self.options.write_known_failures:
            ids, known = [check.id for check in all_checks()], self.backends[runs[0].backend].known
            added, dropped = known_failures.update(path, runs[0], ids, known)
            self.terminal.notes.append(f"Wrote {path}: {added} added, {dropped} dropped as stale")

    def pytest_unconfigure(self) -> None:
        for under_test in self.backends.values():
            under_test.close()
