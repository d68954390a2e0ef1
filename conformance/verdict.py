"""Run checks in this process, without pytest."""

from conformance.adapter import Adapter
from conformance.checks.catalogue import all_checks
from conformance.harness.backend import TIERS, Backend
from conformance.harness.check import matches
from conformance.harness.typos import refuse_typos
from conformance.harness.verdict import Verdict, judge


def run_checks(adapter: Adapter, *patterns: str, draws: int = TIERS["quick"]) -> list[Verdict]:
    """Run the matching checks, or all, in this process: no isolation, but a debugger works."""
    checks = [check for check in all_checks() if any(matches(check.id, p) for p in patterns or ["*"])]
    if not checks:
        raise ValueError(f"no check matches {patterns}")
    refuse_typos(adapter)
    backend = Backend(adapter, draws)
    return [judge(check, backend) for check in checks]
