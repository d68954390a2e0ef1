"""Laws reduced to numbers, and drawing them."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from impl.arrays.convert import cut
from impl.arrays.transfer import store
from impl.arrays.view import describe
from impl.backends.protocol import CpuProgram
from impl.backends.selection import cpu_backend
from impl.core.formats import FLOAT32, Format
from impl.core.layout import START, StreamIndexing, pieces
from impl.core.types import Array, Sizes, Stream
from impl.maps import Program, program, samplers
from impl.maps.casts import rounding_program
from impl.maps.lanes import Lane
from impl.maps.rounding import NEAREST
from impl.ops.target import Target
from impl.rng.seeding import AnyGenerator, Operator, take_stream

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


Law = Program | CpuProgram | HostLaw


def draw(
    target: Target, law: Law, operator: Operator, seed: int | None, generator: AnyGenerator | None
) -> Array:
    return write(target, law, take_stream(operator, seed, generator, target.result))


def write(target: Target, law: Law, stream: Stream) -> Array:
    if not isinstance(law, HostLaw):
        return target.fill(law, stream)
    if target.backend:
        _draw_on_host(target, law, stream)
    return target.written()


def draw_array(
    program: Program | CpuProgram, stream: Stream, shape: Sizes, dtype: str, indexing: StreamIndexing = START
) -> np.ndarray:
    """Values that an operator needs on the way to its result. `shape` must not be empty."""
    array = np.empty(shape, dtype)
    cpu_backend().fill(program, stream, indexing, [describe(array)])
    return array


def continuous(
    function: Callable[..., Lane],
    fmt: Format,
    *,
    spread: float,
    unit: int,
    shift: float,
    bounds: tuple[int, int],
    reach: tuple[float, float],
    own: Mapping[str, int],
    table: np.ndarray | None = None,
    rescaled: bool = False,
    tails: str = "unequal",
) -> Program:
    """The program for `standard * spread / 2**unit + shift`, clamped to the ordinals in `bounds`.

    `reach` is where the unrounded values end. `own` are the map's further parameters.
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
        simple_origin = own["origin"] if own.get("origin") in samplers.SIMPLE_ORIGINS else None
        form = form._replace(shifted=factors[1] != 0, clamped=clamped or 0 in bounds, origin=simple_origin)
    finish = zip(("scale", "shift", "low", "high", "power"), (*factors, *clamps, power % 2**32), strict=True)
    return program(function, form, outputs=(fmt.kind,), parameters=dict(finish, **own), table=table)


def origin(share_below: float) -> dict[str, int]:
    """The word `w0` and the fraction `c` that make `w - w0 + c` zero where `u` is `share_below`."""
    crossing = share_below * 2**32
    word = min(math.floor(crossing), 2**32 - 1)
    return {"origin": word, "fraction": FLOAT32.encode(round((0.5 - (crossing - word)) * 2**24) / 2**24)}


def _draw_on_host(target: Target, law: HostLaw, stream: Stream) -> None:
    fmt, view = law.fmt, target.view
    rounding = rounding_program("float64", fmt.name, NEAREST)
    for box, indexing in pieces(view.shape, target.indexing, _HOST_PIECE):
        piece = cut(view.array, box)
        below, above = _quantiles(tuple(piece.shape), indexing, stream, fmt.width // 32)
        with np.errstate(over="ignore", under="ignore"):
            values = law.quantile(below, above).clip(fmt.value(law.lowest), fmt.value(law.highest))
        patterns = np.empty(values.shape, f"i{view.itemsize}")
        cpu_backend().fill(rounding, stream, START, [describe(patterns)], [describe(values)])
        store(piece, patterns.reshape(piece.shape))


def _quantiles(shape: Sizes, indexing: StreamIndexing, stream: Stream, count: int) -> tuple[np.ndarray, ...]:
    """`u` and `1 - u`, flat, from `count` words an element, the first of which is the high one."""
    steps = (*(count * step for step in indexing.steps(shape)), 1)
    word_indexing = StreamIndexing(count * indexing.first, steps, indexing.rows)
    words = draw_array(samplers.WORDS, stream, (*shape, count), "uint32", word_indexing)
    joined = words.reshape(-1) if count == 1 else words.byteswap().view(">u8").reshape(-1)
    return tuple((side + 0.5) * 2.0 ** (-32 * count) for side in (joined, ~joined))
