"""A fault in a few words. A check's own sentence says what is right; these say what went wrong."""

import re
from collections.abc import Mapping

from conformance.results import Fault

# By family, or by the family's second part for any operator. Backticks mark code.
_SYMPTOMS = {
    "finite": "`{operator}` returns NaN or infinity",
    "range": "`{operator}` returns values outside its range",
    "shape": "`{operator}` has a grossly wrong distribution",
    "tails": "`{operator}` has wrong tails",
    "independence": "`{operator}` draws values that depend on each other",
    "bounds": "`{operator}` rounds past its bounds",
    "ends": "`{operator}` draws its first or last value at the wrong rate",
    "resolution": "`{operator}` never draws some likely values",
    "bias": "`{operator}` is biased",
    "law": "`{operator}` gives some values the wrong probability",
    "subnormals": "`{operator}` loses subnormal values",
    "input": "`{operator}` changes its input",
    "sizes": "`{operator}` is wrong at some sizes",
    "mixing": "`{operator}` mixes poorly",
    "parameters": "`{operator}` is wrong for some parameters",
    "orders": "`{operator}` favours some orders",
    "bernoulli.certain": "`bernoulli` is wrong at a rate of 0 or 1",
    "bernoulli.rate": "`bernoulli` is far from its rate",
    "bernoulli.law": "`bernoulli` misses its exact rate",
    "cast.nearest": "`cast` does not round to nearest",
    "cast.once": "`cast` misrounds wide inputs",
    "cast.underflow": "`cast` misrounds tiny values",
    "cast.sources": "`cast` misrounds some input types",
    "gamma.positive": "`gamma` returns exactly 0",
    "init.range": "initializers pass their formula's bound",
    "init.scale": "initializers have the wrong scale",
    "init.bounds": "initializers round past their bounds",
    "init.law": "initializers give some values the wrong probability",
    "init.orthogonal": "`orthogonal_` is not orthogonal",
    "init.haar": "`orthogonal_` favours a sign",
    "init.bilinear": "the bilinear kernel is wrong",
    "multinomial.zero": "`multinomial` draws a class of weight zero",
    "multinomial.classes": "`multinomial` does not follow each row's weights",
    "multinomial.distinct": "`multinomial` without replacement repeats or misses a class",
    "multinomial.many": "`multinomial` without replacement is wrong for many draws",
    "multinomial.rare": "`multinomial` never draws rare classes",
    "multinomial.order": "`multinomial` without replacement does not follow the weights",
    "multinomial.pairs": "`multinomial` without replacement is biased",
    "print.shortest": "values print with needless digits",
    "round_trip.text": "printed values do not read back",
    "round_trip.numpy": "values change on the way to NumPy",
    "seed.zero": "seed 0 does not act as a seed",
    "seed.distinct": "different seeds give related values",
    "seed.successive": "successive calls are related, or do not repeat",
    "seed.start": "the first values hardly change with the seed",
    "seed.bits": "seeds that differ in one bit give related values",
    "seed.large": "large seeds give related values",
    "seed.dtype": "a seed gives unrelated values in another dtype",
    "seed.width": "a seed's high bits are ignored",
    "seed.size": "the values for a seed depend on the size",
    "seed.layout": "the values for a seed depend on the memory layout",
    "seed.threads": "the values for a seed depend on the thread count",
    "size.empty": "`{operator}` mishandles an empty shape",
    "size.empty_weights": "`{operator}` mishandles an empty shape",
    "size.small": "small draws of `{operator}` are not random throughout",
    "size.matrices": "matrices of `{operator}` are not random throughout",
    "size.long": "long draws of `{operator}` are not random throughout",
    "truncated_normal.far": "`truncated_normal` is wrong far in a tail",
    "uniform.point": "`uniform` with equal bounds does not give that value",
    "uniform.no_value": "`uniform` accepts a range that holds no value",
    "uniform.errors": "`uniform` accepts bad bounds",
    "unique.long": "`unique` is wrong on long inputs",
    "unique.counts": "`unique` miscounts past 2^24",
    "unique.empty_axis": "`unique` mishandles an empty axis",
    "unique.zeros": "`unique` tells 0 from -0",
    "unique.subnormals": "`unique` merges subnormal values",
    "unique.nan": "`unique` mishandles NaN",
    "unique.equal_nan": "`unique` does not follow `equal_nan`",
    "unique.patterns": "`unique` is wrong on the set of all bit patterns",
    "unique.order": "unsorted `unique` returns the wrong values or order",
    "unique.consecutive": "`unique_consecutive` is wrong on some inputs",
    "unique.axis_specials": "`unique` along an axis mishandles NaN or zero",
    "unique.axis_equal_nan": "`unique` along an axis does not follow `equal_nan`",
    "unique.first_bits": "`unique` changes the bits of a zero or NaN",
    "unique.inverse_shape": "`unique` returns an inverse of another shape",
}


def symptom(fault: Fault, rules: Mapping[str, str]) -> str:
    """A check without words of its own is named with the rule that it enforces."""
    example = fault.example
    area, _, aspect = fault.family.partition(".")
    # The checks of sizes serve every operator, and a case's name starts with its operator.
    operator = re.split(r"[\[,\]]", f"{example.id}[")[1] if area == "size" else area
    if example.required:
        return f"`{operator}` is required, and unsupported"
    if example.message.startswith("The backend "):
        verb = "raises an error" if example.message.startswith("The backend raised") else "crashes or hangs"
        return f"`{operator}` {verb} on some inputs"
    if words := _SYMPTOMS.get(fault.family) or _SYMPTOMS.get(aspect):
        return words.format(operator=operator)
    return f"`{fault.family}` fails" + (
        f", whose rule is: {rules[fault.family]}" if fault.family in rules else ""
    )
