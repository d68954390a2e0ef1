"""Kernels choose an algorithm by their parameters, so each sampler is swept across them."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from conformance.adapter import Unsupported
from conformance.checks.support.initializers import SQUARED_GAINS, law_of_weights
from conformance.checks.support.operators import RandomOperator
from conformance.checks.support.require import require_fit, require_form, unless_refused
from conformance.checks.support.samples import draw, require_law, sample_of
from conformance.harness.backend import Backend
from conformance.harness.call import Call
from conformance.harness.check import Failure, check, each
from conformance.oracle.coarse import GROSS, CoarseLaw
from conformance.oracle.distributions import Gamma, named
from conformance.oracle.formats import FLOATS, FORMATS
from conformance.stats import fit
from conformance.stats.comparison import Comparison

N = 2**16
TYPES = each(dtype=FLOATS)
INF = math.inf
Keywords = TypeVar("Keywords", bound=dict)


def _sweep(sets: Iterable[Keywords], require: Callable[[Keywords], None]) -> str:
    """A set that the backend does not support is left out, and the note says so."""
    met, refusals = 0, []
    for keywords in sets:
        try:
            require(keywords)
            met += 1
        except Unsupported as error:
            refusals.append(error)
        except Failure as failure:
            listed = ", ".join(f"{name}={value}" for name, value in keywords.items())
            failure.args = (f"With {listed}: {failure}",)
            raise
    if not met:
        raise refusals[0]
    return f"{met} sets of parameters give their laws" + (
        f"; {len(refusals)} are unsupported." if refusals else "."
    )


WINDOWS = [(-1, 1), (-3, 3), (-0.25, 0.25), (-1, 5), (0, 1), (0, INF), (0.5, INF), (1, 2), (2, INF), (2.5, 4)]
SWEEPS: dict[str, list[dict[str, float]]] = {
    "uniform": [
        {"low": low, "high": low + width}
        for low in (-1000.0, -2.0, -1.0, -0.5, 0.0, 0.25, 1.0, 300.0)
        for width in (0.001, 0.5, 1, 2, 255, 2000)
        if width >= abs(low) / 4
    ],
    "normal": [
        {"mean": mean, "std": std}
        for mean in (0.0, 1.0, -0.5, 100.0, -3000.0)
        for std in (0.001, 0.1, 1.0, 2.0, 1000.0)
        if std >= abs(mean) / 16
    ],
    "truncated_normal": [
        {"mean": mean, "std": std, "low": mean + a * std, "high": mean + b * std}
        for mean, std in ((0.0, 1.0), (0.0, 0.0625), (-2.0, 4.0))
        for a, b in dict.fromkeys([*WINDOWS, *((-b, -a) for a, b in WINDOWS), (-INF, INF)])
    ],
    "gamma": [
        {"alpha": alpha, "beta": beta}
        for alpha in (0.1, 0.3, 0.75, 0.999, 1.0, 1.001, 1.5, 2.0, 3.0, 8.0, 16.0, 32.5, 64.0, 100.0, 1000.0)
        for beta in ((1.0, 8.0) if alpha in (1, 2) else (0.125 if alpha % 1 else 8.0,))
    ],
}


# One parameter changes at a time, to show a constant that is kept from the call before.
SWEEPS["uniform"] += [{"low": low, "high": 3.0} for low in (-1.0, 2.0)]
SWEEPS["normal"] += [{"mean": mean, "std": 0.5} for mean in (-1.0, 2.0)]
SWEEPS["truncated_normal"] += [
    dict(zip(("mean", "std", "low", "high"), map(float, numbers), strict=True))
    for numbers in ((0, 1, -1, 2), (1, 1, -1, 2), (1, 4, -1, 2), (1, 4, -8, 2), (1, 4, -8, 8))
]


@check("uniform.parameters", "must", cases={d: {"dtype": d, "name": "uniform"} for d in FLOATS})
@check("normal.parameters", "must", cases={d: {"dtype": d, "name": "normal"} for d in FLOATS})
@check(
    "truncated_normal.parameters", "must", cases={d: {"dtype": d, "name": "truncated_normal"} for d in FLOATS}
)
@check("gamma.parameters", "must", cases={d: {"dtype": d, "name": "gamma"} for d in FLOATS})
def test_any_parameters_give_their_law(backend: Backend, name: str, dtype: str) -> str:
    def require(keywords: dict[str, float]) -> None:
        distribution = Gamma(**keywords) if name == "gamma" else named(name, **keywords)
        require_law(*draw(backend, RandomOperator(name, dtype, keywords, distribution), (N,), seeds=[1]))

    return _sweep(SWEEPS[name], require)


@check("bernoulli.parameters", "must", cases=TYPES)
def test_any_rate_is_roughly_met(backend: Backend, dtype: str) -> str:
    def require(keywords: dict[str, float]) -> None:
        p, x = (
            keywords["p"],
            require_form(backend.bernoulli(4 * N, dtype=dtype, seed=1, **keywords), (4 * N,), dtype),
        )
        ones = np.count_nonzero(x == 1)
        require_fit(
            fit.ends,
            Comparison(np.arange(2), np.array([x.size - ones, ones]), np.array([1 - p, p]), GROSS / 4),
        )

    rates = [1 / 64, 0.05, 1 / 8, 0.2, 1 / 4, 1 / 3, 0.4, 0.47]
    return _sweep([{"p": p} for rate in rates for p in (rate, 1 - rate)], require)


SPANS = [
    3,
    7,
    200,
    255,
    256,
    257,
    1000,
    2**16 - 1,
    2**16,
    2**16 + 1,
    2**24 + 1,
    2**31 - 1,
    2**31,
    2**32,
    2**32 + 1,
]
SPANS += [3 * 2**30, 2**40, 2**53 + 1, 2**62]


@check("randint.parameters", "must")
def test_any_range_is_filled_to_both_ends(backend: Backend) -> str:
    def require(bounds: dict[str, int]) -> None:
        low, span = bounds["low"], bounds["high"] - bounds["low"]
        x = require_form(backend.randint(N, seed=1, **bounds), (N,), None)
        # Each end is missed by this much with a chance of e^-64.
        gaps = int(x.min()) - low, low + span - 1 - int(x.max())
        if not all(0 <= gap <= span // 1024 for gap in gaps):
            sentence = f"The values run from {x.min()} to {x.max()}."
            raise Failure(
                sentence, show="x.min(), x.max()", right=f"from about {low} to about {low + span - 1}"
            )
        parts, above = min(span, 2**8), x.astype(np.int64).view(np.uint64) - np.uint64(low % 2**64)
        edges = [span * part // parts for part in range(parts + 1)]
        counts = np.bincount(np.array(edges[1:], np.uint64).searchsorted(above, "right"), minlength=parts)
        shares = np.array([(b - a) / span for a, b in itertools.pairwise(edges)])
        require_fit(
            fit.gross, Comparison(np.array(edges[:-1], float) + low, counts, shares, binned=span > parts)
        )
        odd = np.array([span - span // 2, span // 2], float) / span
        parities = np.bincount((above & np.uint64(1)).astype(int), minlength=2)
        require_fit(fit.gross, Comparison(np.arange(2), parities, odd, subject=f"((x - {low}) % 2)"))

    ranges = [(low, low + span) for span in SPANS for low in (0, -span, -(span // 2), 2**31 - 2, -(2**62))]
    return _sweep([{"low": low, "high": high} for low, high in [*ranges, (-(2**63), 2**63 - 1)]], require)


WEIGHTS = [
    (128, 512),
    (4096, 16),
    (1, 65536),
    (64, 256, 4),
    (8192, 1, 3, 3),
    (3, 512, 7, 7),
    (32, 48, 3, 4, 4),
]
GAINS: list[dict] = [{}, {"a": 0.5}, {"a": -2.0, "nonlinearity": "leaky_relu"}]
GAINS += [{"nonlinearity": name} for name in SQUARED_GAINS]
OPTIONS: dict[str, list[dict]] = {
    "xavier": [{}, {"gain": 0.5}, {"gain": 3.0}],
    "lecun": [{}],
    "kaiming": [*GAINS, *({"mode": "fan_out", **gain} for gain in GAINS)],
}


@check("init.parameters", "must", cases=each(family=list(OPTIONS), law=["uniform", "normal"]))
def test_any_options_and_shape_give_the_formulas_spread(backend: Backend, family: str, law: str) -> str:
    method, dtypes = f"{family}_{law}_", itertools.cycle(FLOATS)

    def require(keywords: dict) -> None:
        options, dtype = {name: keywords[name] for name in keywords if name != "shape"}, next(dtypes)
        distribution = law_of_weights(backend, method, keywords["shape"], **options)
        call = Call(method, keywords["shape"], dtype=dtype, seed=1, **options)
        with (
            unless_refused(options["nonlinearity"]) if "nonlinearity" in options else contextlib.nullcontext()
        ):
            x = backend.run(call)
        require_law(sample_of(call, x, keywords["shape"], dtype, CoarseLaw.of(distribution, FORMATS[dtype])))
        # Sampling and rounding together move the spread of so many values by 3.5% with a chance under e^-30.
        seen = float(np.sqrt(np.mean(x.astype(np.float32) ** 2)))
        right = float(np.sqrt(np.mean(distribution.quantile((np.arange(2**11) + 0.5) / 2**11) ** 2)))
        if abs(seen / right - 1) > 0.035:
            raise Failure(
                f"The spread is {seen:.3g}, not {right:.3g}.", show="x.std()", right=f"about {right:.3g}"
            )

    # Every shape with the first options, and every option with a matrix and a convolution.
    sets = [(shape, options) for options in OPTIONS[family][:1] for shape in WEIGHTS]
    sets += zip(itertools.cycle(WEIGHTS[:3]), OPTIONS[family], strict=False)
    sets += zip(itertools.cycle(WEIGHTS[3:]), OPTIONS[family], strict=False)
    return _sweep([{"shape": shape, **options} for shape, options in sets], require)
