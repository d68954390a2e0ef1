"""What the terminal says at the end of a run."""

from collections import Counter
from collections.abc import Iterator

from conformance.adapter import LEVELS
from conformance.harness.verdict import OUTCOMES
from conformance.results import Run


def table(runs: list[Run]) -> Iterator[str]:
    width = max(len("backend"), *(len(run.backend) for run in runs))
    yield "  ".join([f"{'backend':{width}}", f"{'level':7}", *OUTCOMES])
    for run in runs:
        for level in LEVELS:
            if counts := Counter(result.outcome for result in run.results if result.level == level):
                cells = [f"{counts[outcome]:{len(outcome)}}" for outcome in OUTCOMES]
                yield "  ".join([f"{run.backend:{width}}", f"{level:7}", *cells])


def failures_past_the_level(run: Run) -> Iterator[str]:
    for result in run.results:
        if result.outcome == "fail" and LEVELS.index(result.level) > LEVELS.index(run.held_to):
            yield f"{result.id}: {result.message}"
            yield f"    Repeat: {result.command}"
