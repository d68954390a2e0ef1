"""Run one check on one backend, with or without pytest."""

import traceback
from dataclasses import dataclass
from typing import Literal

from conformance.adapter import Unsupported
from conformance.harness.backend import Backend
from conformance.harness.call import BackendError, BackendLost, first_line
from conformance.harness.check import Check, Failure

Outcome = Literal["pass", "fail", "known failure", "unsupported", "not run"]
OUTCOMES: tuple[Outcome, ...] = ("pass", "fail", "known failure", "unsupported", "not run")


@dataclass(frozen=True)
class Verdict:
    check: Check
    outcome: Outcome
    message: str = ""
    failure: Failure | None = None
    trace: str = ""


def judge(check: Check, backend: Backend) -> Verdict:
    if check.level == "stream" and not backend.conventions.stream:
        return Verdict(check, "unsupported", "does not claim the stream")
    backend.last_call = None
    trace = ""
    try:
        return Verdict(check, "pass", check.function(backend, **check.case) or "")
    except Unsupported as error:
        return Verdict(check, "unsupported", str(error))
    except Failure as error:
        failure = error
    except BackendError as error:
        failure, trace = Failure(f"The backend raised {first_line(error)}", right="no error"), error.trace
    except BackendLost as error:
        failure = Failure(str(error), right="an answer")
    except AssertionError as error:
        failure, trace = Failure(str(error) or "An assertion failed."), traceback.format_exc()
    except Exception as error:
        sentence = f"The check could not use the result: {type(error).__name__}: {first_line(error)}"
        failure, trace = Failure(sentence), traceback.format_exc()
    if failure.calls is None:
        failure.calls = {"x": backend.last_call} if backend.last_call else {}
    # The traceback would keep the check's samples alive.
    failure.__traceback__ = failure.__context__ = failure.__cause__ = None
    return Verdict(check, "fail", str(failure), failure, trace)
