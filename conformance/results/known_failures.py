"""A backend's known-failures file: one id or pattern a line, and after a `#` the reason."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance.harness.check import matches
from conformance.results.faults import distinct_faults
from conformance.results.result_file import Result, Run

FORMAT = 1
_DECLARATION = re.compile(r"^\s*#\s*format:\s*(\d+)\s*$", re.MULTILINE)


@dataclass(frozen=True)
class Entry:
    pattern: str
    reason: str
    path: Path
    line: int

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"


def read(path: Path) -> list[Entry]:
    lines = enumerate((line.partition("#") for line in _text(path).split("\n")), start=1)
    return [Entry(id.strip(), why.strip(), path, number) for number, (id, _, why) in lines if id.strip()]


def _text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    declared = _DECLARATION.search(text)
    if declared and int(declared[1]) != FORMAT:
        raise ValueError(f"{path} has format {declared[1]}; this version reads format {FORMAT}")
    return text


def stale(entries: Iterable[Entry], ids: Sequence[str], results: Iterable[Result]) -> dict[Entry, str]:
    """The entries that excuse nothing, and why. One whose checks were not all run is left alone."""
    outcomes = {result.id: result.outcome for result in results}
    found = {}
    for entry in entries:
        seen = {outcomes.get(id, "not run") for id in ids if matches(id, entry.pattern)}
        if seen <= {"pass", "unsupported"}:
            found[entry] = "no longer fails" if seen else "names no check"
    return found


def refuse_to_overwrite(path: Path, ids: Sequence[str]) -> None:
    """Raise `ValueError` if `path` holds something else, all of which `update` would drop as stale."""
    if not path.exists() or _DECLARATION.search(_text(path)):
        return
    for entry in read(path):
        if not any(matches(id, entry.pattern) for id in ids):
            raise ValueError(
                f"{path} will not be overwritten, as line {entry.line} names no check. "
                f"If it is a known-failures file, start it with '# format: {FORMAT}'"
            )


def update(path: Path, run: Run, ids: Sequence[str], known: Iterable[Entry] = ()) -> tuple[int, int]:
    """Add the run's failures to the file, drop its stale entries, and say how many of each there were.

    Every other line stays. An entry that is added takes its reason from `known`, if it has one there.
    """
    text, entries = (_text(path), read(path)) if path.exists() else ("", [])
    dropped = {entry.line for entry in stale(entries, ids, run.results)}
    kept = "\n".join(line for number, line in enumerate(text.split("\n"), 1) if number not in dropped)
    head = kept if _DECLARATION.search(kept) else f"# format: {FORMAT}\n{kept}"
    added = {id: why for id, why in _reasons(run, known).items() if not _entry_for(id, entries)}
    lines = [head.rstrip(), *(f"{id}  # {why}" for id, why in added.items())]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8", errors="backslashreplace")
    return len(added), len(dropped)


def _reasons(run: Run, known: Iterable[Entry]) -> Mapping[str, str]:
    """By whole id, never by pattern, so that a case that starts to fail later is not excused."""
    known = [entry for entry in known if entry.reason]
    return {
        result.id: entry.reason if (entry := _entry_for(result.id, known)) else _first_sentence(result)
        for fault in distinct_faults(run)
        for result in fault.results
    }


def _entry_for(id: str, entries: Iterable[Entry]) -> Entry | None:
    return next((entry for entry in entries if matches(id, entry.pattern)), None)


def _first_sentence(result: Result) -> str:
    return " ".join(result.message.split()).partition(". ")[0].rstrip(".")
