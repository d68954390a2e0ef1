"""The tables as text, and as the JSON that the scoreboard reads."""

import json
from dataclasses import asdict
from typing import Any

from benchmarks.case import BASELINE, size_name
from benchmarks.limits import Limit
from benchmarks.rows import Row

FORMAT = 1


def text(rows: list[Row], limits: list[Limit]) -> str:
    """The headline rows come last, where a terminal leaves them in view."""
    under, over = sum(row.verdict == "UNDER" for row in rows), sum(limit.is_over for limit in limits)
    sections = [
        _speed_table("Sweep, worst ratio first", [row for row in rows if not row.entry.headline]),
        _limit_table(limits),
        _speed_table("Headline, worst ratio first", [row for row in rows if row.entry.headline]),
        f"{under} of {len(rows)} rows are UNDER their line; "
        f"{over} of {len(limits)} figures are OVER their ceiling.",
    ]
    return "\n\n".join(filter(None, sections))


def as_json(rows: list[Row], limits: list[Limit], about: dict[str, object]) -> str:
    """`about` describes the run: its hardware, versions, commit and date."""
    ordered = sorted(rows, key=lambda row: (not row.entry.headline, row.ratio))
    content = {
        "format": FORMAT,
        **about,
        "rows": [_record(row) for row in ordered],
        "limits": [asdict(limit) | {"value": _rounded(limit.value)} for limit in limits],
    }
    # One row a line, so that a diff shows which changed.
    return json.dumps(content, separators=(",", ":")).replace('{"case":', '\n{"case":') + "\n"


def _record(row: Row) -> dict[str, Any]:
    case, baseline = row.entry.case, row.times.get(BASELINE)
    optional = {
        "headline": row.entry.headline,
        "must": row.must and _rounded(row.must),
        "aim": row.aim,
        "verdict": row.verdict,
        "baseline_seconds": baseline and _rounded(baseline),
        "bandwidth_share": row.bandwidth_share and _rounded(row.bandwidth_share),
        "other_peers": {name: _rounded(row.times[name]) for name in _other_peers(row)},
    }
    return {
        "case": case.name,
        "elements": case.elements,
        "seconds": _rounded(row.times["impl"]),
        "peer": row.peer,
        "peer_seconds": _rounded(row.peer_seconds),
    } | {key: value for key, value in optional.items() if value}


def _other_peers(row: Row) -> list[str]:
    return [name for name in row.times if name not in ("impl", BASELINE, row.peer)]


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def _speed_table(title: str, rows: list[Row]) -> str:
    header = [
        "case",
        "elements",
        "impl",
        "peer",
        "its time",
        "ratio",
        "must",
        "aim",
        "verdict",
        "against baseline",
        "bandwidth",
        "others",
    ]
    return _table(title, header, [_speed_cells(row) for row in sorted(rows, key=lambda row: row.ratio)])


def _speed_cells(row: Row) -> list[str]:
    from conformance.report.speed import duration  # asv imports this module under commits that lack it.

    case, ours = row.entry.case, row.times["impl"]
    return [
        *(case.name, size_name(case.elements), duration(ours), row.peer, duration(row.peer_seconds)),
        f"{_rounded(row.ratio):g}x",
        *(f"{_rounded(line):g}" if line else "" for line in (row.must, row.aim)),
        row.verdict,
        f"{_rounded(row.times[BASELINE] / ours):g}x" if BASELINE in row.times else "",
        "" if row.bandwidth_share is None else f"{row.bandwidth_share:.0%}",
        ", ".join(f"{name} {_rounded(row.times[name] / ours):g}x" for name in _other_peers(row)),
    ]


def _limit_table(limits: list[Limit]) -> str:
    cells = [
        [
            limit.case,
            f"{limit.value:.2f} {limit.unit}",
            f"{limit.ceiling:g}",
            "OVER" * limit.is_over,
            limit.note,
        ]
        for limit in sorted(
            limits, key=lambda limit: (limit.case.split(":")[0], -limit.value / limit.ceiling)
        )
    ]
    return _table(
        "Ceilings, worst of each kind first", ["figure", "value", "ceiling", "verdict", "peer"], cells
    )


def _table(title: str, header: list[str], cells: list[list[str]]) -> str:
    """Columns that are empty throughout are left out."""
    if not cells:
        return ""
    columns = [column for column in zip(header, *cells, strict=True) if any(column[1:])]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join([title, *("  ".join(line).rstrip() for line in zip(*padded, strict=True))])
