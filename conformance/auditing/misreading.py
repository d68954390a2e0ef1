"""Whether a file fails for how it was saved or read, and not for how it was drawn."""

import itertools
import sys
from dataclasses import replace

from conformance.auditing.api import Bernoulli, Law, judge
from conformance.auditing.result import Audit
from conformance.auditing.samples import NotSamples, Samples, dtype_named, from_words, in_memory, is_words
from conformance.oracle.distributions import Distribution
from conformance.oracle.formats import DTYPES_16BIT, FORMATS
from conformance.stats import verdicts
from conformance.stats.histogram import Histogram

GROSS = {"shape", "values", "rate", "neighbours"}
"""The findings that words in the wrong dtype or byte order fail."""
ENOUGH = 100
"""Fewer values fit nearly any law."""


def audit_saved(samples: Samples, law: Law, dtype: str | None, inputs: Samples | None) -> Audit:
    """The audit, with remarks on what the file may be to blame for."""
    result = judge(samples, law, dtype, inputs)
    sources = [each for each in (samples, inputs) if each is not None]
    remarks = [each.remark for each in sources]
    if not result.ok:
        remarks += [each.caveat for each in sources]
        remarks.append(_better_reading(samples, law, dtype, inputs, _is_gross(result)))
    return replace(result, remarks=(*result.remarks, *filter(None, remarks)))


def _is_gross(result: Audit) -> bool:
    return any(finding.name in GROSS for finding in result.faults())


def _better_reading(
    samples: Samples, law: Law, dtype: str | None, inputs: Samples | None, is_gross: bool
) -> str:
    head = samples.head()
    if len(head) < ENOUGH or not (samples.byte_order or is_words(head.dtype)):
        return ""
    name, order = dtype or "bfloat16", samples.byte_order or sys.byteorder
    data = (head if order == sys.byteorder else head.view(f"u{head.itemsize}").byteswap()).tobytes()
    first_inputs = None if inputs is None else in_memory(inputs.head())

    def fits(other_name: str, other_order: str) -> bool:
        words = from_words(data, dtype_named(other_name), other_order)
        try:
            if isinstance(law, Distribution):  # The other findings cost more, and say nothing here.
                histogram = Histogram(law, other_name)
                histogram.add(words)
                return verdicts.shape(histogram).ok
            return not _is_gross(judge(in_memory(words), law, None, first_inputs))
        except (ValueError, NotSamples):  # The law has no meaning in that dtype, or the sizes differ.
            return False

    # If the start is right as it is, the fault lies further on.
    if is_gross and fits(name, order):
        return ""
    names = [*FORMATS, *["uint8"] * isinstance(law, Bernoulli)] if samples.byte_order else DTYPES_16BIT
    orders = [order, "little", "big"] if samples.byte_order else [order]
    for other_order, other_name in dict.fromkeys(itertools.product(orders, [name, *names])):
        # Two 16-bit words read as a float32 are near one of them, so they fail only finely.
        is_narrower = dtype_named(other_name).itemsize < head.itemsize
        if (is_gross or is_narrower) and fits(other_name, other_order):
            options = [f"--dtype {other_name}"] * (other_name != name)
            options += [f"--byte-order {other_order}"] * (other_order != order)
            how = f"{other_order}-endian {other_name}"
            return f"Read as {how}, the words fit. If they were saved so, give {' '.join(options)}."
    return ""
