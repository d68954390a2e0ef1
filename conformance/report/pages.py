"""The HTML page and the Markdown summary."""

import re
from collections.abc import Sequence
from urllib.parse import quote

import jinja2
from markupsafe import Markup, escape

from conformance.adapter import LEVELS
from conformance.report import plot, speed
from conformance.report.board import Board, Column
from conformance.report.symptoms import symptom
from conformance.results import Run


def html(board: Board, speeds: Sequence[speed.Speed]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("conformance.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    gallery = plot.Gallery()
    environment.filters |= {
        "svg": gallery.show,
        "symptom": lambda fault: _with_code(symptom(fault, board.rules)),
        "counted": _counted,
        "names": _names,
        "provenance": _provenance,
        "duration": speed.duration,
        "times": speed.times,
        "who_is_faster": speed.who_is_faster,
    }
    page = environment.get_template("page.html")
    return page.render(board=board, speeds=speeds, levels=LEVELS, gallery=gallery) + "\n"


def markdown(board: Board, page: str) -> str:
    """A row for each backend, whose faults link to their reproducers on the HTML page at `page`."""
    rows = [["backend", "must faults", "quality faults", "checks passed"], ["---", "---", "--:", "--:"]]
    for column in board.columns:
        link = f"[{_plain(column.run.backend)}]({quote(page)}#{column.anchor})"
        passed = f"{column.all.count('pass')} of {column.all.judged}"
        quality, stream = (len(column.faults_at(level)) for level in LEVELS[1:])
        lesser = f"{quality}, and {stream} of the stream" if stream else str(quality)
        cells = [_must_faults(board, column, quote(page)), lesser, passed]
        rows.append([link, *(cells if column.all.judged else ["not judged", "-", "-"])])
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return f"{table}\n{_runs(board)}\n"


def _must_faults(board: Board, column: Column, page: str) -> str:
    links = [
        f"[{_plain(symptom(fault, board.rules))}]({page}#{column.fault_anchor(fault)})"
        for fault in column.faults_at("must")
    ]
    return "; ".join(links) or "none"


def _runs(board: Board) -> str:
    """When and from which commit each result is. Those that most share are not named."""
    backends: dict[str, list[str]] = {}
    for column in board.columns:
        backends.setdefault(_plain(_provenance(column.run)), []).append(_plain(column.run.backend))
    (usual, _), *others = sorted(backends.items(), key=lambda item: -len(item[1]))
    exceptions = "".join(f" For {', '.join(names)}: {when}." for when, names in others)
    return f"Date and commit of the results: {usual}.{exceptions}"


def _plain(text: str) -> str:
    """Text that Markdown shows as it is, but for a simple name in backticks, which stays code."""
    special = r"`[\w.,\[\]^=-]+`|[^\w .,:'-]|_"
    return re.sub(special, lambda found: found[0] if len(found[0]) > 1 else f"&#{ord(found[0])};", text)


def _with_code(text: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _names(columns: Sequence[Column]) -> str:
    *others, last = (column.run.backend for column in columns)
    return f"{', '.join(others)} and {last}" if others else last


def _provenance(record: Run | speed.Speed) -> str:
    commit = f"commit {record.commit}" if record.commit else "commit not recorded"
    return f"{record.date or 'date not recorded'}, {commit}"
