"""One backend under test: how it is loaded, what it is held to, and what each check makes of it."""

import dataclasses
import shlex
from dataclasses import dataclass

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
from conformance.runner.settings import CALL_TIMEOUT, Settings
from conformance.stats.plot import Plot


@dataclass(frozen=True)
class Attempt:
    """A check's result, with what helps to debug a failure and is not kept in a result file."""

    result: Result
    trace: str = ""
    output: str = ""
    """What the backend printed meanwhile."""


class BackendUnderTest:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.settings = settings
        self.host = Host(name, settings.backend_python, settings.call_timeout)
        self.bare_host = Host(None, settings.backend_python, settings.call_timeout)
        self.backend: IsolatedBackend | None = None
        self.why_unavailable = ""
        self.known: list[known_failures.Entry] = []
        self.held_to: Level = settings.level or LEVELS[-1]

    def load(self, *, may_be_unavailable: bool = False) -> None:
        """Start the backend and read its known failures, or raise `ValueError` or `OSError`."""
        try:
            self.host.start()
        except (Unavailable, BackendError, BackendLost, OSError) as error:
            if isinstance(error, Unavailable) and may_be_unavailable:
                self.why_unavailable = str(error)
                return
            details = getattr(error, "trace", "") or self.host.take_output()
            raise ValueError(f"cannot load the backend {self.name}: {error}\n{details}".strip()) from None
        self.host.take_output()
        self.backend = IsolatedBackend(self.host, TIERS[self.settings.tier])
        self.held_to = self.settings.level or self.host.description.level
        if path := self.settings.known_failures or self.host.description.known_failures:
            self.known = known_failures.read(path)

    def run(self, check: Check) -> Attempt:
        if self.backend is None:
            return Attempt(Result(check.id, check.level, "not run", self.why_unavailable))
        if self.host.description.small_only and not check.small:
            return Attempt(Result(check.id, check.level, "not run", "too large for this backend"))
        self.backend.last_call = None
        verdict = judge(check, self.backend)
        output = self.host.take_output()
        result = Result(check.id, check.level, verdict.outcome, verdict.message)
        if verdict.failure:
            if verdict.trace and self.host.description.accelerator:
                # A device error can outlive the call that caused it.
                self.host.stop()
            result = self._with_evidence(result, verdict.failure)
        elif verdict.outcome == "unsupported" and (
            name := self.settings.requirement(check, self.backend.last_call)
        ):
            message = f"{name} is required, but unsupported: {verdict.message.rstrip('.')}."
            command = self._command(result, "--require", name)
            result = Result(check.id, check.level, "fail", message, command, required=True)
        return Attempt(self._excused(result) if result.failed else result, verdict.trace, output)

    def _with_evidence(self, result: Result, failure: Failure) -> Result:
        with np.printoptions(threshold=32):
            calls = "; ".join(map(repr, (failure.calls or {}).values()))
        reproducer = reproduce(failure, self.host, self.bare_host) if self.settings.reproduce else None
        self.host.take_output()  # The next check did not print this.
        return dataclasses.replace(
            result,
            command=self._command(result),
            plot=_rounded(failure.plot) if failure.plot else None,
            reproducer=reproducer,
            calls=" ".join(calls.split()),
        )

    def _excused(self, result: Result) -> Result:
        entry = next((entry for entry in self.known if matches(result.id, entry.pattern)), None)
        if entry is None:
            return result
        # A written entry's reason is the message's own first sentence.
        is_news = not result.message.startswith(entry.reason)
        message = f"{result.message} (Known: {entry.reason})" if is_news else result.message
        return dataclasses.replace(result, outcome="known failure", message=message)

    def _command(self, result: Result, *more: str) -> str:
        words = ["python", "-m", "conformance", "run", "--backend", self.name, "--select", result.id, *more]
        for option, value, default in [
            ("--level", result.level, "must"),
            ("--tier", self.settings.tier, "quick"),
            ("--backend-python", self.settings.backend_python, None),
        ]:
            if value != default:
                words += [option, str(value)]
        if self.settings.call_timeout < CALL_TIMEOUT and result.message.startswith("The backend hung"):
            words += ["--call-timeout", f"{self.settings.call_timeout:g}"]
        return shlex.join(words)

    def record(self, results: list[Result]) -> Run:
        said = self.host.description if self.backend else None
        stale = known_failures.stale(self.known, [check.id for check in all_checks()], results)
        return Run(
            self.name,
            self.settings.tier,
            self.held_to,
            describe_hardware(said.accelerator if said else None),
            said.versions if said else {},
            dataclasses.asdict(said.conventions) if said else {},
            [f"{entry.place}: {entry.pattern} {why}" for entry, why in stale.items()],
            results,
            current_commit(),
            current_date(),
        )

    def close(self) -> None:
        self.host.stop()
        self.bare_host.stop()
        if self.backend:
            self.backend.cache.clear()


def _rounded(plot: Plot) -> Plot:
    seen, exact = ([float(f"{p:.4g}") for p in series] for series in (plot.seen, plot.exact))
    return Plot([str(label) for label in plot.labels], seen, exact, plot.axis)
