"""What a run is asked to do, from the command line or from the user's own pytest."""

import difflib
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance.adapter import LEVELS, METHODS, VARIANTS, Level
from conformance.adapters import BUILT_IN
from conformance.checks.catalogue import all_checks
from conformance.harness.backend import TIERS
from conformance.harness.call import EXTRAS, Call
from conformance.harness.check import Check, family_of, matches

CALL_TIMEOUT = 120.0


@dataclass(frozen=True)
class Settings:
    """The fields are the options of `run`. One that makes no sense raises `ValueError`."""

    select: Sequence[str] = ()
    operator: Sequence[str] = ()
    require: Sequence[str] = ()
    level: Level | None = None
    tier: str = "quick"
    known_failures: Path | None = None
    backend_python: str | None = None
    call_timeout: float = CALL_TIMEOUT
    reproduce: bool = False
    """Write and run each failure's reproducer."""

    def __post_init__(self) -> None:
        ids, operators = {check.id for check in all_checks()}, {check.operator for check in all_checks()}
        for pattern in self.select:
            if not any(matches(id, pattern) for id in ids):
                raise _unknown("--select", pattern, map(family_of, ids))
        for option, names, choices in [
            ("--operator", self.operator, operators),
            ("--require", self.require, operators | METHODS.keys()),
        ]:
            for name in set(names) - choices:
                raise _unknown(option, name, choices)
        if self.level not in (None, *LEVELS):
            raise ValueError(f"level must be one of {', '.join(LEVELS)}, got {self.level!r}")
        if self.tier not in TIERS:
            raise ValueError(f"tier must be one of {', '.join(TIERS)}, got {self.tier!r}")
        if not 0 < self.call_timeout < threading.TIMEOUT_MAX:
            raise ValueError(
                f"--call-timeout {self.call_timeout} is not a positive, finite number of seconds"
            )

    def selects(self, check: Check) -> bool:
        return (
            any(matches(check.id, pattern) for pattern in self.select or ["*"])
            and check.operator in (self.operator or [check.operator])
            and LEVELS.index(check.level) <= LEVELS.index(self.level or LEVELS[-1])
        )

    def requirement(self, check: Check, refused: Call | None) -> str | None:
        """The name in `require`, if any, that makes it a failure not to support this call of this check."""
        if refused is None:
            # The check asked for nothing, as a stream check does of a backend that makes no such claim.
            return "stream" if check.level == "stream" and "stream" in self.require else None
        # Few backends have the variants and the extra keywords, so an operator is whole without them.
        is_optional = refused.method in VARIANTS or any(name in refused.keywords for name in EXTRAS)
        names = [refused.method] if refused.method in VARIANTS or not is_optional else []
        if check.operator not in METHODS and not is_optional:
            names.append(check.operator)
        return next((name for name in names if name in self.require), None)


def backend_name(text: str) -> str:
    """`text`, if it has the form of a backend's name."""
    module, _, attribute = text.partition(":")
    if text in BUILT_IN or (module and attribute.isidentifier() and not module.endswith(".py")):
        return text
    raise ValueError(f"the backend {text!r} is not package.module:Adapter or one of {', '.join(BUILT_IN)}")


def _unknown(option: str, value: str, choices: Iterable[str]) -> ValueError:
    near = difflib.get_close_matches(value, set(choices), n=1)
    advice = f"did you mean {near[0]}?" if near else "`python -m conformance list` shows them all"
    return ValueError(f"{option} {value!r} matches no check; {advice}")
