"""Audit a rounding kernel, from what went in and what came out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from conformance.auditing.result import Audit
from conformance.auditing.samples import NotSamples, Samples, if_few, in_format, is_words
from conformance.auditing.stochastic import Bias, Noise
from conformance.oracle.formats import FORMATS, Format, widen
from conformance.stats import fit
from conformance.stats.finding import Evidence, Finding

ROUNDINGS = ("nearest", "toward_zero", "stochastic")
TWICE = "nearest through float32"
CHUNK = 2**20


@dataclass(frozen=True)
class Chunk:
    """Inputs in float64, beside the outputs. Magnitudes are ordinals, as in `oracle.formats`."""

    start: int
    x: np.ndarray
    y: np.ndarray
    format: Format

    @cached_property
    def finite(self) -> np.ndarray:
        return np.isfinite(self.x)

    @cached_property
    def negative(self) -> np.ndarray:
        return np.signbit(self.x)

    @cached_property
    def magnitude(self) -> np.ndarray:
        return np.abs(self.format.ordinals(self.y))

    @cached_property
    def keeps_sign(self) -> np.ndarray:
        return (self.y.view(f"i{self.y.itemsize}") < 0) == self.negative

    @cached_property
    def position(self) -> tuple[np.ndarray, np.ndarray]:
        """The magnitude at or below each input, and the fraction of a step that is left over."""
        below, fraction = self.format.split(np.where(self.finite, self.x, 0))
        # Whatever lies past the largest value's step is nearer to infinity.
        return np.minimum(below, self.format.top), np.where(below > self.format.top, 0.75, fraction)

    @cached_property
    def tiny(self) -> np.ndarray:
        return self.finite & (self.position[0] < 2**self.format.fraction_bits) & (self.x != 0)

    @cached_property
    def is_neighbour(self) -> np.ndarray:
        below, fraction = self.position
        is_next = (self.magnitude == below) | ((self.magnitude == below + 1) & (fraction > 0))
        return is_next & (self.keeps_sign | (self.magnitude == 0))

    def by_each_rule(self) -> Iterator[tuple[str, np.ndarray]]:
        """The magnitudes that the right rules give, and the usual wrong ones."""
        below, fraction = self.position
        yield "nearest", below + ((fraction > 0.5) | ((fraction == 0.5) & (below & 1 == 1)))
        yield "toward zero", below
        yield "nearest with ties away from zero", below + (fraction >= 0.5)
        yield "nearest with ties toward zero", below + (fraction > 0.5)
        yield "down", below + ((fraction > 0) & self.negative)
        yield "up", below + ((fraction > 0) & ~self.negative)
        single = FORMATS["float32"]
        rounded = single.value(single.nearest(np.where(self.finite, self.x, 0)).clip(-single.top, single.top))
        yield TWICE, np.abs(self.format.nearest(rounded))


@dataclass
class Mistakes:
    """How many of the inputs that were looked at are wrong, and the first of those."""

    seen: int = 0
    count: int = 0
    first: str = ""

    def add(self, chunk: Chunk, among: np.ndarray, right: np.ndarray, due: np.ndarray | None = None) -> None:
        wrong = np.flatnonzero(among & ~right)
        if len(wrong) and not self.count:
            at = wrong[0]
            instead = "" if due is None else f", not {np.copysign(chunk.format.value(due[at]), chunk.x[at])}"
            given, got = chunk.x[at], widen(chunk.y[at : at + 1])[0]
            self.first = f"{given} at position {chunk.start + at:,} gives {got}{instead}"
        self.seen += int(np.count_nonzero(among))
        self.count += len(wrong)

    def evidence(self, predicate: str) -> Evidence | None:
        return Evidence(f"{self.count:,} of {self.seen:,} {predicate}: {self.first}.") if self.count else None


@dataclass
class Tally:
    """What the chunks have shown so far."""

    rule: str
    not_finite: Mistakes = field(default_factory=Mistakes)
    neighbours: Mistakes = field(default_factory=Mistakes)
    underflow: Mistakes = field(default_factory=Mistakes)
    rules: dict[str, Mistakes] = field(default_factory=dict)
    inputs: Counter[str] = field(default_factory=Counter)
    bias: Bias = field(default_factory=Bias)
    tiny_bias: Bias = field(default_factory=Bias)
    noise: Noise = field(default_factory=Noise)

    def add(self, c: Chunk) -> None:
        below, fraction = c.position
        infinity = c.format.top + 1
        stays = np.where(np.isnan(c.x), c.magnitude > infinity, (c.magnitude == infinity) & c.keeps_sign)
        self.not_finite.add(c, ~c.finite, stays)
        self.neighbours.add(c, c.finite, c.is_neighbour | (c.tiny & (c.magnitude == 0)))
        for name, due in c.by_each_rule():
            right = (c.magnitude == due) & c.keeps_sign
            self.rules.setdefault(name, Mistakes()).add(c, c.finite & ~c.tiny, right, due)
            if name == self.rule:
                self.underflow.add(c, c.tiny, right, due)
        if self.rule == "stochastic":
            self.underflow.add(c, c.tiny, c.is_neighbour)
            is_random = c.finite & c.is_neighbour & (fraction > 0) & (below < c.format.top)
            away = c.magnitude > below
            for bias, some in (self.bias, is_random & ~c.tiny), (self.tiny_bias, is_random & c.tiny):
                bias.add(fraction[some], c.negative[some], away[some])
            self.noise.add(fraction, away, is_random & ~c.tiny)
        kinds = {"value that needs rounding": fraction > 0, "negative value": c.x < 0, "NaN": np.isnan(c.x)}
        kinds |= {"tie": fraction == 0.5} if self.rule == "nearest" else {}
        kinds |= {"subnormal result": c.tiny, "overflow": (below == c.format.top) & (fraction > 0)}
        self.inputs.update({kind: int(np.count_nonzero(mask)) for kind, mask in kinds.items()})

    def rule_that_fits(self) -> str | None:
        names = sorted(self.rules, key=lambda name: name != self.rule)
        return next((name for name in names if not self.rules[name].count), None)

    def findings(self, format: Format) -> list[Finding]:
        underflow = self.underflow.evidence("results below the smallest normal value are wrong")
        if underflow is None and (biased := self.tiny_bias.evidence(fit.GROSS)):
            underflow = Evidence(f"Results below the smallest normal value are biased. {biased.sentence}")
        not_finite = self.not_finite.evidence("NaNs and infinities do not stay so")
        neighbours = self.neighbours.evidence("results are not next to their input")
        return [
            Finding("not_finite", "must", not_finite, "No NaN or infinity becomes another value."),
            Finding("neighbours", "must", neighbours, "Every result is next to its input."),
            *(self._stochastic(format) if self.rule == "stochastic" else [self._exact()]),
            Finding("underflow", "quality", underflow, "No tiny value is flushed or misrounded."),
        ]

    def _exact(self) -> Finding:
        fault, law = self.rules[self.rule].evidence("results are wrong"), self.rule_that_fits()
        # As in the suite, to round twice is a fault of quality alone.
        is_minor = self.rule == "nearest" and not self.rules[TWICE].count and fault is not None
        law = TWICE if is_minor else law
        fault = fault and Evidence(f"{fault.sentence} {_naming(law)}")
        return Finding("rounding", "quality" if is_minor else "must", fault, _naming(law), law)

    def _stochastic(self, format: Format) -> list[Finding]:
        gross = self.bias.evidence(fit.GROSS)
        # A kernel that adds noise to a float32 has room for 13 random bits in float16, and 16 in bfloat16.
        fine = self.bias.evidence(2.0**-13 if format.name == "float16" else 2.0**-16)
        law = self.rule_that_fits() if fine else "stochastic"
        findings = [Finding("bias", "must", gross, "The rounding is not grossly biased.")]
        if not gross:  # What is left of a biased rounding is not its noise.
            findings.append(Finding("noise", "must", self.noise.evidence(), "The roundings are independent."))
        fine = fine and Evidence(f"{fine.sentence} {_naming(law)}")
        return [*findings, Finding("law", "quality", fine, "Each value goes up as often as it should.", law)]


def audit_rounding(
    outputs: Samples, inputs: Samples, rounding: str, dtype: object, input_dtype: object
) -> Audit:
    outputs, format = in_format(outputs, dtype)
    stored = inputs.head().dtype
    if stored.kind not in "iu" or is_words(stored):
        inputs, source = in_format(inputs, input_dtype)
        stored = source.dtype
        if source == format:
            raise NotSamples(
                f"input and output are both {format.name}: if the output was widened, give its dtype"
            )
        if source.width < format.width:
            raise ValueError(f"a cast from {source.name} to {format.name} rounds nothing: are they swapped?")
    if outputs.size != inputs.size or (
        min(len(outputs.shape), len(inputs.shape)) > 1 and outputs.shape != inputs.shape
    ):
        raise ValueError(
            f"the output is {format.name} of shape {outputs.shape}, "
            f"but the input is {stored} of shape {inputs.shape}"
        )
    if outputs.column_major != inputs.column_major:
        outputs, inputs = outputs.row_major(), inputs.row_major()

    tally = Tally(rounding.replace("_", " "))
    for index, (x, y) in enumerate(zip(inputs.chunks(CHUNK), outputs.chunks(CHUNK), strict=True)):
        tally.add(Chunk(index * CHUNK, _exactly(x), y, format))
    remarks = if_few(outputs) if rounding == "stochastic" else []
    if absent := [kind for kind, count in tally.inputs.items() if not count]:
        remarks.append(f"Not tested, as the input holds none: {', '.join(absent)}.")
    subject = f"{outputs.size:,} {format.name} values, against {tally.rule} rounding of {stored}"
    return Audit(subject, tuple(tally.findings(format)), tuple(remarks))


def _exactly(x: np.ndarray) -> np.ndarray:
    wide = widen(x).astype(np.float64)
    if x.dtype.kind in "iu" and np.abs(wide).max() >= 2**53:
        raise ValueError("integer inputs must be smaller than 2^53")
    return wide


def _naming(law: str | None) -> str:
    return f"The law that fits is {law}." if law else "No known law fits."
