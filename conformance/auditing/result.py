"""What an audit finds."""

from dataclasses import dataclass

from conformance.adapter import Level
from conformance.stats.finding import Finding


@dataclass(frozen=True, repr=False)
class Audit:
    """The findings on some samples. `ok` is true when there is no fault at either level."""

    subject: str
    findings: tuple[Finding, ...]
    remarks: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.faults()

    @property
    def law(self) -> str | None:
        """The name of the rounding law that fits, legitimate or faulty, if any does."""
        return next((finding.law for finding in self.findings if finding.law), None)

    def faults(self, level: Level = "quality") -> list[Finding]:
        """The findings that failed, at `level` or at a more basic one."""
        if level not in ("must", "quality"):
            raise ValueError(f"level must be 'must' or 'quality', got {level!r}")
        return [f for f in self.findings if not f.ok and f.level in ("must", level)]

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        count = len(self.faults())
        lines = [f"{self.subject}: {'ok' if self.ok else f'{count} of {len(self.findings)} findings fail'}"]
        lines += [f"  {'ok' if f.ok else 'FAIL':4}  {f.level:7}  {f.name:10}  {f}" for f in self.findings]
        return "\n".join([*lines, *self.remarks])
