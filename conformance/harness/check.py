"""How a check is written.

A check is a function in a `conformance/checks/test_*.py` file, marked with `check`::

    @check("uniform.bounds", "must", cases=each(dtype=["bfloat16", "float16"], bounds={"0..1": (0, 1)}))
    def test_values_stay_in_range(backend, dtype, bounds):
        low, high = bounds
        x = backend.uniform(backend.draws, low=low, high=high, dtype=dtype, seed=1)
        if outside := np.count_nonzero(x > high):
            raise Failure(f"{outside:,} values exceed {high}.", show=f"(x > {high}).sum()", right="0")

Its ids are `uniform.bounds[bfloat16,0..1]` and so on. It takes `backend` and its case, and no other
fixture or pytest mark. A string that it returns is kept as a note on the pass, such as the law that fits.

`backend` has the adapter's methods (see `conformance.adapter`), and:

    conventions                     what the backend documents
    draws                           the tier's sample size
    chunks(total)                   sizes to draw in turn, with a progress bar
    cache                           a dict for draws that several checks of one backend share
    run(call), last_call            the same calls as `Call` objects
    run_all(calls)                  many small calls in one trip
    input_after(call)               the call's first argument, as the backend left it
    run_in_fresh_process(batch)     the calls, first thing in a new process

A call raises `Unsupported` (a check may raise it too), `BackendError` if the backend raised, and
`BackendLost` if it crashed or hung. Left uncaught, the last two fail the check, as a bare `assert` does.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from conformance.adapter import LEVELS, Level
from conformance.harness.call import Call
from conformance.stats.plot import Plot

Cases = Mapping[str, Mapping[str, Any]]
Function = TypeVar("Function", bound=Callable[..., Any])


class Failure(AssertionError):
    """A failed check, with its evidence.

    `sentence` says what was seen and what was expected. `calls` names the calls that show it; by default
    `x` is the last call made. `show` is a short expression over those names and `np`, in which every
    floating-point array is a float64 one, and `right` is what a correct backend would give, in a few words.
    The reproducer makes the calls with the framework alone and prints `show`. Arrays among the arguments
    are written out, so give the smallest input that shows the fault (32 elements at most).
    """

    def __init__(
        self,
        sentence: str,
        *,
        plot: Plot | None = None,
        calls: Mapping[str, Call] | None = None,
        show: str = "x",
        right: str = "",
    ) -> None:
        super().__init__(sentence)
        self.plot = plot
        self.calls = calls
        self.show = show
        self.right = right


@dataclass(frozen=True)
class Check:
    """One case of a check function."""

    id: str
    level: Level
    operator: str
    small: bool
    function: Callable[..., str | None]
    case: Mapping[str, Any] = field(default_factory=dict)

    @property
    def family(self) -> str:
        return family_of(self.id)

    @property
    def rule(self) -> str:
        """The sentence that the check enforces: its function's name."""
        return self.function.__name__.removeprefix("test_").replace("_", " ")


def family_of(id: str) -> str:
    """The id without its case."""
    return id.partition("[")[0]


def matches(id: str, pattern: str) -> bool:
    """`*` stands for any text. A pattern also matches what lies under it: `uniform`, `uniform.bounds`."""
    expression = ".*".join(map(re.escape, pattern.split("*")))
    return re.fullmatch(rf"{expression}([.\[].*)?", id) is not None


def each(**axes: Iterable[Any]) -> Cases:
    """Every combination of the axes: mappings from labels to values, or values that label themselves."""
    labelled = [axis if isinstance(axis, Mapping) else {str(v): v for v in axis} for axis in axes.values()]
    return {
        ",".join(labels): {
            name: axis[label] for name, axis, label in zip(axes, labelled, labels, strict=True)
        }
        for labels in itertools.product(*labelled)
    }


def check(
    id: str, level: Level, *, operator: str | None = None, small: bool = False, cases: Cases | None = None
) -> Callable[[Function], Function]:
    """Mark a function as a check. The mark may be repeated, to give cases their own id, level or size.

    `operator` defaults to the id's first part. `small` means that the check suits an interpreter: a few
    calls of some thousand elements. Stream checks are unsupported by backends that do not claim the stream.
    """
    if level not in LEVELS:
        raise ValueError(f"level must be one of {LEVELS}, got {level!r}")

    def mark(function: Function) -> Function:
        named = {f"{id}[{label}]" if label else id: case for label, case in (cases or {"": {}}).items()}
        checks = [
            Check(name, level, operator or id.partition(".")[0], small, function, case)
            for name, case in named.items()
        ]
        vars(function)["checks"] = checks + checks_of(function)
        return function

    return mark


def checks_of(function: object) -> list[Check]:
    return getattr(function, "__dict__", {}).get("checks", [])
