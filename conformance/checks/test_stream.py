"""The stream, bit for bit: Philox4x32-10, one word an element, and the inverse CDF rounded once."""

import math

import numpy as np

from conformance.checks.support.draws import (
    ELEMENTWISE,
    FAR_WINDOWS,
    NORMAL,
    SUBNORMAL_UNIFORM,
    UNIFORM,
    WIDE_WINDOWS,
    WINDOWS,
)
from conformance.checks.support.require import require_form, require_values
from conformance.checks.support.sampling import Draw, cases, draw_of
from conformance.harness.backend import Backend
from conformance.harness.check import Failure, check, each
from conformance.oracle import philox, stream
from conformance.oracle.formats import DTYPES_16BIT, FORMATS

N = 2**11 + 3
SEED = 0x0123_4567_89AB_CDEF
RATES = {f"{p:g}": Draw("bernoulli", "bfloat16", {"p": p}) for p in (0.001, 0.3, 0.999)}
EXTREME_NORMALS = {
    "float16,0,30000": draw_of("normal", "float16", mean=0, std=30000),
    "bfloat16,0,1e-39": draw_of("normal", "bfloat16", mean=0, std=1e-39),
}
# Float32 shows the last bits of the arithmetic, which rounding to 16 bits mostly hides.
UNROUNDED = {
    "uniform": draw_of("uniform", "float32", low=-0.3, high=1.7),
    "normal": draw_of("normal", "float32", mean=0.1, std=1.3),
    "truncated_normal": draw_of("truncated_normal", "float32", mean=0.1, std=1.3, low=-1, high=math.inf),
}


def _require_stream(
    x: np.ndarray, draw: Draw, size: int, *, seed: int, offset: int = 0, call: int = 0
) -> None:
    format = FORMATS[str(draw.dtype)]
    words = philox.words(draw.operator, size, seed=seed, offset=offset, call=call)
    ordinals = format.ordinals(require_form(x, (size,), format.name))
    if draw.distribution:
        least, most = stream.allowed_ordinals(draw.distribution, format, words)
    else:
        least = most = format.nearest(stream.bernoulli(draw.keywords["p"], words).astype(float))
    if len(wrong := np.flatnonzero((ordinals < least) | (ordinals > most))):
        at = wrong[0]
        seen, right = format.value([ordinals[at], (least[at] + most[at]) // 2])
        raise Failure(
            f"{len(wrong):,} of {size:,} values leave the stream. The word {words[at]:#010x}, "
            f"at position {at:,}, gives {seen:.9g} and not {right:.9g}.",
            show=f"x.ravel()[{call * size + at}]",
            right=f"{right:.9g}",
        )


@check("stream.philox", "stream", small=True)
def test_the_block_function_gives_the_published_answers(backend: Backend) -> None:
    for counter, key, block in philox.KNOWN_ANSWERS:
        x = backend.philox(np.array(counter, np.uint32), np.array(key, np.uint32))
        require_values(
            x, np.array(block, np.uint32), f"The block of counter {counter} and key {key} is wrong"
        )


@check("stream.uniform", "stream", operator="uniform", small=True, cases=cases(UNIFORM, SUBNORMAL_UNIFORM))
@check("stream.normal", "stream", operator="normal", small=True, cases=cases(NORMAL, EXTREME_NORMALS))
@check(
    "stream.truncated_normal",
    "stream",
    operator="truncated_normal",
    small=True,
    cases=cases(WINDOWS, WIDE_WINDOWS, FAR_WINDOWS),
)
@check("stream.bernoulli", "stream", operator="bernoulli", small=True, cases=cases(RATES))
def test_each_value_is_the_inverse_cdf_of_its_word(backend: Backend, draw: Draw) -> None:
    _require_stream(backend.run(draw.call(N, SEED)), draw, N, seed=SEED)


@check("stream.long", "stream", cases=each(draw=ELEMENTWISE))
def test_a_long_draw_keeps_to_the_stream(backend: Backend, draw: Draw) -> None:
    size = min(backend.draws // 4, 2**22) + 3
    _require_stream(backend.run(draw.call(size, SEED)), draw, size, seed=SEED)


@check("stream.key", "stream", small=True, cases=each(seed={"0": 0, "2^32": 2**32, "2^64-1": 2**64 - 1}))
def test_the_key_is_the_two_halves_of_the_seed(backend: Backend, seed: int) -> None:
    draw = ELEMENTWISE["uniform"]
    _require_stream(backend.run(draw.call(N, seed)), draw, N, seed=seed)


OFFSETS = {"3": 3, "2^31-5": 2**31 - 5, "2^34-7": 2**34 - 7, "2^60+2": 2**60 + 2}


@check("stream.offset", "stream", small=True, cases=each(offset=OFFSETS))
def test_the_counter_is_the_elements_index_over_four(backend: Backend, offset: int) -> None:
    for draw in ELEMENTWISE.values():
        _require_stream(backend.run(draw.call(99, SEED, offset=offset)), draw, 99, seed=SEED, offset=offset)


@check("stream.calls", "stream", small=True, cases=each(draw=ELEMENTWISE))
def test_each_call_takes_the_next_stream_number(backend: Backend, draw: Draw) -> None:
    calls = require_form(backend.run(draw.under("successive", (N,), 3, SEED)), (3, N), draw.dtype)
    for call, x in enumerate(calls):
        _require_stream(x, draw, N, seed=SEED, call=call)


@check(
    "stream.cast",
    "stream",
    operator="cast",
    small=True,
    cases=each(dtype=DTYPES_16BIT, source=["float32", "float64"]),
)
def test_stochastic_rounding_adds_its_word_to_the_fraction(backend: Backend, dtype: str, source: str) -> None:
    format, rng = FORMATS[dtype], np.random.default_rng(0)
    below = rng.integers(-format.top, format.top, N)
    between = format.value(below) + rng.random(N) * (format.value(below + 1) - format.value(below))
    x = FORMATS[source].array(np.r_[between[:-2], format.largest * np.array([1.0001, -1.003])])
    expected = stream.stochastically_rounded(
        FORMATS[source].widen(x), format, philox.words("cast", N, seed=SEED)
    )
    require_values(
        backend.cast(x, dtype, rounding="stochastic", seed=SEED), expected, "The rounding leaves the stream"
    )


@check("stream.backends", "stream", small=True, cases=each(draw=UNROUNDED))
def test_every_backend_gives_the_bits_of_the_cpu(backend: Backend, draw: Draw) -> None:
    import impl  # Only here: every other check, and the oracle, must stand without what they judge.

    call = draw.call(N, SEED)
    expected = getattr(impl, call.method)(*call.args, **call.keywords)
    require_values(backend.run(call), expected, "The values differ from those of impl-cpu")
