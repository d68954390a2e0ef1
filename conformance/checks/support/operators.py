"""Every random operator in each dtype, behind one face: a shape and a seed give independent values.

Where the operator allows it, the parameters make 0 impossible, so that one unwritten element shows.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from conformance.adapter import Level
from conformance.checks.support.initializers import law_of_weights
from conformance.checks.support.sampling import Draw
from conformance.harness.backend import Backend
from conformance.harness.call import Call
from conformance.harness.check import Function, check
from conformance.oracle.coarse import CoarseLaw
from conformance.oracle.distributions import Gamma, named
from conformance.oracle.formats import DTYPES_16BIT, FLOATS, FORMATS

Shape = tuple[int, ...]


class RandomOperator(Draw):
    """A continuous sampler. Here `effort` is the size of the long draw, against that of most."""

    @property
    def area(self) -> str:
        """The operator, as `--operator` names it."""
        return self.operator

    def fitted(self, shape: Shape) -> Shape:
        """The nearest shape that the operator can make."""
        return shape

    def law(self, backend: Backend, shape: Shape) -> CoarseLaw:
        assert self.distribution
        return CoarseLaw.of(self.distribution, FORMATS[str(self.dtype)])


class Bernoulli(RandomOperator):
    def law(self, backend: Backend, shape: Shape) -> CoarseLaw:
        return replace(
            CoarseLaw.among(2), probabilities=np.array([1 - self.keywords["p"], self.keywords["p"]])
        )


class Integers(RandomOperator):
    def law(self, backend: Backend, shape: Shape) -> CoarseLaw:
        return CoarseLaw.among(self.keywords["high"] - self.keywords["low"], self.keywords["low"])


class Initializer(RandomOperator):
    area = "init"

    def fitted(self, shape: Shape) -> Shape:
        return (1, 1, *shape)[-max(len(shape), 2) :]

    def law(self, backend: Backend, shape: Shape) -> CoarseLaw:
        return CoarseLaw.of(law_of_weights(backend, self.operator, shape), FORMATS[str(self.dtype)])


class StochasticRounding(RandomOperator):
    """Of the point halfway between 1 and the next value."""

    @property
    def _step(self) -> float:
        return 2.0 ** -FORMATS[str(self.dtype)].fraction_bits

    def call(self, shape: int | Shape, seed: int | None = 1, **keywords: Any) -> Call:
        x = np.full(shape, 1 + self._step / 2, np.float32)
        return Call("cast", x, self.dtype, rounding="stochastic", seed=seed)

    def law(self, backend: Backend, shape: Shape) -> CoarseLaw:
        return CoarseLaw.among(2, 1, self._step)


class Multinomial(RandomOperator):
    """Of the equal classes 1 to 7, with a row of weights for each row of the result."""

    def fitted(self, shape: Shape) -> Shape:
        return (math.prod(shape[:-1]), shape[-1]) if len(shape) > 1 else (math.prod(shape),)

    def call(self, shape: int | Shape, seed: int | None = 1, **keywords: Any) -> Call:
        *rows, samples = np.atleast_1d(shape).tolist()
        weights = FORMATS[self.keywords["weights"]].array(np.arange(8) > 0)
        return Call("multinomial", np.tile(weights, (*rows, 1)), samples, seed=seed)

    def law(self, backend: Backend, shape: Shape) -> CoarseLaw:
        return CoarseLaw.among(7, 1)


class Order(RandomOperator):
    """A long permutation, whose values are independent enough to be compared with another seed's."""

    def call(self, shape: int | Shape, seed: int | None = 1, **keywords: Any) -> Call:
        n = int(np.prod(shape))
        return Call(self.operator, n if self.operator == "permutation" else np.arange(n), seed=seed)

    def law(self, backend: Backend, shape: Shape) -> CoarseLaw:
        return CoarseLaw.among(math.prod(shape))


def _sampler(name: str, dtype: str, effort: float, **keywords: float) -> RandomOperator:
    return RandomOperator(
        name, dtype, keywords, named(name, **keywords), effort if dtype != "float32" else 1 / 8
    )


def _by_dtype(dtypes: tuple[str, ...], make: Callable[[str], RandomOperator]) -> dict[str, RandomOperator]:
    return {f"{make(dtype).operator},{dtype}": make(dtype) for dtype in dtypes}


def _initializers(family: str, law: str, long_in: str) -> dict[str, RandomOperator]:
    method = f"{family}_{law}_"
    return _by_dtype(DTYPES_16BIT, lambda d: Initializer(method, d, {}, effort=1 if d == long_in else 1 / 32))


_OPERATORS = {
    **_by_dtype(FLOATS, lambda d: _sampler("uniform", d, 1, low=1.0, high=3.0)),
    # Twice as long, because a normal kernel that takes the logarithm of 0 does so once in 2^25 values.
    **_by_dtype(FLOATS, lambda d: _sampler("normal", d, 2, mean=-5.0, std=0.5)),
    **_by_dtype(FLOATS, lambda d: _sampler("truncated_normal", d, 1, mean=3.0, std=0.5, low=2.0, high=4.0)),
    # Parameters that often have a kernel of their own.
    "truncated_normal,tail": _sampler(
        "truncated_normal", "bfloat16", 1 / 32, mean=0.0, std=1.0, low=1.0, high=3.0
    ),
    "gamma,small": RandomOperator("gamma", "bfloat16", {"alpha": 0.8}, Gamma(0.8), 1 / 32),
    "randint,wide": Integers("randint", None, {"low": 2**38, "high": 2**40}, effort=1 / 32),
    "uniform,standard": _sampler("uniform", "bfloat16", 1 / 8, low=0.0, high=1.0),
    "normal,standard": _sampler("normal", "bfloat16", 1 / 8, mean=0.0, std=1.0),
    **_by_dtype(DTYPES_16BIT, lambda d: Bernoulli("bernoulli", d, {"p": 0.5 if d == "bfloat16" else 0.4})),
    **_by_dtype(
        DTYPES_16BIT,
        lambda d: RandomOperator("gamma", d, {"alpha": 4.5, "beta": 2.0}, Gamma(4.5, 2.0), 1 / 32),
    ),
    "randint": Integers("randint", None, {"low": 100, "high": 300}),
    **_by_dtype(FLOATS, lambda d: Multinomial("multinomial", None, {"weights": d}, effort=1 / 32)),
    **_by_dtype(DTYPES_16BIT, lambda d: StochasticRounding("cast", d, {})),
    **_initializers("xavier", "uniform", long_in="bfloat16"),
    **_initializers("xavier", "normal", long_in="float16"),
    **_initializers("kaiming", "uniform", long_in="float16"),
    **_initializers("kaiming", "normal", long_in="bfloat16"),
    **_initializers("lecun", "uniform", long_in="bfloat16"),
    **_initializers("lecun", "normal", long_in="float16"),
}
# Seeds of their own, so that the long draws together meet rare words.
OPERATORS = {name: replace(op, seed=10 * place) for place, (name, op) in enumerate(_OPERATORS.items(), 1)}
ORDERS: dict[str, RandomOperator] = {
    name: Order(name, None, {}, effort=1 / 32) for name in ("permutation", "shuffle")
}


def check_each(
    id: str, level: Level, operators: Mapping[str, RandomOperator]
) -> Callable[[Function], Function]:
    """`check`, with a case for each operator that `--operator` finds under that operator's name."""

    def mark(function: Function) -> Function:
        for name, op in reversed(list(operators.items())):
            check(id, level, operator=op.area, cases={name: {"op": op}})(function)
        return function

    return mark
