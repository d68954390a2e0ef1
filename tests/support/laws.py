"""The parameter sets that the proofs count and the digests pin."""

import math
from typing import NamedTuple

from impl.core.dtypes import NARROW_FLOATS
from impl.core.formats import FORMATS
from impl.ops.random.normal import normal_law, truncated_normal_law
from impl.ops.random.uniform import uniform_law

INF = math.inf
SIXTEEN_BIT = ("bfloat16", "float16")


class Case(NamedTuple):
    sampler: str
    name: str
    dtype: str
    parameters: dict

    def __str__(self):
        return f"{self.sampler}-{self.name}-{self.dtype}"

    def law(self):
        make = {"uniform": uniform_law, "normal": normal_law, "truncated_normal": truncated_normal_law}
        return make[self.sampler](self.dtype, *map(float, self.parameters.values()))


def cases(dtype):
    fmt = FORMATS[dtype]
    tiny, huge = fmt.value(1), fmt.largest
    uniform = {
        "unit": (0, 1),
        "negative": (-1, 0),
        "symmetric": (-0.0366, 0.0366),
        "lopsided": (-0.001, 7.3),
        "shifted": (100, 101),
        "shifted-negative": (-3.7, -1.1),
        "narrow": (0.99, 1.01),
        "wide": (-60000, 60000),
        "huge": (-huge, huge),
        "huge-positive": (huge / 3, huge),
        "subnormal": (-40.3 * tiny, 90.6 * tiny),
        "across-subnormal": (0, 5000 * tiny),
    }
    normal = {
        "standard": (0, 1),
        "weights": (0, 0.02),
        "gains": (1, 0.02),
        "across-zero": (-1.5, 0.7),
        "far": (1000, 1),
        "huge": (0, huge / 3),
        "huge-shifted": (-huge / 2, huge),
        "subnormal": (0, 20 * tiny),
    }
    truncated = {
        "default": (0, 1, -2, 2),
        "shifted": (0.5, 0.1, 0.25, 0.75),
        "torch-weights": (0, 0.02, -2, 2),
        "half": (0, 1, 0, INF),
        "lopsided": (0.3, 2, -0.1, 3),
        "tail": (0, 1, 3, INF),
        "far": (0, 1, -60, -40),
        "far-to-zero": (-30, 1, 0, 1),
        "narrow": (0, 1, -0.001, 0.002),
        "flat": (0, 1e30, -1, 1),
        "huge": (0, huge / 2, -INF, huge),
        "subnormal": (0, 30 * tiny, -20.5 * tiny, 70 * tiny),
        "subnormal-bound": (1, 1, tiny, 3),
    }
    for sampler, names, sets in (
        ("uniform", ("low", "high"), uniform),
        ("normal", ("mean", "std"), normal),
        ("truncated_normal", ("mean", "std", "low", "high"), truncated),
    ):
        for name, values in sets.items():
            yield Case(sampler, name, dtype, dict(zip(names, values, strict=True)))


def narrow_cases(dtype):
    """Each way to a value. Tables are slow to count and hold no arithmetic, so only two formats have one."""
    top = FORMATS[dtype].largest
    yield Case("uniform", "whole", dtype, {"low": -top, "high": top})
    yield Case("normal", "huge", dtype, {"mean": -top / 4, "std": top / 2})
    yield Case("truncated_normal", "default", dtype, {"mean": 0, "std": 1, "low": -2, "high": 2})
    if dtype in ("float8_e4m3fnuz", "float4_e2m1fn"):
        yield Case("truncated_normal", "tail", dtype, {"mean": 1, "std": 1, "low": -INF, "high": 0})


CASES = [case for dtype in SIXTEEN_BIT for case in cases(dtype)]
NARROW_CASES = [case for dtype in NARROW_FLOATS for case in narrow_cases(dtype)]
