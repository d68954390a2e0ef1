"""Maps from one random word `w`, which stands for `u = (w + 1/2) / 2**32`, to one value.

Maps of continuous laws begin with the parameters of `_finish`; `samplers/laws.py` makes them.
"""

from typing import NamedTuple

from impl.formats import FLOAT32, Format
from impl.maps import Inputs
from impl.maps.lanes import Lane, clamp, minimum, where
from impl.maps.probit import probit
from impl.maps.rounding import NEAREST, nearest, pack, sign_of, unpack

_OWN = 5  # The index of a continuous map's first parameter after those of `_finish`.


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


def words(inputs: Inputs) -> Lane:
    return inputs.word


def constant(inputs: Inputs) -> Lane:
    low, high = inputs.parameters("u32", 2)
    return low.to("u64") | high.to("u64") << 32


def bernoulli(inputs: Inputs, itemsize: int) -> Lane:
    (threshold,) = inputs.parameters("u32", 1, first=2)
    return where(inputs.word < threshold, constant(inputs).to(f"u{8 * itemsize}"), 0)


def uniform(inputs: Inputs, form: Form) -> Lane:
    return _finish(inputs, _distance_from_origin(inputs, form), form)


def normal(inputs: Inputs, form: Form) -> Lane:
    # Folding the word makes the law exactly symmetric.
    from_end = minimum(inputs.word, ~inputs.word).view("i32")
    z = probit((from_end ^ 0x7FFFFFFF).to("f32") + 0.5, from_end.to("f32") + 0.5)
    return _finish(inputs, (z.view("u32") | ~inputs.word & FLOAT32.sign_bit).view("f32"), form)


def truncated_normal(inputs: Inputs, form: Form) -> Lane:
    """For a window that holds the mean. The words cover its mass, and the tails lie beyond their ends."""
    mass, lower_tail, upper_tail = inputs.parameters("f32", 3, first=_OWN + 2)
    word, centred = inputs.word, _distance_from_origin(inputs, form)
    if form.tails == "thick":  # Equal, and so far from the ends that the centre's accuracy will do.
        from_end = 2.0**31 - (centred.view("u32") & FLOAT32.sign_bit - 1).view("f32") + lower_tail
    elif form.tails == "equal":
        from_end = minimum(word, ~word).view("i32").to("f32") + lower_tail
    else:
        from_end = minimum(word.to("f32") + lower_tail, (~word).to("f32") + upper_tail)
    return _finish(inputs, probit(centred, from_end * mass), form)


def look_up(inputs: Inputs, steps: int) -> Lane:
    """Binary search in a table of `2**steps` ascending first words, followed by each one's pattern."""
    table, word = inputs.recorder.table, inputs.word
    index = word.view("i32").like(0)
    for step in reversed(range(steps)):
        probe = index + (1 << step)
        index = where(table(probe) <= word, probe, index)
    return table(index + (1 << steps))


def _distance_from_origin(inputs: Inputs, form: Form) -> Lane:
    """`float32(w - w0) + c`."""
    (origin,) = inputs.parameters("u32", 1, first=_OWN)
    (fraction,) = inputs.parameters("f32", 1, first=_OWN + 1)
    word = inputs.word
    if form.origin is not None:
        return ((word - form.origin).view("i32") if form.origin else word).to("f32") + fraction
    # The difference has 33 bits. Those of the halves are exact, so only their sum rounds.
    (word_high, word_low), (origin_high, origin_low) = _halves(word), _halves(origin)
    return (word_high - origin_high) + (word_low - origin_low) + fraction


def _halves(word: Lane) -> tuple[Lane, Lane]:
    """Floats that hold the high and the low 16 bits at their own weight, plus a constant each."""
    high, low = word >> 16 | FLOAT32.encode(2.0**39), word & 0xFFFF | FLOAT32.encode(2.0**23)
    return high.view("f32"), low.view("f32")


def _finish(inputs: Inputs, standard: Lane, form: Form) -> Lane:
    """Scale, shift, round and clamp."""
    fmt, (scale, shift, low, high) = form.fmt, inputs.parameters("f32", 4)
    x = standard * scale + shift if form.shifted else standard * scale
    if not form.rescaled:
        return nearest(x, fmt, (low, high) if form.clamped else None)

    (power,) = inputs.parameters("i32", 1, first=4)
    bits = x.view("u32")
    significand, exponent = unpack(bits & (FLOAT32.sign_bit - 1), FLOAT32)
    magnitude = pack(significand, exponent + power, fmt, NEAREST).view("i32")
    # Negative values rank as their complement, which keeps -0 apart from 0.
    rank = clamp(magnitude ^ (bits.view("i32") >> 31), low.view("i32"), high.view("i32"))
    return (rank ^ (rank >> 31)).view("u32") | sign_of(rank.view("u32"), fmt)
