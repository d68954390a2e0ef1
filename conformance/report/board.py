"""Arrange results as the pages show them: a column for each run, a row for each family of checks."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from conformance.adapter import LEVELS, Level
from conformance.adapters import BUILT_IN, IMPL_BACKENDS
from conformance.results import Fault, Result, ResultFile, Run, distinct_faults

FIRST_AREAS = [
    "uniform",
    "normal",
    "truncated_normal",
    "init",
    "seed",
    "unique",
    "cast",
    "round_trip",
    "print",
]
_INCLUDES = {
    "unique.patterns": ("unique.nan", "unique.zeros", "unique.subnormals"),
    "unique.long": ("unique.nan", "unique.zeros"),
    "unique.order": ("unique.nan",),
    "bernoulli.parameters": ("bernoulli.rate",),
}


@dataclass
class Tally:
    results: list[Result] = field(default_factory=list)

    def count(self, outcome: str) -> int:
        return sum(result.outcome == outcome for result in self.results)

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.failed]

    @property
    def judged(self) -> int:
        return self.count("pass") + len(self.failures)

    @property
    def state(self) -> str:
        """The outcome that stands for them all."""
        order = ("fail", "known failure", "pass", "unsupported")
        return next((outcome for outcome in order if self.count(outcome)), "not run")

    @property
    def notes(self) -> str:
        """What the checks that did not fail had to say: the law that fits, or why they were left out."""
        notes = Counter((r.outcome, r.message) for r in self.results if not r.failed)
        lines = [f"{n} {outcome}{': ' * bool(text)}{text}" for (outcome, text), n in notes.most_common(4)]
        return "\n".join(lines)


@dataclass(frozen=True)
class Row:
    family: str
    level: Level

    @property
    def area(self) -> str:
        return self.family.partition(".")[0]


class Column:
    anchor: str
    """Its id on the page, which the README links to."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.faults = _merged(distinct_faults(run))
        self.all = Tally(run.results)
        self.levels = {level: Tally([r for r in run.results if r.level == level]) for level in LEVELS}
        self.cells: dict[Row, Tally] = {}
        for result in run.results:
            self.cells.setdefault(Row(result.family, result.level), Tally()).results.append(result)

    @property
    def is_peer(self) -> bool:
        """A built-in framework, which is there for comparison."""
        return self.run.backend in BUILT_IN and self.run.backend not in IMPL_BACKENDS

    @property
    def failing_faults(self) -> list[Fault]:
        """Those that fail the run: new, and at a level that the backend is held to."""
        return [fault for fault in self.faults if fault.example.fails_the_run(self.run.held_to)]

    @property
    def fails(self) -> bool:
        return bool(self.failing_faults or self.run.stale)

    def faults_at(self, level: Level) -> list[Fault]:
        return [fault for fault in self.faults if fault.level == level]

    def fault_anchor(self, fault: Fault) -> str:
        return f"{self.anchor}.{self.faults.index(fault) + 1}"

    @staticmethod
    def rows_of(fault: Fault) -> Counter[Row]:
        """The checks that a fault fails, with its number of cases in each."""
        return Counter(Row(result.family, result.level) for result in fault.results)

    @property
    def faultless_areas(self) -> list[str]:
        passed = {row.area for row, cell in self.cells.items() if cell.count("pass")}
        return sorted(passed - {row.area for row, cell in self.cells.items() if cell.failures})

    @property
    def left_out(self) -> dict[str, list[str]]:
        """Why cases were unsupported or not run, and the areas that each reason touches."""
        areas: dict[str, dict[str, None]] = {}
        for row, cell in self.cells.items():
            for result in cell.results:
                if result.outcome in ("unsupported", "not run"):
                    areas.setdefault(result.message, {})[row.area] = None
        return {reason: list(touched) for reason, touched in areas.items()}


class Board:
    def __init__(self, files: Iterable[ResultFile]) -> None:
        self.rules: dict[str, str] = {}
        self.columns: list[Column] = []
        for file in files:
            self.rules |= file.rules
            self.columns += map(Column, file.runs)
        self.columns.sort(key=lambda column: _place(column.run.backend, list(BUILT_IN)))
        for number, column in enumerate(self.columns, 1):
            name = re.sub(r"[^a-zA-Z0-9]+", "-", column.run.backend)
            taken = any(other.anchor == name for other in self.columns[: number - 1])
            column.anchor = name + f"_{number}" * taken
        rows = dict.fromkeys(row for column in self.columns for row in column.cells)
        self.rows = sorted(rows, key=lambda row: (_place(row.area, FIRST_AREAS), LEVELS.index(row.level)))

    @property
    def machine(self) -> str | None:
        """The host of every run, if they share one. An accelerator's name stands before the host's."""
        hosts = {column.run.hardware.rpartition("; ")[2] for column in self.columns}
        return hosts.pop() if len(hosts) == 1 else None

    @property
    def subjects(self) -> list[Column]:
        """The backends that the verdict is about."""
        return [column for column in self.columns if not column.is_peer]

    @property
    def peers(self) -> list[Column]:
        return [column for column in self.columns if column.is_peer]


def _merged(faults: list[Fault]) -> list[Fault]:
    """A broad check's fault is shown under that of a narrower one, whose inputs it includes."""
    merged: list[Fault] = []
    for fault in faults:
        for place, cause in enumerate(merged):
            if cause.family in _INCLUDES.get(fault.family, ()) and cause.known == fault.known:
                merged[place] = Fault(cause.cases, [*cause.consequences, *fault.results])
                break
        else:
            merged.append(fault)
    return merged


def _place(name: str, order: list[str]) -> tuple[int, str]:
    return (order.index(name) if name in order else len(order)), name
