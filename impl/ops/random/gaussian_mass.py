"""Masses under the normal density, from float64 `+ - * /` and `sqrt` alone, so no libm can move a bit.

The density is integrated relative to its value at the window's anchor. Far windows then do not
underflow, and narrow ones do not cancel.
"""

import functools
import math

import numpy as np

from impl.core.formats import Format
from impl.maps import Program, program, samplers
from impl.ops.constant import constant
from impl.ops.random.window import Window

_NEGLIGIBLE = 45.0  # Where the density has fallen by this many powers of e, no word is left.
_PANELS = 1024
_GAUSS_NODE = math.sqrt(0.15)
_LN2 = 0.6931471805599453


@functools.lru_cache(maxsize=256)
def split_half(sigmas: float) -> tuple[float, float]:
    """The standard normal's mass between 0 and `sigmas`, and beyond."""
    reach = _reach(0.0)
    inside = float(_cdf(np.array([min(sigmas, reach)]), 0.0, reach, 1.0, 0.0)[0])
    return inside / 2, (1 - inside) / 2


@np.errstate(under="ignore")
def table_law(window: Window, fmt: Format, bounds: tuple[int, int]) -> Program:
    """A table of the first word that gives each value, for up to 16 bits: the law is right to the word."""
    anchor, slope = window.anchor, window.distance
    reach = _reach(abs(slope)) * window.std
    left, right = max(window.low - anchor, -reach, -1e300), min(window.high - anchor, reach, 1e300)
    lowest, highest = (
        min(max(fmt.ordinal(anchor + end) + margin, bounds[0]), bounds[1])
        for end, margin in ((left, -1), (right, 1))
    )
    ordinals = np.arange(lowest, highest + 1)
    significands, exponents = fmt.split(ordinals)
    values = np.ldexp(significands.astype(np.float64), exponents.astype(np.int32))
    edges = (values[:-1] + values[1:]) / 2 - anchor
    cdf = _cdf(edges.clip(left, right), left, right, window.std, slope) if left < right else edges > 0
    first_words = np.ceil(np.concatenate([[0.0], cdf]) * 2**32 - 0.5)

    drawn = np.diff(first_words, append=2**32) > 0
    patterns = np.where(ordinals < 0, fmt.sign_bit - ordinals, ordinals)[drawn]
    steps = max(-(-(len(patterns) - 1).bit_length() // 4) * 4, 4)  # Few sizes, so few kernels.
    columns = [
        np.pad(column, (0, 2**steps - len(column)), "edge") for column in (first_words[drawn], patterns)
    ]
    if len(patterns) == 1:
        return constant(int(patterns[0]), fmt.itemsize)
    return program(
        samplers.look_up, steps, outputs=(fmt.kind,), table=np.concatenate(columns).astype(np.uint32)
    )


def _reach(slope: float) -> float:
    """The `t` at which `t * (slope + t / 2)` becomes negligible."""
    return 2 * _NEGLIGIBLE / (slope + math.sqrt(slope * slope + 2 * _NEGLIGIBLE))


@np.errstate(under="ignore")
def _cdf(edges: np.ndarray, left: float, right: float, std: float, slope: float) -> np.ndarray:
    """The share of the mass on [left, right] below each edge, all measured from the anchor."""
    span = right - left
    knots = np.sort(np.concatenate([edges, [right], left + span * (np.arange(_PANELS) / _PANELS)]))
    widths = np.diff(knots)
    centres = knots[:-1] + widths / 2

    def density(position: np.ndarray) -> np.ndarray:
        t = position / std
        return _exp(-t * (slope + t / 2))

    sides = density(centres - widths * _GAUSS_NODE) + density(centres + widths * _GAUSS_NODE)
    masses = np.cumsum(widths / span * (5 * sides + 8 * density(centres)))
    return np.concatenate([[0.0], masses])[np.searchsorted(knots, edges)] / masses[-1]


def _exp(x: np.ndarray) -> np.ndarray:
    power = np.rint(x / _LN2)
    rest = x - power * _LN2
    total = np.ones_like(x)
    for term in range(13, 0, -1):
        total = total * rest / term + 1
    return np.ldexp(total, power.astype(np.int32))
