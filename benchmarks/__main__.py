"""`python -m benchmarks`: our speed over the fastest peer's, and the memory and start-up figures."""

import argparse
import contextlib
import platform
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import torch

from benchmarks import commits, limits, load, narrow_peers, output, rows, tables
from benchmarks.baseline import Baseline
from benchmarks.case import BASELINE, Entry, label
from benchmarks.mkl import Ars5
from benchmarks.timing import Race

_LIBRARIES = ("torch", "numpy", "ml_dtypes", "jax", "numba", "triton", "transformers")
T = TypeVar("T")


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
    if args.device == "cuda" and args.mkl:
        parser.error("--mkl is a peer on the CPU only")
    if args.device == "cuda" and not torch.cuda.is_available():
        parser.error("--device cuda needs a GPU that torch can use")
    # A few rows must not replace the last whole table.
    path = args.json or (None if args.only.pattern else Path(f"reports/local/speed-{args.device}.json"))
    try:
        _check_writable(path)
    except OSError as error:
        parser.error(f"--json {path} cannot be written: {error.strerror}")

    measured, table, start = [], [], load.processor_seconds()
    try:
        # Memory first: buffers kept from a large call would hide in the baseline.
        for name, measure in figures.items():
            print(name, file=sys.stderr)
            measured.append(measure())
        with _race(args.baseline, args.mkl) as race:
            for number, entry in enumerate(entries, 1):
                table.append(row := rows.measure(entry, race))
                progress = f"[{number}/{len(entries)}] {_label(entry)}: {row.ratio:.2f}x {row.peer}"
                print(progress, file=sys.stderr)
    finally:
        measured += [*limits.growth(table), *limits.transposition(table)]
        print(output.text(table, measured))
        print(f"Other processes took {load.foreign_share(start):.0%} of the processors' time.")
    if path:
        path.write_text(output.as_json(table, measured, _about(args.device, args.baseline, args.mkl)))
        print(f"Wrote {path}")


@contextlib.contextmanager
def _race(baseline: str | None, mkl: Ars5 | None) -> Iterator[Race]:
    guests = {"torchao": narrow_peers.torchao, "nearest": narrow_peers.own_nearest}
    if mkl:
        guests["mkl"] = mkl.stopwatch
    if baseline is None:
        yield Race(guests)
        return
    with Baseline(commits.extract(baseline)) as past:
        yield Race({BASELINE: past.stopwatch, **guests})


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
        type=_argument(_pattern),
        default="",
        help="the rows whose label matches this regular expression, such as 'headline' or 'unique.*@ 10.5'",
    )
    parser.add_argument("--list", action="store_true", help="print the rows' labels, and measure nothing")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument(
        "--baseline",
        metavar="COMMIT",
        type=_argument(commits.resolve),
        help="also time this commit's impl, and take the lines from its figures",
    )
    parser.add_argument(
        "--mkl",
        metavar="PREFIX",
        type=_argument(lambda text: Ars5(Path(text))),
        help="also time oneMKL's ARS-5, from the environment that `pip install mkl` was run in",
    )
    parser.add_argument(
        "--json", metavar="FILE", type=Path, help="default, without --only: reports/local/speed-DEVICE.json"
    )
    return parser


def _argument(read: Callable[[str], T]) -> Callable[[str], T]:
    """argparse shows only the message of an ArgumentTypeError."""

    def checked(text: str) -> T:
        try:
            return read(text)
        except (OSError, ValueError) as error:
            raise argparse.ArgumentTypeError(error) from None

    return checked


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise ValueError(f"{text!r} is not a regular expression: {error}") from None


def _label(entry: Entry) -> str:
    return label(entry.case.name, entry.case.elements) + " headline" * entry.headline


def _about(device: str, baseline: str | None, mkl: Ars5 | None) -> dict[str, object]:
    from conformance import results  # asv imports this module under commits that lack it.

    versions = {"python": platform.python_version()}
    versions |= {name: str(sys.modules[name].__version__) for name in _LIBRARIES if name in sys.modules}
    versions |= {"cuda": str(torch.version.cuda)} if device == "cuda" else {}
    versions |= {"mkl": mkl.version()} if mkl else {}
    return {
        "commit": results.current_commit(),
        "date": results.current_date(),
        "baseline": baseline and baseline[:7],
        "hardware": results.describe_hardware(torch.cuda.get_device_name() if device == "cuda" else None),
        "versions": versions,
    }


if __name__ == "__main__":
    main()
