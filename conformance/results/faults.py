"""Group a run's failures into distinct faults.

One fault fails many cases of one check, and often other checks too: values past a bound also break the law.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from conformance.adapter import LEVELS, METHODS, Level
from conformance.results.result_file import Result, Run

_FIGURES = re.compile(r"[(\[][\d, ]*[)\]]|(no seed|(seed )?-?\d)[\d,.e+-]*")


@dataclass(frozen=True)
class Fault:
    cases: list[Result]
    """The failures of the check that shows the fault best. They share a family, a level and an outcome."""
    consequences: list[Result] = field(default_factory=list)
    """Failures of other checks, on the very calls that fail in `cases` or with the same sentence."""

    @property
    def example(self) -> Result:
        """The case to show: the first with a confirmed reproducer, or else the first."""
        return next((r for r in self.cases if r.reproducer and r.reproducer.confirmed), self.cases[0])

    @property
    def family(self) -> str:
        return self.cases[0].family

    @property
    def level(self) -> Level:
        return self.cases[0].level

    @property
    def known(self) -> bool:
        return self.cases[0].outcome == "known failure"

    @property
    def results(self) -> list[Result]:
        return [*self.cases, *self.consequences]

    def rule(self, rules: Mapping[str, str]) -> str:
        """The sentence that the fault breaks, from a result file's `rules`."""
        return rules.get(self.family, self.family)


def distinct_faults(run: Run) -> list[Fault]:
    """Each failure of the run, in exactly one fault. The most basic level comes first, then the run's order.

    A failure is a consequence only of a fault that is at least as basic, and that is known if it is itself.
    """
    failures = [result for result in run.results if result.failed]
    faults: list[Fault] = []
    explained: dict[tuple[object, ...], Fault] = {}
    for group in sorted(_by_check(failures), key=lambda group: (LEVELS.index(group[0].level), -len(group))):
        fault = Fault([])
        for result in group:
            cause = next((explained[key] for key in _evidence(result) if key in explained), None)
            (cause.consequences if cause else fault.cases).append(result)
        if fault.cases:
            faults.append(fault)
            explained |= {key: fault for result in fault.cases for key in _evidence(result)}
    places = {result.id: place for place, result in enumerate(failures)}
    return sorted(faults, key=lambda fault: (LEVELS.index(fault.level), places[fault.cases[0].id]))


def _by_check(failures: Iterable[Result]) -> Iterable[list[Result]]:
    groups: dict[tuple[object, ...], list[Result]] = {}
    for result in failures:
        # An exception, a crash or a refusal is another fault than a wrong value.
        gave_no_answer = result.message.startswith("The backend ")
        missing = _evidence(result)[0] if result.required else None
        key = result.family, result.level, result.outcome, gave_no_answer, missing
        groups.setdefault(key, []).append(result)
    return groups.values()


def _evidence(result: Result) -> list[tuple[object, ...]]:
    """Two failures that share one of these keys have one cause."""
    if result.required:  # Its sentence starts with the operator that is missing.
        return [(result.outcome, result.message.partition(":")[0])]
    area, case = result.family.partition(".")[0], result.id.removeprefix(result.family)
    keys: list[tuple[object, ...]] = [(result.outcome, area, result.message)]
    if result.calls:
        keys.append((result.outcome, area, case, result.calls))
    if result.calls and area not in METHODS:
        # Checks of sizes and seeds meet one fault of an operator in different shapes, at different places.
        keys.append((result.outcome, result.level, result.method, _FIGURES.sub("", result.message)))
    return keys
