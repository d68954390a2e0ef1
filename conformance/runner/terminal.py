"""The terminal of a run: a line for each operator as it goes, then each fault once.

With -v, pytest's own line and account of every case take their place.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING

import pytest

from conformance.results import Run, distinct_faults
from conformance.runner import summary
from conformance.runner.backend_under_test import Attempt
from conformance.runner.items import CheckItem, annotation

if TYPE_CHECKING:
    from _pytest.terminal import TerminalReporter  # pytest exports it only from 8.4.

LETTERS = {"pass": ".", "fail": "f", "known failure": "k", "unsupported": "u", "not run": "-"}


class Terminal:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.is_verbose = config.get_verbosity() > 0
        self.runs: list[Run] = []
        self.notes: list[str] = []
        """Lines for the very end."""
        self._failures: dict[tuple[str, str], Attempt] = {}
        self._totals: Counter[tuple[str, str]] = Counter()
        self._outcomes: dict[tuple[str, str], Counter[str]] = {}

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._totals.update(_line_of(item) for item in session.items if isinstance(item, CheckItem))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        reporter: TerminalReporter | None = self.config.pluginmanager.get_plugin("terminalreporter")
        if self.is_verbose or reporter is None or not isinstance(item, CheckItem):
            return (yield)
        reporter.showfspath = False
        backend, operator = line = _line_of(item)
        if all(backend != begun for begun, _ in self._outcomes):
            reporter.write_line(backend, bold=True)
        outcomes, total = self._outcomes.setdefault(line, Counter()), self._totals[line]
        name = f"  {operator:{max(len(operator) for _, operator in self._totals)}}  "
        if reporter.isatty:
            reporter.write(f"{name}{outcomes.total()} of {total}\r", flush=True)
        done = yield
        outcomes[item.attempt.result.outcome if item.attempt else "error"] += 1
        if outcomes.total() == total or item.session.shouldfail:
            # Padded, to cover the count that a terminal shows meanwhile.
            counts = summary.counted(outcomes).ljust(len(f"{total} of {total}") if reporter.isatty else 0)
            reporter.write(f"{name}{counts}\n", red="fail" in outcomes, flush=True)
        return done

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if (found := annotation(report)) and found[1].result.failed:
            name, attempt = found
            self._failures[name, attempt.result.id] = attempt

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        if not (found := annotation(report)) or (self.is_verbose and not report.skipped):
            return None
        result = found[1].result
        # Not pytest's "failed", whose every case it would print.
        names = {"pass": "passed", "fail": f"failed at the {result.level} level"}
        category = names.get(result.outcome, result.outcome)
        # pytest-xdist's workers finish operators in no order, so there each case keeps its letter.
        if not (self.is_verbose or hasattr(report, "node")):
            return category, "", ""
        word = f"{result.level} failure" if result.outcome == "fail" else result.outcome
        return category, "F" if report.failed else LETTERS[result.outcome], word.upper()

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        def section(title: str, lines: Iterable[str]) -> None:
            if text := "\n".join(lines):
                terminalreporter.section(title)
                terminalreporter.line(text)

        for run in self.runs:
            faults = [] if self.config.option.no_summary else distinct_faults(run)
            new = [fault for fault in faults if not fault.known]
            failing = [fault for fault in new if fault.example.fails_the_run(run.held_to)]
            for title, some in [
                ("faults that do not set the exit status", [fault for fault in new if fault not in failing]),
                ("faults that fail the run", [] if self.is_verbose else failing),
            ]:
                accounts = [summary.account(f, self._failures[run.backend, f.example.id]) for f in some]
                section(f"{run.backend}: {title}", ["\n\n".join(accounts)])
            section(f"{run.backend}: stale known failures", run.stale)
        if self.runs:
            section("conformance", [*summary.table(self.runs), *self.notes])


def _line_of(item: CheckItem) -> tuple[str, str]:
    return item.under_test.name, item.check.operator
