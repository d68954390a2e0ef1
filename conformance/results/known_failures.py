"""A backend's known-failures file: one id or pattern a line, and after a `#` the reason."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from conformance.harness.check import matches

FORMAT = 1


@dataclass(frozen=True)
class Entry:
    pattern: str
    reason: str
    place: str


def read(path: Path) -> list[Entry]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    declared = re.search(r"^\s*#\s*format:\s*(\d+)\s*$", text, re.MULTILINE)
    if declared and int(declared[1]) != FORMAT:
        raise ValueError(f"{path} has format {declared[1]}; this version reads format {FORMAT}")
    lines = enumerate((line.partition("#") for line in text.split("\n")), start=1)
    return [
        Entry(id.strip(), why.strip(), f"{path}:{number}") for number, (id, _, why) in lines if id.strip()
    ]


def stale(entries: Iterable[Entry], ids: list[str], outcomes: Mapping[str, str]) -> list[str]:
    """A sentence for each entry that excuses nothing. One whose checks were not all run is left alone."""
    sentences = []
    for entry in entries:
        seen = {outcomes.get(id, "not run") for id in ids if matches(id, entry.pattern)}
        if seen <= {"pass", "unsupported"}:
            sentences.append(
                f"{entry.place}: {entry.pattern} {'no longer fails' if seen else 'names no check'}"
            )
    return sentences
