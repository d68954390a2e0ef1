"""The result file: what one or more backends did, as versioned JSON."""

import dataclasses
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from conformance.adapter import LEVELS, Level
from conformance.harness.check import family_of
from conformance.harness.verdict import Outcome
from conformance.results.records import read_record
from conformance.stats.plot import Plot

FORMAT = 1


@dataclass(frozen=True)
class Reproducer:
    source: str
    output: str
    """What it printed when it was run, or how it ended."""
    right: str
    confirmed: bool
    """The output is what the adapter's own calls gave."""


@dataclass(frozen=True)
class Result:
    id: str
    level: Level
    outcome: Outcome
    message: str = ""
    command: str = ""
    plot: Plot | None = None
    reproducer: Reproducer | None = None
    calls: str = ""
    """The adapter's calls that show the failure."""
    required: bool = False
    """The check was unsupported, and fails because the run required its operator."""

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Result":
        """The inverse of `dataclasses.asdict`."""
        plot, reproducer = fields["plot"], fields["reproducer"]
        nested: dict[str, Any] = {
            "plot": plot and Plot(**plot),
            "reproducer": reproducer and Reproducer(**reproducer),
        }
        return cls(**fields | nested)

    @property
    def family(self) -> str:
        return family_of(self.id)

    @property
    def method(self) -> str:
        """The adapter's method that shows the failure, if one was recorded."""
        return self.calls.partition("(")[0]

    @property
    def failed(self) -> bool:
        return self.outcome in ("fail", "known failure")

    def fails_the_run(self, held_to: Level) -> bool:
        return self.outcome == "fail" and (self.required or LEVELS.index(self.level) <= LEVELS.index(held_to))


@dataclass(frozen=True)
class Run:
    backend: str
    tier: str
    held_to: Level
    hardware: str
    versions: dict[str, str]
    conventions: dict[str, object]
    stale: list[str]
    results: list[Result]
    commit: str | None = None
    """The commit of the suite, if it ran from a clone."""
    date: str | None = None
    """The day of the run, as YYYY-MM-DD. Version 0.1 recorded neither."""


@dataclass(frozen=True)
class ResultFile:
    runs: list[Run]
    rules: dict[str, str] = field(default_factory=dict)
    """The sentence that each family of checks enforces."""


def read(path: Path) -> ResultFile:
    return read_record(path, ResultFile, FORMAT)


def write(path: Path, content: ResultFile) -> None:
    def without_blanks(pairs: Iterable[tuple[str, object]]) -> dict[str, object]:
        optional = ("message", "command", "plot", "reproducer", "calls", "required", "commit", "date")
        return {key: value for key, value in pairs if value or key not in optional}

    record = {"format": FORMAT, **dataclasses.asdict(content, dict_factory=without_blanks)}
    text = json.dumps(record, separators=(",", ":"))
    # One check a line, so that a diff shows which verdicts changed.
    path.write_text(text.replace('{"id":', '\n{"id":') + "\n", encoding="utf-8")
