"""`make dashboard`: measure commits from across the history with asv, and build its site."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.history import SIZES, class_name
from benchmarks.operators import MODELS
from benchmarks.tables import HEADLINES

_ROOT = Path(__file__).parents[1]
_MAIN_OPERATORS = [case.operator for case in HEADLINES if case.operator not in MODELS]
_FIRST_OPERATOR = "impl/samplers/uniform.py"


def spread(commits: list[str], count: int) -> list[str]:
    """At most `count` commits, evenly spaced, from the newest to the oldest."""
    positions = {round(step * (len(commits) - 1) / max(count - 1, 1)) for step in range(count)}
    return [commits[position] for position in sorted(positions)]


def selection(operators: str, sizes: list[str]) -> str:
    """asv matches `module.class.method(parameters)`."""
    return rf"^history\.({operators})\..*'({'|'.join(map(re.escape, sizes))})'"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dashboard", description=__doc__)
    parser.add_argument("--commits", type=int, default=5, help="how many to measure (default: 5)")
    parser.add_argument(
        "--operators",
        metavar="PATTERN",
        default="|".join(map(class_name, _MAIN_OPERATORS)),
        help="a regular expression for whole names, such as 'init_.*', or '.*' (default: the headline ones)",
    )
    parser.add_argument(
        "--sizes",
        nargs="+",
        choices=SIZES,
        help="for every commit (default: all, but the largest for the newest only)",
    )
    args = parser.parse_args()
    if args.commits < 1:
        parser.error(f"--commits must be at least 1; got {args.commits}")
    commits = _commits()
    newest, *older = (_importable(commits, commit) for commit in spread(commits, args.commits))
    _asv("machine", "--yes")
    # The peers take seconds a call at the largest size, so by default only the newest commit gets it.
    failed = _run(newest, selection(args.operators, args.sizes or [*SIZES]))
    for commit in older:
        failed |= _run(commit, selection(args.operators, args.sizes or [*SIZES][:-1]))
    _asv("publish")
    print(f"The site is in {_ROOT / '.asv/html'}. Open it with: {sys.executable} -m asv preview")
    sys.exit("Some benchmarks failed; see above." if failed else 0)


def _commits() -> list[str]:
    """HEAD, and each commit that changed `impl` since it had an operator. asv shows first parents only."""
    first = _log(_FIRST_OPERATOR)[-1]
    changes = _log("impl")
    return list(dict.fromkeys([_log(".")[0], *changes[: changes.index(first) + 1]]))


def _importable(commits: list[str], wanted: str) -> str:
    """`wanted`, or the next newer commit whose `impl` imports: one that does not cannot be measured."""
    newer = reversed(commits[: commits.index(wanted) + 1])
    return next(filter(_imports, newer), wanted)


def _imports(commit: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "impl.zip")
        subprocess.run(["git", "archive", "--output", archive, commit, "impl"], cwd=_ROOT, check=True)
        command = [sys.executable, "-c", "import sys; sys.path.insert(0, 'impl.zip'); import impl"]
        return subprocess.run(command, cwd=folder, capture_output=True).returncode == 0


def _log(path: str) -> list[str]:
    command = ["git", "log", "--first-parent", "--format=%H", "--", path]
    return subprocess.check_output(command, cwd=_ROOT, text=True).split()


def _run(commit: str, benchmarks: str) -> bool:
    """Whether a benchmark failed, which asv reports as status 2."""
    return _asv("run", f"{commit}^!", "--bench", benchmarks, allowed=(0, 2)) == 2


def _asv(*arguments: str, allowed: tuple[int, ...] = (0,)) -> int:
    status = subprocess.run([sys.executable, "-m", "asv", *arguments], cwd=_ROOT).returncode
    if status not in allowed:
        sys.exit(f"asv {arguments[0]} failed with status {status}")
    return status


if __name__ == "__main__":
    main()
