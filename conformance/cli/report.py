"""`python -m conformance report`: one page from result and speed files."""

import argparse
import sys
from pathlib import Path

from conformance import results
from conformance.report import pages, plot, speed
from conformance.report.board import Board


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="a result file, a speed-*.json file, or a directory's conformance-*.json and speed-*.json",
    )
    parser.add_argument("--html", type=Path, required=True, metavar="FILE", help="the page to write")
    parser.add_argument(
        "--markdown", type=Path, metavar="FILE", help="also write each backend's faults as a table"
    )
    parser.add_argument("--plot", nargs=2, metavar=("ID@BACKEND", "FILE"), help="also write one plot as SVG")


def main(args: argparse.Namespace) -> int:
    try:
        for path, text in _render(args).items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8", errors="backslashreplace")
            print(f"Wrote {path}")
    except (OSError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 4
    return 0


def _render(args: argparse.Namespace) -> dict[Path, str]:
    files = [file for path in args.paths for file in _files_in(path)]
    speed_files = [file for file in files if file.name.startswith("speed-")]
    board = Board(results.read(file) for file in files if file not in speed_files)
    if not board.columns:
        raise ValueError(f"no results in {', '.join(map(str, args.paths))}")
    outputs = {args.html: pages.html(board, [speed.read(file) for file in speed_files])}
    if args.markdown:
        outputs[args.markdown] = pages.markdown(board, args.html.as_posix())
    if args.plot:
        outputs[Path(args.plot[1])] = _figure(board, args.plot[0])
    if inputs := {path.resolve() for path in outputs} & {file.resolve() for file in files}:
        raise ValueError(f"{inputs.pop()} is an input, and will not be overwritten")
    return outputs


def _files_in(path: Path) -> list[Path]:
    return sorted([*path.glob("conformance-*.json"), *path.glob("speed-*.json")]) if path.is_dir() else [path]


def _figure(board: Board, name: str) -> str:
    for column in board.columns:
        for result in column.run.results:
            if result.plot and name == f"{result.id}@{column.run.backend}":
                return plot.figure(result.plot, f"{column.run.backend}: {result.id}")
    raise ValueError(f"--plot {name!r} is not a failure with a plot")
