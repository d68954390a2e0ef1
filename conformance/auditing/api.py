"""`conformance.audit`, and the law that its arguments describe."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import SupportsFloat

from conformance.auditing.draws import audit_draws
from conformance.auditing.masks import audit_mask
from conformance.auditing.result import Audit
from conformance.auditing.rounding import ROUNDINGS, audit_rounding
from conformance.auditing.samples import Samples, in_memory
from conformance.oracle.distributions import PARAMETERS, Distribution, Uniform, named

NAMES = (*PARAMETERS, "bernoulli", "cast")


@dataclass(frozen=True)
class Bernoulli:
    p: float = 0.5


@dataclass(frozen=True)
class Cast:
    rounding: str
    input_dtype: object = None


Law = Distribution | Bernoulli | Cast


def audit(
    x: object,
    distribution: str,
    *,
    dtype: object = None,
    closed: bool = False,
    input: object = None,
    rounding: str | None = None,
    **parameters: SupportsFloat | None,
) -> Audit:
    """Judge the array or tensor `x`, in row-major order, as independent draws or as a rounding of `input`.

    `distribution` is "uniform" (with `low`, `high`), "normal" (`mean`, `std`), "truncated_normal" (all
    four), "bernoulli" (`p`) or "cast" (`input`, `rounding`), with `impl`'s defaults. `closed` allows a
    uniform sample to equal `high`. `dtype` names the format that the samples were made in, if they have
    since been widened or viewed as 16-bit integers.

    >>> audit([0.25, 0.5, 1.0], "uniform").ok
    False
    """
    law = law_of(distribution, parameters, closed=closed, rounding=rounding, has_input=input is not None)
    return judge(in_memory(x), law, dtype, None if input is None else in_memory(input))


def law_of(
    name: str, parameters: Mapping[str, object], *, closed: bool, rounding: str | None, has_input: bool
) -> Law:
    if name not in NAMES:
        raise ValueError(f"distribution must be one of {', '.join(NAMES)}, got {name!r}")
    numbers = {keyword: _number(keyword, value) for keyword, value in parameters.items() if value is not None}
    if name == "cast":
        if numbers or not has_input:
            raise TypeError(
                f"cast takes the input that was rounded, and no {', '.join(numbers) or 'parameter'}"
            )
        if rounding not in (None, *ROUNDINGS):
            raise ValueError(f"rounding must be one of {', '.join(ROUNDINGS)}, got {rounding!r}")
        return Cast(rounding or "nearest")
    if has_input or rounding:
        raise TypeError(f"input and rounding belong to cast, not to {name}")
    if name == "bernoulli":
        if others := numbers.keys() - {"p"}:
            raise TypeError(f"bernoulli takes p, got {', '.join(sorted(others))}")
        if not 0 <= (mask := Bernoulli(**numbers)).p <= 1:
            raise ValueError(f"p must be from 0 to 1, got {mask.p}")
        return mask
    distribution = named(name, **numbers)
    return replace(distribution, closed=closed) if isinstance(distribution, Uniform) else distribution


def judge(samples: Samples, law: Law, dtype: object, inputs: Samples | None = None) -> Audit:
    if isinstance(law, Cast):
        assert inputs is not None
        return audit_rounding(samples, inputs, law.rounding, dtype, law.input_dtype)
    if isinstance(law, Bernoulli):
        return audit_mask(samples, law.p, dtype)
    return audit_draws(samples, law, dtype)


def _number(keyword: str, value: object) -> float:
    if not isinstance(value, SupportsFloat) or math.prod(getattr(value, "shape", ())) != 1:
        raise TypeError(f"{keyword} must be a number, got {value!r}")
    return float(value)
