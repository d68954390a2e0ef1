"""Audit each tensor of a checkpoint, and say how it went in one line or as JSON."""

from dataclasses import dataclass, field

from conformance.adapter import Level
from conformance.auditing.api import Bernoulli, Cast, Law
from conformance.auditing.files.checkpoint import Checkpoint, Tensor
from conformance.auditing.misreading import audit_saved
from conformance.auditing.result import Audit
from conformance.auditing.samples import NotSamples, Samples

OUTCOMES = ("ok", "fail", "skipped", "error")
START = 256
"""Two tensors that start with this many equal values are tied, or were drawn from one seed."""


@dataclass(frozen=True)
class TensorAudit:
    tensor: Tensor
    shape: tuple[int, ...] | None = None
    audit: Audit | None = None
    problem: str = ""
    """Why there is no audit."""
    is_error: bool = False
    """The problem is not just that the tensor holds no samples."""
    starts_as: str | None = None
    """The name of an earlier tensor that starts with the same values."""

    def outcome(self, level: Level) -> str:
        if self.audit is None:
            return "error" if self.is_error else "skipped"
        return "fail" if self.audit.faults(level) else "ok"

    def line(self, level: Level, width: int) -> str:
        outcome = self.outcome(level)
        if self.audit is None:
            words = self.problem
        elif faults := self.audit.faults():
            first = next((fault for fault in faults if fault.name == "shape"), faults[0])
            others = f" ({', '.join(f.name for f in faults if f is not first)} too)" if faults[1:] else ""
            words = f"{first.level} {first.name}{others}: {first}"
        else:
            words = self.audit.law or ""
        words += f" (starts as {self.starts_as} does: tied, or one seed?)" if self.starts_as else ""
        shape = "" if self.shape is None else "x".join(map(str, self.shape))
        label = outcome.upper() if outcome in ("fail", "error") else outcome
        return f"{label:7}  {printable(self.tensor.name):{width}}  {shape:11}  {printable(words)}".rstrip()

    def as_json(self, level: Level) -> dict[str, object]:
        record: dict[str, object] = {"name": self.tensor.name, "file": str(self.tensor.path)}
        record |= {"shape": self.shape, "outcome": self.outcome(level)}
        if self.audit is None:
            return record | {"message": self.problem}
        findings = [
            {"name": f.name, "level": f.level, "ok": f.ok, "message": str(f)} for f in self.audit.findings
        ]
        return record | {
            "subject": self.audit.subject,
            "law": self.audit.law,
            "starts_as": self.starts_as,
            "findings": findings,
            "remarks": self.audit.remarks,
        }


@dataclass(frozen=True)
class Auditor:
    checkpoint: Checkpoint
    law: Law
    dtype: str | None
    inputs: Checkpoint | None = None
    """What went into a cast."""
    _starts: dict[bytes, str] = field(default_factory=dict)

    def audit(self, tensor: Tensor, source: Tensor | None) -> TensorAudit:
        """`source` is the tensor's input, if it has one. Trouble with this tensor alone raises nothing."""
        shape = None
        try:
            samples = self.checkpoint.samples(tensor)
            shape = samples.shape
            if not samples.size:
                raise NotSamples("there are no samples to audit: the array is empty")
            if self.inputs is not None and source is None:
                raise ValueError(f"{self.inputs.path} has no tensor of this name: give --input-tensor")
            inputs = self.inputs.samples(source) if self.inputs is not None and source else None
            audit = audit_saved(samples, self.law, self.dtype, inputs)
            return TensorAudit(tensor, shape, audit, starts_as=self._twin(tensor, samples))
        except (NotSamples, ValueError, OSError) as error:
            return TensorAudit(tensor, shape, problem=str(error), is_error=not isinstance(error, NotSamples))

    def _twin(self, tensor: Tensor, samples: Samples) -> str | None:
        if isinstance(self.law, Bernoulli | Cast) or samples.size < START:
            return None
        start = samples.read(0, START)
        if start.tobytes() == start[:1].tobytes() * START:
            return None
        first = self._starts.setdefault(start.tobytes(), tensor.name)
        return None if first == tensor.name else first


def printable(text: str) -> str:
    """A file's own text must not steer the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]
