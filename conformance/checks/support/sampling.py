"""Large draws, made a chunk at a time and shared by the checks that judge them."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from conformance.adapter import Unsupported
from conformance.checks.support.require import require, require_form
from conformance.harness.backend import TIERS, Backend
from conformance.harness.call import BackendError, BackendLost, Call
from conformance.harness.check import Cases
from conformance.oracle.distributions import Distribution, Gamma, Uniform, named
from conformance.oracle.formats import FORMATS
from conformance.stats import verdicts
from conformance.stats.finding import Finding
from conformance.stats.histogram import Histogram
from conformance.stats.independence import Sequence


@dataclass(frozen=True, eq=False)
class Draw:
    """A sampler with its keywords, and the distribution that it should follow."""

    operator: str
    dtype: str | None
    keywords: Mapping[str, Any]
    distribution: Distribution | None = None
    effort: float = 1
    """The sample size, against the tier's."""
    shape: tuple[int, ...] | None = None
    """The shape of the one call, where that decides the distribution."""
    seed: int = 1
    """The seed of the first call."""

    def call(self, shape: int | tuple[int, ...], seed: int | None = 1, **keywords: Any) -> Call:
        dtype = {"dtype": self.dtype} if self.dtype else {}
        return Call(self.operator, shape, **self.keywords, **dtype, seed=seed, **keywords)

    def under(self, variant: str, shape: tuple[int, ...], detail: Any, seed: int = 1) -> Call:
        return Call(variant, self.operator, shape, detail, **self.call(shape, seed).keywords)


def draw_of(operator: str, dtype: str, effort: float = 1, **keywords: float) -> Draw:
    keywords = {name: float(value) for name, value in keywords.items()}
    return Draw(operator, dtype, keywords, named(operator, **keywords), effort)


def cases(*groups: Mapping[str, Draw]) -> Cases:
    return {label: {"draw": draw} for group in groups for label, draw in group.items()}


def chunks(backend: Backend, draw: Draw) -> Iterator[tuple[Call, np.ndarray]]:
    """The whole sample, as flat arrays from successive seeds."""
    total = min(math.ceil(backend.draws * draw.effort), max(backend.draws, *TIERS.values()))
    shapes = [draw.shape] if draw.shape else ((size,) for size in backend.chunks(total))
    for seed, shape in enumerate(shapes, draw.seed):
        call = draw.call(shape, seed)
        yield call, require_form(backend.run(call), shape, draw.dtype).reshape(-1)


def shared(function: Callable[[Backend, Draw], Any]) -> Callable[[Backend, Draw], Any]:
    """Computes once for each backend and draw. A crash or a hang is not repeated either."""

    @functools.wraps(function)
    def once(backend: Backend, draw: Draw) -> Any:
        key = function, draw
        if key not in backend.cache:
            try:
                backend.cache[key] = function(backend, draw), None, backend.last_call
            except (BackendError, BackendLost, Unsupported) as error:
                backend.cache[key] = None, error.with_traceback(None), backend.last_call
        result, raised, backend.last_call = backend.cache[key]
        if raised:
            raise raised
        return result

    return once


def empty_histogram(backend: Backend, draw: Draw) -> Histogram:
    distribution = draw.distribution
    assert distribution
    assert draw.dtype
    if isinstance(distribution, Uniform) and backend.conventions.closed_upper_bound:
        distribution = replace(distribution, closed=True)
    own_law = backend.conventions.stream and not isinstance(distribution, Gamma)
    return Histogram(distribution, draw.dtype, own_law=own_law)


@shared
def histogram(backend: Backend, draw: Draw) -> Histogram:
    h = empty_histogram(backend, draw)
    try:
        for _, x in chunks(backend, draw):
            h.add(x)
    except BackendError as error:
        d = h.distribution
        if isinstance(d, Uniform) and d.high - d.low > FORMATS[h.grid.format.name].largest:
            raise Unsupported(f"refuses a range wider than the largest value ({error})") from None
        raise
    return h


def holds(verdict: Callable[[Histogram], Finding], backend: Backend, draw: Draw) -> str:
    """Draws, counts, and requires the verdict."""
    return require(verdict(histogram(backend, draw)))


def require_independence(backend: Backend, draw: Draw) -> None:
    h = empty_histogram(backend, draw)
    sequence = Sequence(h.grid.values, h.nearest.probabilities)
    calls = []
    for call, x in chunks(backend, draw):
        h.add(x)
        sequence.add(h.grid.cells(x))
        calls.append(call)
    for finding in *sequence.findings(), verdicts.scatter(h):
        require(finding, calls[0])


def require_independent_classes(samples: Iterator[np.ndarray], probabilities: np.ndarray) -> None:
    """For samples that are small integers, with these probabilities."""
    sequence = Sequence(np.arange(len(probabilities), dtype=float), probabilities)
    for x in samples:
        sequence.add(x.astype(np.uint16))
    for finding in sequence.findings():
        require(finding)
