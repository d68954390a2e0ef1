"""Run a failure's reproducer, and see that it prints what the adapter's own calls give."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from conformance.adapter import Unsupported
from conformance.adapters.literals import widened
from conformance.harness.call import BackendError, BackendLost, first_line
from conformance.harness.check import Failure
from conformance.reproducer.script import kinds_of
from conformance.results import Reproducer

LONGEST_OUTPUT = 400


class Host(Protocol):
    """A process that answers the requests `call`, `write_script` and `run_script`."""

    def request(self, name: str, *args: Any) -> Any: ...


def reproduce(failure: Failure, host: Host, bare_host: Host) -> Reproducer | None:
    """`host` holds the adapter. The script runs in `bare_host`, where no adapter has set anything up."""
    if not (calls := failure.calls):
        return None
    results: dict[str, Any] = {}

    def through_the_adapter() -> str:
        for name, call in calls.items():
            results[name] = host.request("call", call)
        try:
            with np.errstate(all="ignore"):
                names = {"np": np, **{name: _widened(result) for name, result in results.items()}}
                return " ".join(map(str, eval(f"[{failure.show}]", names)))
        except Exception as error:
            return f"{type(error).__name__}: {error}"

    expected = _output_of(through_the_adapter)
    kinds = {name: kinds_of(result) for name, result in results.items()}
    try:
        source = host.request("write_script", calls, kinds, failure.show)
    except (BackendError, BackendLost):
        return None
    if source is None:
        return None
    output = _output_of(lambda: bare_host.request("run_script", source))
    return Reproducer(source, output[:LONGEST_OUTPUT], failure.right, confirmed=output == expected)


def _widened(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_widened, result))
    return widened(result) if isinstance(result, np.ndarray) else result


def _output_of(action: Callable[[], str]) -> str:
    try:
        return action().strip()
    except (BackendError, BackendLost, Unsupported) as error:
        return first_line(error)
