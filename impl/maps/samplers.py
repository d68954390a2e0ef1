"""Maps from one random word `w`, which stands for `u = (w + 1/2) / 2**32`, to one value.

`ops/random/laws.py` works out the parameters of the continuous laws.
"""

from typing import NamedTuple

from impl.core.formats import FLOAT32, Format
from impl.maps import Element, program
from impl.maps.lanes import Lane, clamp, minimum, where
from impl.maps.probit import probit
from impl.maps.rounding import NEAREST, nearest, pack, unpack, with_sign


class Form(NamedTuple):
    """The steps that a continuous law needs. Common laws need few, and get faster kernels."""

    fmt: Format
    rescaled: bool = False
    """The numbers were divided by a power of two, which integer rounding puts back."""
    shifted: bool = True
    clamped: bool = True
    tails: str = "unequal"
    origin: int | None = None
    """`w0`, if it is one of `SIMPLE_ORIGINS`."""


SIMPLE_ORIGINS = (0, 2**31)


def words(element: Element) -> Lane:
    return element.word


WORDS = program(words, outputs=("u32",))


def constant(element: Element) -> Lane:
    return element.parameter("low_bits").to("u64") | element.parameter("high_bits").to("u64") << 32


def bernoulli(element: Element, kind: str) -> Lane:
    return where(element.word < element.parameter("threshold"), constant(element).to(kind), 0)


def uniform(element: Element, form: Form) -> Lane:
    return _finish(element, _distance_from_origin(element, form), form)


def normal(element: Element, form: Form) -> Lane:
    # Folding the word makes the law exactly symmetric.
    from_end = minimum(element.word, ~element.word).view("i32")
    z = probit((from_end ^ 0x7FFFFFFF).to("f32") + 0.5, from_end.to("f32") + 0.5)
    return _finish(element, (z.view("u32") | ~element.word & FLOAT32.sign_bit).view("f32"), form)


def truncated_normal(element: Element, form: Form) -> Lane:
    """For a window that holds the mean. The words cover its mass, and the tails lie beyond their ends."""
    mass, lower_tail, upper_tail = (
        element.parameter(name, "f32") for name in ("mass", "lower_tail", "upper_tail")
    )
    word, centred = element.word, _distance_from_origin(element, form)
    if form.tails == "thick":  # Equal, and so far from the ends that the centre's accuracy will do.
        from_end = 2.0**31 - (centred.view("u32") & FLOAT32.sign_bit - 1).view("f32") + lower_tail
    elif form.tails == "equal":
        from_end = minimum(word, ~word).view("i32").to("f32") + lower_tail
    else:
        from_end = minimum(word.to("f32") + lower_tail, (~word).to("f32") + upper_tail)
    return _finish(element, probit(centred, from_end * mass), form)


def look_up(element: Element, steps: int) -> Lane:
    """Binary search in a table of `2**steps` ascending first words, followed by each one's pattern."""
    table, word = element.emitter.table, element.word
    index = word.view("i32").like(0)
    for step in reversed(range(steps)):
        probe = index + (1 << step)
        index = where(table(probe) <= word, probe, index)
    return table(index + (1 << steps))


def _distance_from_origin(element: Element, form: Form) -> Lane:
    """`float32(w - w0) + c`."""
    word, origin, fraction = element.word, element.parameter("origin"), element.parameter("fraction", "f32")
    if form.origin is not None:
        return ((word - form.origin).view("i32") if form.origin else word).to("f32") + fraction
    # The difference has 33 bits. Those of the halves are exact, so only their sum rounds.
    (word_high, word_low), (origin_high, origin_low) = _halves(word), _halves(origin)
    return (word_high - origin_high) + (word_low - origin_low) + fraction


def _halves(word: Lane) -> tuple[Lane, Lane]:
    """Floats that hold the high and the low 16 bits at their own weight, plus a constant each."""
    high, low = word >> 16 | FLOAT32.encode(2.0**39), word & 0xFFFF | FLOAT32.encode(2.0**23)
    return high.view("f32"), low.view("f32")


def _finish(element: Element, standard: Lane, form: Form) -> Lane:
    """Scale, shift, round and clamp."""
    fmt = form.fmt
    scale, shift, low, high = (element.parameter(name, "f32") for name in ("scale", "shift", "low", "high"))
    x = standard * scale + shift if form.shifted else standard * scale
    if not form.rescaled:
        return nearest(x, fmt, (low, high) if form.clamped else None)

    power = element.parameter("power", "i32")
    bits = x.view("u32")
    significand, exponent = unpack(bits & (FLOAT32.sign_bit - 1), FLOAT32)
    magnitude = pack(significand, exponent + power, fmt, NEAREST).view("i32")
    # Negative values rank as their complement, which keeps -0 apart from 0.
    rank = clamp(magnitude ^ (bits.view("i32") >> 31), low.view("i32"), high.view("i32"))
    return with_sign((rank ^ (rank >> 31)).view("u32"), rank.view("u32"), fmt)
