"""Prove and time the CUDA backend on the card at hand: `python -m tools.gpu [STEP...]`, from a bare checkout.

It needs torch, Triton, Numba, SciPy and pytest, and uses pytest-xdist and JAX if they are there.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import torch

from impl.backends.selection import triton_runs_here

ROOT = Path(__file__).parents[1]
TESTS = ("tests/backends/devices", "tests/backends/cuda/test_on_a_card.py", "tests/init/test_on_cuda.py")
OUTCOMES = {"failure": "failed", "error": "failed", "skipped": "not run"}


def python(*arguments: object) -> int:
    """Its output is printed whole when it ends, since several run at once."""
    command = [sys.executable, "-m", *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(f"$ python {' '.join(command[1:])}\n{done.stdout}", flush=True)
    return done.returncode


def tests(reports: Path) -> bool:
    """Bits, word counts, huge tensors, streams, graphs and the sanitizer. A skipped test is no pass."""
    workers = ["-n", min(os.cpu_count() or 1, 8)] if importlib.util.find_spec("xdist") else []
    outcomes: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    statuses = []
    with tempfile.TemporaryDirectory() as folder:
        junit = Path(folder, "junit.xml")
        # The huge tensors take up to 60 GB, so those tests run one at a time.
        for selection in (["-k", "not test_huge", *workers], ["-k", "test_huge"]):
            statuses.append(python("pytest", "-q", "--tb=short", "--junitxml", junit, *TESTS, *selection))
            for case in ElementTree.parse(junit).iter("testcase"):
                outcome = next((OUTCOMES[child.tag] for child in case if child.tag in OUTCOMES), "passed")
                outcomes[case.attrib["name"].partition("[")[0]][outcome] += 1
    versions = {
        name: importlib.import_module(name).__version__ for name in ("torch", "triton", "numba", "numpy")
    }
    report = {"format": 1, "hardware": torch.cuda.get_device_name(), "versions": versions, "tests": outcomes}
    (reports / "tests-cuda.json").write_text(json.dumps(report, indent=1, sort_keys=True) + "\n")
    return not any(statuses) and all(list(counts) == ["passed"] for counts in outcomes.values())


def conformance(reports: Path) -> bool:
    def check(backend: str) -> int:
        results = reports / f"conformance-{backend}.json"
        return python("conformance", "run", "--backend", backend, "--json", results, "--no-summary")

    peers = ["torch-cuda", *(["jax-cuda"] if importlib.util.find_spec("jax") else [])]
    with ThreadPoolExecutor() as pool:
        ours, *theirs = pool.map(check, ["impl-cuda", *peers])
    return ours == 0 and all(status in (0, 1) for status in theirs)  # A peer's failed check is a result.


def speed(reports: Path) -> bool:
    return python("benchmarks", "--device", "cuda", "--json", reports / "speed-cuda.json") == 0


def main() -> int:
    steps = {step.__name__: step for step in (speed, tests, conformance)}
    parser = argparse.ArgumentParser(prog="python -m tools.gpu", description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"any of {', '.join(steps)} (default: all)")
    parser.add_argument("--reports", type=Path, default=ROOT / "reports", help="where the JSON files go")
    arguments = parser.parse_args()
    if unknown := set(arguments.steps) - set(steps):
        parser.error(f"no such step: {', '.join(sorted(unknown))}")
    if not torch.cuda.is_available():
        parser.error(
            f"torch {torch.__version__} sees no CUDA device; `make test` checks what it can without one"
        )
    if not triton_runs_here():
        parser.error("the host copy would serve this card, so no kernel would be checked: see docs/cuda.md")
    arguments.reports.mkdir(parents=True, exist_ok=True)
    chosen, reports = arguments.steps or list(steps), arguments.reports.resolve()
    passed = {"speed": speed(reports)} if "speed" in chosen else {}  # Timed on a card that is otherwise idle.
    checks = [name for name in chosen if name != "speed"]
    with ThreadPoolExecutor() as pool:
        passed |= zip(checks, pool.map(lambda name: steps[name](reports), checks), strict=True)
    print(", ".join(f"{name}: {'ok' if ok else 'FAILED'}" for name, ok in passed.items()))
    return 0 if all(passed.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
