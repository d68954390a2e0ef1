"""What changed between two result files."""

from dataclasses import dataclass

from conformance.results.result_file import Result, ResultFile, Run

ABSENT = "absent"


@dataclass(frozen=True)
class Change:
    """The cases of one check that went from one outcome to another. A file may lack them: `ABSENT`."""

    old: str
    new: str
    cases: list[Result]
    """As the new file has them, or the old one if they are gone."""

    @property
    def is_regression(self) -> bool:
        return self.old == "pass"


def paired_runs(old: ResultFile, new: ResultFile) -> list[tuple[Run | None, Run | None]]:
    """Runs by their backend's name. Files of one run each are a pair, whatever the names."""
    if len(old.runs) == len(new.runs) == 1:
        return [(old.runs[0], new.runs[0])]
    before, after = ({run.backend: run for run in file.runs} for file in (old, new))
    if (len(before), len(after)) != (len(old.runs), len(new.runs)):
        raise ValueError("a file holds two runs of one backend")
    return [(before.get(name), after.get(name)) for name in before | after]


def changes(old: Run | None, new: Run | None) -> list[Change]:
    """Regressions come first."""
    before, after = ({result.id: result for result in run.results} if run else {} for run in (old, new))
    found: dict[tuple[str, str, str], Change] = {}
    for id, result in (before | after).items():
        was, now = (side[id].outcome if id in side else ABSENT for side in (before, after))
        if was != now:
            found.setdefault((was, now, result.family), Change(was, now, [])).cases.append(result)
    return sorted(found.values(), key=lambda change: (not change.is_regression, change.old, change.new))
