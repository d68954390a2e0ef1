"""The HTML page and the Markdown summary."""

import re
from collections.abc import Sequence

import jinja2

from conformance.adapter import LEVELS
from conformance.report import plot, speed
from conformance.report.board import Board, Tally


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
        "duration": speed.duration,
        "times": speed.times,
        "bar_width": speed.bar_width,
    }
    page = environment.get_template("page.html")
    return page.render(board=board, speeds=speeds, levels=LEVELS, gallery=gallery) + "\n"


def markdown(board: Board) -> str:
    rows = [["backend", *(f"{level}: passed" for level in LEVELS), "unsupported", "not run"]]
    rows.append(["---", *["--:"] * (len(rows[0]) - 1)])
    for column in board.columns:
        name = re.sub(r"[^\w .-]|_", lambda match: f"&#{ord(match[0])};", column.run.backend)
        left_out = [str(column.all.count(outcome)) for outcome in ("unsupported", "not run")]
        rows.append([name, *map(_passed, column.levels.values()), *left_out])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _passed(tally: Tally) -> str:
    return f"{tally.count('pass')} of {tally.judged}" if tally.judged else "-"
