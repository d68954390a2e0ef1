"""Rounding laws: the exact probability of every cell, for each way of getting from reals to a format."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from conformance.oracle.distributions import Distribution, Gamma, Normal, Uniform, interval, is_bounded
from conformance.oracle.formats import FORMATS
from conformance.oracle.grid import Grid, every_value, rounded_bounds

NEAREST_WITH_CLAMP = "nearest with clamp"
COARSE_GRID = "a coarse grid"


@dataclass(frozen=True)
class Law:
    name: str
    probabilities: np.ndarray


def exact_law(distribution: Distribution, dtype: str) -> tuple[np.ndarray, np.ndarray]:
    """Every finite value of a 16-bit type, ascending, and its probability under nearest with clamp.

    The two zeros are one value. `every_value(FORMATS[dtype]).count(x)[:-1]` counts samples in the same order.
    """
    grid = every_value(FORMATS[dtype])
    return grid.values, _clamped(distribution, grid, "nearest")


def legitimate_laws(distribution: Distribution, grid: Grid) -> Iterator[Law]:
    """The laws that a correct sampler may follow, starting with nearest with clamp."""
    yield Law(NEAREST_WITH_CLAMP, _clamped(distribution, grid, "nearest"))
    yield Law("round down", _clamped(distribution, grid, "down"))
    if not is_bounded(distribution):
        return
    inside = grid.inside(distribution)
    for name, rounding in ("nearest with rejection", "nearest"), ("round down", "down"):
        edges = grid.edges[rounding][inside.start : inside.stop + 1]
        sources = [distribution]
        if isinstance(distribution, Normal):  # Rounding may also come before the truncation.
            sources.append(replace(distribution, low=edges[0], high=edges[-1]))
        for source in sources:
            if (kept := source.mass(edges[:-1], edges[1:])).any():
                yield Law(name, _placed(kept, grid, inside))
    if isinstance(distribution, Gamma):  # A draw is positive, so an underflow need not become 0.
        positive = replace(distribution, low=float(grid.format.value(1)))
        yield Law(f"{NEAREST_WITH_CLAMP} to positive values", _clamped(positive, grid, "nearest"))
    if isinstance(distribution, Uniform) and distribution.closed:
        half_open = replace(distribution, closed=False)
        if grid.inside(half_open) not in (inside, slice(0, 0)):
            yield from legitimate_laws(half_open, grid)


def faulty_laws(distribution: Distribution, grid: Grid) -> Iterator[Law]:
    """Laws that faulty samplers are known to follow, the simplest first."""
    yield from _faulty_roundings(distribution, grid)
    low, high = rounded_bounds(distribution, grid.format)
    if (low, high) != (distribution.low, distribution.high) and low < high and np.isfinite(high - low):
        moved = replace(distribution, low=low, high=high)
        for law in *legitimate_laws(moved, grid), *_faulty_roundings(moved, grid):
            yield Law(f"{law.name}, on bounds rounded to {grid.format.name}", law.probabilities)
    if grid.format.width == 16:
        standard, shift, scale = distribution.standard()
        unscaled = _unclamped(standard, grid, "nearest")
        for a, b in {(shift, scale), (grid.format.rounded(shift), grid.format.rounded(scale))}:
            with np.errstate(over="ignore", invalid="ignore"):  # The scale may overflow the format.
                points = np.nan_to_num(a + b * grid.values)
            yield Law(
                "rounding twice, before and after scaling",
                np.bincount(_cells(points, grid), unscaled, grid.size),
            )
    for bits in (7, 8, 10, 11, 12, 15, 16):
        for start in (0, 0.5):
            points = distribution.quantile((np.arange(2**bits) + start) / 2**bits)
            hits = np.bincount(_cells(points, grid), minlength=grid.size)
            yield Law(f"{COARSE_GRID} of {2**bits:,} points", hits / 2**bits)


def _faulty_roundings(distribution: Distribution, grid: Grid) -> Iterator[Law]:
    if is_bounded(distribution):
        unclamped = _unclamped(distribution, grid, "nearest")
        yield Law("nearest unclamped", unclamped)
        inside = grid.inside(distribution)
        bottom, top = _cells(np.array([distribution.low, distribution.high]), grid)
        for first, stop in {(inside.start, inside.stop), (bottom, top)}:
            wrapped = np.where(np.arange(grid.size) < stop, unclamped, 0)
            wrapped[first] += unclamped[stop:].sum()
            yield Law("nearest with the top wrapped to the bottom", wrapped)
    yield Law("truncation toward zero", _unclamped(distribution, grid, "toward zero"))
    yield Law("truncation toward zero", _clamped(distribution, grid, "toward zero"))


def _unclamped(distribution: Distribution, grid: Grid, rounding: str) -> np.ndarray:
    edges = grid.edges[rounding]
    return distribution.mass(edges[:-1], edges[1:])


def _clamped(distribution: Distribution, grid: Grid, rounding: str) -> np.ndarray:
    inside = grid.inside(distribution)
    if inside.start == inside.stop:
        raise ValueError(
            f"low and high must enclose a {grid.format.name} value, got {interval(distribution)}"
        )
    edges = np.r_[-np.inf, grid.edges[rounding][inside.start + 1 : inside.stop], np.inf]
    return _placed(distribution.mass(edges[:-1], edges[1:]), grid, inside)


def _placed(masses: np.ndarray, grid: Grid, cells: slice) -> np.ndarray:
    probabilities = np.zeros(grid.size)
    probabilities[cells] = masses / masses.sum()
    return probabilities


def _cells(points: np.ndarray, grid: Grid) -> np.ndarray:
    return grid.cell(grid.format.nearest(np.clip(points, -grid.format.largest, grid.format.largest)))
