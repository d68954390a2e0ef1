"""A fault in a few words. A check's own sentence says what is right; these say what went wrong."""

import re
from collections.abc import Mapping

from conformance.results import Fault

# By family, or by the family's second part for any operator. `case` starts the case's name.
_SYMPTOMS = {
    "finite": "`{area}` returns NaN or infinity",
    "range": "`{area}` returns values outside its range",
    "shape": "`{area}` has a grossly wrong distribution",
    "tails": "`{area}` has wrong tails",
    "independence": "`{area}` draws values that depend on each other",
    "bounds": "`{area}` rounds past its bounds",
    "ends": "`{area}` draws its first or last value at the wrong rate",
    "resolution": "`{area}` never draws some likely values",
    "bias": "`{area}` is biased",
    "law": "`{area}` gives some values the wrong probability",
    "subnormals": "`{area}` loses subnormal values",
    "input": "`{area}` changes its input",
    "sizes": "`{area}` is wrong at some sizes",
    "mixing": "`{area}` mixes poorly",
    "orders": "`{area}` favours some orders",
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
    "size.empty": "`{case}` mishandles an empty shape",
    "size.empty_weights": "`{case}` mishandles an empty shape",
    "size.small": "small draws of `{case}` are not random throughout",
    "size.matrices": "matrices of `{case}` are not random throughout",
    "size.long": "long draws of `{case}` are not random throughout",
    "uniform.point": "`uniform` with equal bounds does not give that value",
    "uniform.no_value": "`uniform` accepts a range that holds no value",
    "uniform.errors": "`uniform` accepts bad bounds",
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
    if example.required:
        return f"`{area}` is required, and unsupported"
    if example.message.startswith("The backend "):
        return f"`{example.id}` raises, crashes or hangs"
    if words := _SYMPTOMS.get(fault.family) or _SYMPTOMS.get(aspect):
        return words.format(area=area, case=re.split(r"[\[,\]]", f"{example.id}[")[1])
    return f"`{fault.family}` fails" + (
        f", whose rule is: {rules[fault.family]}" if fault.family in rules else ""
    )
