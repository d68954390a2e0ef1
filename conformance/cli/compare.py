"""`python -m conformance compare OLD.json NEW.json`."""

import argparse
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from conformance import results
from conformance.results import Run
from conformance.results.changes import ABSENT, Change, changes, paired_runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, help="a result file, written by run --json")
    parser.add_argument("new", type=Path, help="a later result file")
    parser.add_argument("--cases", action="store_true", help="give each case a line of its own")


def main(args: argparse.Namespace) -> int:
    """0 if every pass still passes, 1 if one became anything else, 2 for a bad file."""
    try:
        pairs = paired_runs(results.read(args.old), results.read(args.new))
        if not any(old and new for old, new in pairs):
            raise ValueError(f"{args.old} and {args.new} have no backend in common")
    except (OSError, ValueError) as error:
        print(f"conformance compare: {error}", file=sys.stderr)
        return 2
    regressions = 0
    for old, new in pairs:
        found = changes(old, new)
        regressions += sum(len(change.cases) for change in found if change.is_regression)
        print(" -> ".join(dict.fromkeys(run.backend for run in (old, new) if run)))
        lines = [*_circumstances(old, new), *_described(found, args.cases)]
        print("".join(f"  {line}\n" for line in lines))
    if regressions:
        print(f"{_cases(regressions)} passed before and {'does' if regressions == 1 else 'do'} not now.")
        return 1
    print("Every case that passed still passes.")
    return 0


def _circumstances(old: Run | None, new: Run | None) -> Iterator[str]:
    if not (old and new):
        yield f"Only the {'old' if old else 'new'} file has this backend."
        return
    before, after = (
        {"commit": run.commit, "date": run.date, "tier": run.tier, "hardware": run.hardware}
        | run.versions
        | run.conventions
        for run in (old, new)
    )
    for name in before | after:
        if (was := before.get(name)) != (now := after.get(name)) and (was or now):
            yield f"{name}: {'unknown' if was is None else was} -> {'unknown' if now is None else now}"


def _described(found: list[Change], each_case: bool) -> Iterator[str]:
    if not found:
        yield "No outcome changed."
    for (old, new), group in groupby(found, lambda change: (change.old, change.new)):
        alike = list(group)
        count = _cases(sum(len(change.cases) for change in alike))
        yield f"{'REGRESSION ' * alike[0].is_regression}{old} -> {new}: {count}"
        for change in alike:
            for result in change.cases if each_case else change.cases[:1]:
                others = 0 if each_case else len(change.cases) - 1
                name = f"{result.id} and {others} more" if others else result.id
                is_news = result.message and new not in ("pass", ABSENT)
                yield f"  {name} ({result.level}){f': {result.message}' if is_news else ''}"


def _cases(count: int) -> str:
    return "1 case" if count == 1 else f"{count:,} cases"
