"""Laws reduced to numbers, and drawing them."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from impl import backends
from impl.formats import FLOAT32, Format
from impl.interop import Array
from impl.layout import START, Place, View, index_strides, pieces
from impl.maps import Map, Program, casts, program, samplers
from impl.seeding import Operator, Stream, take_stream
from impl.targets import Target

WORDS = program(Map(samplers.words, (), itemsize=4))

# Outside these sizes float32 could overflow, or meet a subnormal, which flush-to-zero would change.
_SMALLEST_PLAIN, _LARGEST_PLAIN = 2.0**-40, 2.0**100
_SMALLEST_NORMAL = 2.0**-126
_HOST_PIECE = 1 << 13


class HostLaw(NamedTuple):
    """An inverse CDF that the host computes in float64, from `u` and `1 - u`, and then clamps."""

    quantile: Callable[[np.ndarray, np.ndarray], np.ndarray]
    fmt: Format
    lowest: int
    highest: int


Law = Program | HostLaw


def draw(target: Target, law: Law, operator: Operator, seed: Any, generator: Any) -> Array:
    stream = take_stream(operator, seed, generator, target.result)
    return target.fill(law, stream) if type(law) is Program else write(target, law, stream)


def write(target: Target, law: Law, stream: Stream) -> Array:
    if isinstance(law, Program):
        return target.fill(law, stream)
    if target.backend and target.size:
        _draw_on_host(target, law, stream)
    return target.written()


@functools.lru_cache(maxsize=256)
def constant(pattern: int, itemsize: int) -> Program:
    return program(Map(samplers.constant, (), itemsize, random=False), divmod(pattern, 2**32)[::-1])


def continuous(
    function: Callable[..., Any],
    fmt: Format,
    *,
    spread: float,
    unit: int,
    shift: float,
    bounds: tuple[int, int],
    reach: tuple[float, float],
    own: tuple[int, ...] = (),
    table: np.ndarray | None = None,
    rescaled: bool = False,
    tails: str = "unequal",
) -> Program:
    """The program for `standard * spread / 2**unit + shift`, clamped to the ordinals in `bounds`.

    `reach` is where the unrounded values end. `own` are the map's further parameters,
    beginning with those of `origin` if it has any.
    """
    size = max(spread, abs(shift))
    rescaled = rescaled or not _SMALLEST_PLAIN <= size <= _LARGEST_PLAIN
    power = math.frexp(size)[1] if rescaled else 0
    scale, shift = math.ldexp(spread, -power - unit), math.ldexp(shift, -power)
    factors = [FLOAT32.encode(x if abs(x) >= _SMALLEST_NORMAL else 0.0) for x in (scale, shift)]
    if rescaled:
        clamps = [(ordinal - (ordinal < 0)) % 2**32 for ordinal in bounds]
    else:
        clamps = [FLOAT32.encode(fmt.value(ordinal)) for ordinal in bounds]
    form = samplers.Form(fmt, rescaled, tails=tails)
    if not rescaled:
        slack = 2.0**-18 * max(size, *map(abs, reach))  # Well above float32's error.
        clamped = fmt.ordinal(reach[0] - slack) < bounds[0] or fmt.ordinal(reach[1] + slack) > bounds[1]
        simple_origin = own[0] if own and own[0] in samplers.SIMPLE_ORIGINS else None
        form = form._replace(shifted=factors[1] != 0, clamped=clamped or 0 in bounds, origin=simple_origin)
    return program(Map(function, (form,), fmt.width // 8), [*factors, *clamps, power % 2**32, *own], table)


def origin(share_below: float) -> tuple[int, int]:
    """The word `w0` and the fraction `c` that make `w - w0 + c` zero where `u` is `share_below`."""
    crossing = share_below * 2**32
    word = min(math.floor(crossing), 2**32 - 1)
    return word, FLOAT32.encode(round((0.5 - (crossing - word)) * 2**24) / 2**24)


def _draw_on_host(target: Target, law: HostLaw, stream: Stream) -> None:
    cpu, host_copy = backends.load("cpu"), backends.load("host_copy")
    fmt = law.fmt
    rounding = casts.rounding_program("float64", fmt.name, "nearest")
    for box, place in pieces(target.shape, target.place, _HOST_PIECE):
        piece = target.array[(*box, ...)]
        below, above = _quantiles(tuple(piece.shape), place, stream, fmt.width // 32)
        with np.errstate(over="ignore", under="ignore"):
            values = law.quantile(below, above).clip(fmt.value(law.lowest), fmt.value(law.highest))
        patterns = np.empty(piece.shape, f"i{target.itemsize}")
        cpu.fill(View(patterns), rounding, stream, START, View(values))
        host_copy.store(piece, patterns)


def _quantiles(shape: tuple[int, ...], place: Place, stream: Stream, count: int) -> tuple[np.ndarray, ...]:
    """`u` and `1 - u`, flat, from `count` words an element, the first of which is the high one."""
    words = np.empty((*shape, count), np.uint32)
    steps = (*(count * step for step in index_strides(shape, place)), 1)
    backends.load("cpu").fill(View(words), WORDS, stream, Place(count * place.first, steps, place.rows))
    joined = words.reshape(-1) if count == 1 else words.byteswap().view(">u8").reshape(-1)
    return tuple((side + 0.5) * 2.0 ** (-32 * count) for side in (joined, ~joined))
