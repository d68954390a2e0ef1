"""Arrange results as the pages show them: a column for each run, a row for each family of checks."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from conformance.adapter import LEVELS, Level
from conformance.adapters import BUILT_IN
from conformance.results import Result, ResultFile, Run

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
    def __init__(self, run: Run) -> None:
        self.run = run
        self.all = Tally(run.results)
        self.levels = {level: Tally([r for r in run.results if r.level == level]) for level in LEVELS}
        self.cells: dict[Row, Tally] = {}
        for result in run.results:
            self.cells.setdefault(Row(result.family, result.level), Tally()).results.append(result)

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
        rows = dict.fromkeys(row for column in self.columns for row in column.cells)
        self.rows = sorted(rows, key=lambda row: (_place(row.area, FIRST_AREAS), LEVELS.index(row.level)))


def _place(name: str, order: list[str]) -> tuple[int, str]:
    return (order.index(name) if name in order else len(order)), name
