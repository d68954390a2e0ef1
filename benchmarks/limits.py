"""Figures that are held to a ceiling, not to a peer: memory, start-up, and growth."""

import functools
import subprocess
import sys
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks import calls, memory
from benchmarks.case import Case, label
from benchmarks.inputs import GPT2_SMALL
from benchmarks.operators import MODELS, OPERATORS
from benchmarks.rows import Row
from benchmarks.tables import HUGE, LARGE

MB = 10**6
_WARM_UP_ELEMENTS = 2**20
_FIRST_VALUE = "import impl; impl.uniform(1000, seed=0)"
_FILLS = [
    "uniform",
    "uniform out=",
    "normal out=",
    "truncated_normal out=",
    "bernoulli",
    "init.kaiming_uniform_",
]
_MEMORY_CEILINGS = {
    **{Case(name, size): 1 for name in [*_FILLS, "cast stochastic"] for size in (LARGE, HUGE)},
    **{Case("uniform out=", HUGE, layout=layout): 1 for layout in ("transposed", "sliced")},
    **{Case(name, size): 4 for name in ("unique", "unique_all") for size in (LARGE, HUGE)},
    Case("unique_all", HUGE, data="all-pattern"): 4,
    Case("unique_all", HUGE, layout="transposed"): 4,
    **{Case(f"quantize to {format}", HUGE): 2 for format in ("mxfp8", "mxfp4", "nvfp4")},
    **{Case(name, GPT2_SMALL): 16 for name in MODELS},
}


@dataclass(frozen=True)
class Limit:
    case: str
    value: float
    ceiling: float
    unit: str
    note: str = ""

    @property
    def is_over(self) -> bool:
        return self.value > self.ceiling


def measurements() -> dict[str, Callable[[], Limit]]:
    """By the label that `--only` searches."""
    names = {f"extra memory: {label(case.name, case.elements)}": case for case in _MEMORY_CEILINGS}
    return {name: functools.partial(_extra_memory, name, case) for name, case in names.items()} | {
        "start-up": _start_up
    }


def extra_bytes(case: Case) -> int:
    """The rise of the peak, less new results. A smaller call loads the libraries and kernels first."""
    calls.prepare(replace(case, elements=min(case.elements, _WARM_UP_ELEMENTS)), "impl")()
    rise, result = memory.rise(calls.prepare(case, "impl"))
    return max(rise - (0 if "out" in OPERATORS[case.operator].needs else calls.result_bytes(result)), 0)


def growth(rows: list[Row]) -> Iterator[Limit]:
    """Time an element at the largest size over the one before, where linear growth gives 1."""
    by_case = {row.entry.case: row for row in rows}
    for case, row in by_case.items():
        if case.elements == HUGE and (smaller := by_case.get(replace(case, elements=LARGE))):
            ours = row.times["impl"] / smaller.times["impl"] * LARGE / HUGE
            peer = row.peer_seconds / smaller.peer_seconds * LARGE / HUGE
            yield Limit(f"growth from 10^7 to 10^8: {case.name}", ours, 2, "x", f"{row.peer} {peer:.2f}")


def transposition(rows: list[Row]) -> Iterator[Limit]:
    """A large transposed target's time over a contiguous one's."""
    seconds = {row.entry.case: row.times["impl"] for row in rows}
    for case in seconds:
        large_target = case.elements >= LARGE and "out" in OPERATORS[case.operator].needs
        if (
            large_target
            and case.layout == "transposed"
            and (plain := seconds.get(replace(case, layout="contiguous")))
        ):
            name = f"transposed over contiguous: {label(case.operator, case.elements)}"
            yield Limit(name, seconds[case] / plain, 1.25, "x")


def _extra_memory(name: str, case: Case) -> Limit:
    return Limit(name, extra_bytes(case) / MB, _MEMORY_CEILINGS[case], "MB")


def _start_up() -> Limit:
    """The first of the processes fills the cache of kernels."""
    ours, peer = map(_process_seconds, (_FIRST_VALUE, "import torch; torch.rand(1000, dtype=torch.bfloat16)"))
    return Limit("start-up: a second process, to its first value", ours, 1, "s", f"torch {peer:.2f}")


def _process_seconds(code: str) -> float:
    command = [sys.executable, "-W", "ignore", "-c", code]
    run = functools.partial(subprocess.run, command, check=True, cwd=Path(__file__).parents[1])
    return min(timeit.repeat(run, number=1, repeat=4))
