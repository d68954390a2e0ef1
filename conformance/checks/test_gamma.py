"""`gamma`. A case is named by its dtype, alpha and beta."""

from conformance.checks.support.sampling import Draw, cases, histogram, holds
from conformance.harness.backend import Backend
from conformance.harness.check import Failure, check
from conformance.oracle.distributions import Gamma
from conformance.oracle.formats import DTYPES_16BIT
from conformance.stats import verdicts


def _gammas(*parameters: tuple[float, float]) -> dict[str, Draw]:
    return {
        f"{dtype},{alpha:g},{beta:g}": Draw(
            "gamma",
            dtype,
            {"alpha": alpha, "beta": beta},
            Gamma(alpha, beta),
            effort=1 / 8 if dtype == "float16" else 1 / 16,
        )
        for dtype in DTYPES_16BIT
        for alpha, beta in parameters
    }


USUAL = _gammas((0.5, 1.0), (1.0, 0.25), (7.5, 3.0), (0.2, 1.0), (1.25, 1.0), (400.0, 2.0))
# Most of this one's draws underflow, and frameworks differ in what they make of that.
TINY = _gammas((0.01, 1.0))


@check("gamma.range", "must", cases=cases(USUAL, TINY))
def test_every_value_is_finite_and_not_negative(backend: Backend, draw: Draw) -> str:
    holds(verdicts.finite, backend, draw)
    return holds(verdicts.in_range, backend, draw)


@check("gamma.shape", "must", cases=cases(USUAL))
def test_the_law_is_not_grossly_wrong(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.shape, backend, draw)


@check("gamma.law", "quality", cases=cases(USUAL))
def test_every_value_has_its_exact_probability(backend: Backend, draw: Draw) -> str:
    return holds(verdicts.law, backend, draw)


@check("gamma.positive", "quality", cases=cases(TINY))
def test_no_value_is_exactly_zero(backend: Backend, draw: Draw) -> None:
    h = histogram(backend, draw)
    if zeros := h.counts[h.grid.cell(0)]:
        sentence = f"{zeros:,} of {h.n:,} values are 0, whose logarithm is infinite."
        raise Failure(sentence, show="np.mean(x == 0)", right="0")
