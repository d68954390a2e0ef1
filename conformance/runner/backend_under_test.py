"""One backend under test: how it is loaded, what it is held to, and what each check makes of it."""

import argparse
import dataclasses
import shlex

import numpy as np

from conformance.adapter import LEVELS, Level, Unavailable
from conformance.checks.catalogue import all_checks
from conformance.harness.backend import TIERS
from conformance.harness.call import BackendError, BackendLost
from conformance.harness.check import Check, Failure, matches
from conformance.harness.verdict import judge
from conformance.reproducer.confirm import reproduce
from conformance.results import Result, Run, current_commit, current_date, describe_hardware, known_failures
from conformance.runner.isolated import Host, IsolatedBackend
from conformance.stats.plot import Plot


class BackendUnderTest:
    """Loads the backend, or raises `ValueError`. One that was not asked for by name may be unavailable."""

    def __init__(self, name: str, options: argparse.Namespace) -> None:
        self.name = name
        self.options = options
        self.host = Host(name, options.backend_python, options.call_timeout)
        self.bare_host = Host(None, options.backend_python, options.call_timeout)
        self.backend: IsolatedBackend | None = None
        self.why_unavailable = ""
        self.known: list[known_failures.Entry] = []
        self.held_to: Level = options.level or LEVELS[-1]
        self.results: list[Result] = []

    def load(self) -> None:
        try:
            self.host.start()
        except (Unavailable, BackendError, BackendLost, OSError) as error:
            if isinstance(error, Unavailable) and not self.options.backend:
                self.why_unavailable = str(error)
                return
            details = getattr(error, "trace", "") or self.host.take_output()
            raise ValueError(f"cannot load the backend {self.name}: {error}\n{details}".strip()) from None
        self.host.take_output()
        self.backend = IsolatedBackend(self.host, TIERS[self.options.tier])
        self.held_to = self.options.level or self.host.description.level
        if path := self.options.known_failures or self.host.description.known_failures:
            self.known = known_failures.read(path)

    def is_held_to(self, level: Level) -> bool:
        return LEVELS.index(level) <= LEVELS.index(self.held_to)

    def run(self, check: Check) -> tuple[Result, str]:
        """The result, and for a failure any traceback."""
        if self.backend is None:
            return Result(check.id, check.level, "not run", self.why_unavailable), ""
        if self.host.description.small_only and not check.small:
            return Result(check.id, check.level, "not run", "too large for this backend"), ""
        verdict = judge(check, self.backend)
        if verdict.failure is None:
            return Result(check.id, check.level, verdict.outcome, verdict.message), ""
        if verdict.trace and self.host.description.accelerator:
            # A device error can outlive the call that caused it.
            self.host.stop()
        entry = next((entry for entry in self.known if matches(check.id, entry.pattern)), None)
        return Result(
            check.id,
            check.level,
            "known failure" if entry else "fail",
            f"{verdict.message} (Known: {entry.reason})" if entry and entry.reason else verdict.message,
            self._command(check),
            _rounded(verdict.failure.plot) if verdict.failure.plot else None,
            reproduce(verdict.failure, self.host, self.bare_host) if self.options.json else None,
            _described(verdict.failure),
        ), verdict.trace

    def _command(self, check: Check) -> str:
        words = ["python", "-m", "conformance", "run", "--backend", self.name, "--select", check.id]
        for option, value, default in [
            ("--level", check.level, "must"),
            ("--tier", self.options.tier, "quick"),
            ("--backend-python", self.options.backend_python, None),
        ]:
            if value != default:
                words += [option, value]
        return shlex.join(words)

    def record(self) -> Run:
        outcomes = {result.id: result.outcome for result in self.results}
        said = self.host.description if self.backend else None
        return Run(
            self.name,
            self.options.tier,
            self.held_to,
            describe_hardware(said.accelerator if said else None),
            said.versions if said else {},
            dataclasses.asdict(said.conventions) if said else {},
            known_failures.stale(self.known, [check.id for check in all_checks()], outcomes),
            self.results,
            current_commit(),
            current_date(),
        )

    def close(self) -> None:
        self.host.stop()
        self.bare_host.stop()
        if self.backend:
            self.backend.cache.clear()


def _described(failure: Failure) -> str:
    with np.printoptions(threshold=32):
        return " ".join("; ".join(map(repr, (failure.calls or {}).values())).split())


def _rounded(plot: Plot) -> Plot:
    seen, exact = ([float(f"{p:.4g}") for p in series] for series in (plot.seen, plot.exact))
    return Plot([str(label) for label in plot.labels], seen, exact, plot.axis)
