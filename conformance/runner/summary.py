"""The words and the table that the terminal shows."""

import textwrap
from collections import Counter
from collections.abc import Iterator

from conformance.adapter import LEVELS
from conformance.checks.catalogue import all_checks
from conformance.harness.verdict import OUTCOMES
from conformance.results import Fault, Run
from conformance.runner.backend_under_test import Attempt

LINES_OF_OUTPUT = 30


def counted(outcomes: Counter[str]) -> str:
    return ", ".join(
        f"{outcomes[outcome]} {outcome}" for outcome in (*OUTCOMES, "error") if outcomes[outcome]
    )


def account(fault: Fault, attempt: Attempt) -> str:
    """A fault by one of its cases, which `attempt` ran."""
    result = attempt.result
    if result.required:
        title = f"A required operator is unsupported in {_cases(len(fault.results))}"
        return f"{title}\n  {result.id}: {result.message}\n  Repeat: {result.command}"
    rule = next(check.rule for check in all_checks() if check.id == result.id)
    others = Counter(other.family for other in fault.consequences)
    output = attempt.output.rstrip().splitlines()
    if len(output) > LINES_OF_OUTPUT:
        output[LINES_OF_OUTPUT // 2 : -LINES_OF_OUTPUT // 2] = ["..."]
    lines = [
        f"{result.id}: {result.message}",
        f"Rule: {rule}.",
        result.calls and f"Call: {result.calls}",
        others and f"With it fail: {', '.join(f'{family} ({n})' for family, n in others.items())}",
        attempt.trace.strip(),
        output and "Output of the backend:\n" + textwrap.indent("\n".join(output), "  "),
        f"Repeat: {result.command}",
    ]
    title = f"{fault.family} ({fault.level}) fails in {_cases(len(fault.cases))}"
    if len(methods := dict.fromkeys(case.method for case in fault.cases if case.method)) > 1:
        title += f", of {', '.join(methods)}"
    return "\n".join([title, *(textwrap.indent(str(line), "  ") for line in lines if line)])


def _cases(count: int) -> str:
    return "1 case" if count == 1 else f"{count} cases"


def table(runs: list[Run]) -> Iterator[str]:
    width = max(len("backend"), *(len(run.backend) for run in runs))
    yield "  ".join([f"{'backend':{width}}", f"{'level':7}", *OUTCOMES])
    for run in runs:
        for level in LEVELS:
            if counts := Counter(result.outcome for result in run.results if result.level == level):
                cells = [f"{counts[outcome]:{len(outcome)}}" for outcome in OUTCOMES]
                yield "  ".join([f"{run.backend:{width}}", f"{level:7}", *cells])
