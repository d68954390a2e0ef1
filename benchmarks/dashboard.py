"""`make dashboard`: build asv's site from the committed results and a short run of the checkout."""

import argparse
import json
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks import commits
from benchmarks.commits import ROOT, git
from benchmarks.history import SIZES, class_name
from benchmarks.operators import MODELS
from benchmarks.tables import HEADLINES

COMMITTED = ROOT / "reports/history"
_RESULTS = ROOT / ".asv/results"
_MAIN_OPERATORS = [case.operator for case in HEADLINES if case.operator not in MODELS]
_SHORT_RUN = ["2^16", "2^22"]
_FIRST_WITH_OPERATORS = "2190304"


def spread(history: list[str], count: int) -> list[str]:
    """At most `count` commits, evenly spaced, from the newest to the oldest."""
    positions = {round(step * (len(history) - 1) / max(count - 1, 1)) for step in range(count)}
    return [history[position] for position in sorted(positions)]


def selection(operators: str, sizes: list[str]) -> str:
    """asv matches `module.class.method(parameters)`. Peak memory tells only at the largest size."""
    every, largest = "|".join(map(re.escape, sizes)), re.escape(max(sizes, key=SIZES.__getitem__))
    return rf"^history\.({operators})\.(time_.*'({every})'|peakmem_.*'{largest}')"


def remove_paths(result: Path) -> None:
    """asv labels a run with its interpreter's path, which would give each clone a line of its own."""
    python = "{}.{}".format(*sys.version_info)
    content = json.loads(result.read_text()) | {"env_name": f"py{python}", "python": python}
    content["params"]["python"] = python
    # One benchmark a line, so that a diff shows which changed.
    result.write_text(json.dumps(content, separators=(",", ":")).replace('"history.', '\n"history.') + "\n")


def copy(result: Path, folder: Path) -> None:
    """A result file and its machine's, to another tree of results."""
    target = folder / result.parent.name
    target.mkdir(parents=True, exist_ok=True)
    shutil.copy(result.with_name("machine.json"), target)
    shutil.copy(result, target / f"{result.name[:8]}-recorded.json")


def main() -> None:
    parser = _parser()
    args = parser.parse_args()
    try:
        past = [*map(commits.resolve, args.commit), *_past_commits(args.commits)]
    except ValueError as error:
        parser.error(str(error))
    if args.record and not past:
        parser.error("--record needs --commit or --commits: the checkout may differ from its commit")

    machine = _register_machine()
    sources = {commit: commits.extract(commit) for commit in past} or {commits.resolve("HEAD"): ROOT}
    failed = False
    for commit, source in sources.items():
        failed |= _run(commit, source, machine, selection(args.operators, args.sizes))
        result = max((_RESULTS / machine).glob(f"{commit[:8]}-*.json"), key=os.path.getmtime)
        remove_paths(result)
        if args.record:
            copy(result, COMMITTED)
    _add_committed_results()
    _asv("publish", "--no-pull")
    print(f"The site is in {ROOT / '.asv/html'}. Open it with: {sys.executable} -m asv preview")
    sys.exit("Some benchmarks failed; see above." if failed else 0)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dashboard", description=__doc__)
    parser.add_argument(
        "--commit", nargs="+", default=[], help="measure these commits in place of the checkout"
    )
    parser.add_argument(
        "--commits", type=int, metavar="N", help="measure N commits from across the history in its place"
    )
    parser.add_argument(
        "--record",
        action="store_true",
        help="copy those commits' results to reports/history, to be committed",
    )
    parser.add_argument(
        "--operators",
        metavar="PATTERN",
        default="|".join(map(class_name, _MAIN_OPERATORS)),
        help="a regular expression for whole names, such as 'init_.*', or '.*' (default: the headline ones)",
    )
    parser.add_argument(
        "--sizes", nargs="+", choices=SIZES, default=_SHORT_RUN, help=f"default: {' '.join(_SHORT_RUN)}"
    )
    return parser


def _past_commits(count: int | None) -> list[str]:
    """Of HEAD and the commits that changed `impl` since it had an operator. asv shows first parents only."""
    if count is None:
        return []
    if count < 1:
        raise ValueError(f"--commits must be at least 1; got {count}")
    first = commits.resolve(_FIRST_WITH_OPERATORS)
    changes = git("rev-list", "--first-parent", f"{first}^..HEAD", "--", "impl")
    candidates = list(dict.fromkeys([commits.resolve("HEAD"), *changes]))
    return [_importable(candidates, commit) for commit in spread(candidates, count)]


def _importable(candidates: list[str], wanted: str) -> str:
    """`wanted`, or the next newer commit whose `impl` imports: one that does not cannot be measured."""

    def imports(commit: str) -> bool:
        command = [sys.executable, "-c", "import impl"]
        return subprocess.run(command, cwd=commits.extract(commit), capture_output=True).returncode == 0

    return next(filter(imports, reversed(candidates[: candidates.index(wanted) + 1])), wanted)


def _register_machine() -> str:
    """It is named for its hardware, not its host, so that like machines continue one line."""
    from asv.machine import Machine, MachineCollection

    facts = Machine.get_defaults()
    name = re.sub(r"\W+", "-", f"{facts['cpu']} {facts['num_cpu']} cores").strip("-")
    MachineCollection.save(name, facts | {"machine": name, "os": platform.system(), "ram": ""})
    return name


def _run(commit: str, source: Path, machine: str, benchmarks: str) -> bool:
    """Measure the `impl` in `source`, in this environment. asv's status 2 is a failed benchmark."""
    arguments = ["--python=same", f"--set-commit-hash={commit}", f"--machine={machine}", "--no-pull"]
    return _asv("run", *arguments, "--bench", benchmarks, allowed=(0, 2), ASV_PYTHONPATH=str(source)) == 2


def _add_committed_results() -> None:
    """Those whose commits this clone has: asv cannot place the others, which a shallow clone lacks."""
    known = {commit[:8] for commit in git("rev-list", "--first-parent", "HEAD")}
    for result in COMMITTED.glob("*/*-recorded.json"):
        if result.name[:8] in known:
            copy(result, _RESULTS)


def _asv(*arguments: str, allowed: tuple[int, ...] = (0,), **environment: str) -> int:
    command = [sys.executable, "-m", "asv", *arguments]
    status = subprocess.run(command, cwd=ROOT, env=os.environ | environment).returncode
    if status not in allowed:
        sys.exit(f"asv {arguments[0]} failed with status {status}")
    return status


if __name__ == "__main__":
    main()
