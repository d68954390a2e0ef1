"""`python -m benchmarks`: our speed over the fastest peer's, and the memory and start-up figures."""

import argparse
import platform
import re
import sys
from pathlib import Path

import torch

from benchmarks import limits, load, output, rows, tables
from benchmarks.case import Entry, label
from benchmarks.timing import Race

_LIBRARIES = ("torch", "numpy", "ml_dtypes", "jax", "numba", "triton", "transformers")


def main(argv: list[str] | None = None) -> None:
    parser = _parser()
    args = parser.parse_args(argv)
    entries = [entry for entry in tables.entries(args.device) if args.only.search(_label(entry))]
    measurements = limits.measurements() if args.device == "cpu" else {}
    figures = {name: measure for name, measure in measurements.items() if args.only.search(name)}
    if not entries and not figures:
        parser.error(f"--only {args.only.pattern!r} matches no row; --list shows them")
    if args.list:
        print(*map(_label, entries), *figures, sep="\n")
        return
    if args.device == "cuda" and not torch.cuda.is_available():
        parser.error("--device cuda needs a GPU that torch can use")
    # A few rows must not replace the last whole table.
    path = args.json or (None if args.only.pattern else Path(f"reports/local/speed-{args.device}.json"))
    try:
        _check_writable(path)
    except OSError as error:
        parser.error(f"--json {path} cannot be written: {error.strerror}")

    measured, race, table, start = [], Race(), [], load.processor_seconds()
    try:
        # Memory first: buffers kept from a large call would hide in the baseline.
        for name, measure in figures.items():
            print(name, file=sys.stderr)
            measured.append(measure())
        for number, entry in enumerate(entries, 1):
            table.append(row := rows.measure(entry, race))
            print(f"[{number}/{len(entries)}] {_label(entry)}: {row.ratio:.2f}x {row.peer}", file=sys.stderr)
    finally:
        measured += [*limits.growth(table), *limits.transposition(table)]
        print(output.text(table, measured))
        print(f"Other processes took {load.foreign_share(start):.0%} of the processors' time.")
    if path:
        path.write_text(output.as_json(table, measured, _hardware(args.device), _versions(args.device)))
        print(f"Wrote {path}")


def _check_writable(path: Path | None) -> None:
    if path and path.exists():
        path.open("a").close()
    elif path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        path.unlink()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--only",
        metavar="PATTERN",
        type=_pattern,
        default="",
        help="the rows whose label matches this regular expression, such as 'headline' or 'unique.*@ 10.5'",
    )
    parser.add_argument("--list", action="store_true", help="print the rows' labels, and measure nothing")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument(
        "--json", metavar="FILE", type=Path, help="default, without --only: reports/local/speed-DEVICE.json"
    )
    return parser


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a regular expression: {error}") from None


def _label(entry: Entry) -> str:
    return label(entry.case.name, entry.case.elements) + " headline" * entry.headline


def _hardware(device: str) -> str:
    from conformance.results import describe_hardware  # asv imports this module under commits that lack it.

    return describe_hardware(torch.cuda.get_device_name() if device == "cuda" else None)


def _versions(device: str) -> dict[str, str]:
    loaded = {name: str(sys.modules[name].__version__) for name in _LIBRARIES if name in sys.modules}
    toolkit = {"cuda": str(torch.version.cuda)} if device == "cuda" else {}
    return {"python": platform.python_version()} | loaded | toolkit


if __name__ == "__main__":
    main()
