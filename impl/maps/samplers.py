"""Maps from one random word `w`, which stands for `u = (w + 1/2) / 2**32`, to one value.

Maps of continuous laws begin with the parameters of `_finish`; `samplers/laws.py` makes them.
"""

from impl.formats import FLOAT32, Format
from impl.maps import Inputs
from impl.maps.lanes import Lane, clamp, maximum, minimum, where
from impl.maps.probit import probit
from impl.maps.rounding import NEAREST, nearest, pack, sign_of, unpack

_OWN = 5  # The index of a continuous map's first parameter after those of `_finish`.


def words(inputs: Inputs) -> Lane:
    return inputs.word


def constant(inputs: Inputs) -> Lane:
    low, high = inputs.parameters("u32", 2)
    return low.to("u64") | high.to("u64") << 32


def bernoulli(inputs: Inputs, itemsize: int) -> Lane:
    (threshold,) = inputs.parameters("u32", 1, first=2)
    return where(inputs.word < threshold, constant(inputs).to(f"u{8 * itemsize}"), 0)


def uniform(inputs: Inputs, fmt: Format, rescaled: bool) -> Lane:
    return _finish(inputs, _distance_from_origin(inputs), fmt, rescaled)


def normal(inputs: Inputs, fmt: Format, rescaled: bool) -> Lane:
    # Folding the word makes the law exactly symmetric.
    lower_half = ~inputs.word.view("i32")
    folded = (inputs.word.view("i32") ^ (lower_half >> 31)) & 0x7FFFFFFF
    z = probit(folded.to("f32") + 0.5, (folded ^ 0x7FFFFFFF).to("f32") + 0.5)
    return _finish(inputs, (z.view("i32") | (lower_half & -(2**31))).view("f32"), fmt, rescaled)


def truncated_normal(inputs: Inputs, fmt: Format, rescaled: bool) -> Lane:
    """For a window that holds the mean. The words cover its mass, and the tails lie beyond their ends."""
    mass, lower_tail, upper_tail = inputs.parameters("f32", 3, first=_OWN + 2)
    below = inputs.word.to("f32") + lower_tail
    above = (~inputs.word).to("f32") + upper_tail
    z = probit(_distance_from_origin(inputs), minimum(below, above) * mass)
    return _finish(inputs, z, fmt, rescaled)


def look_up(inputs: Inputs, steps: int) -> Lane:
    """Binary search in a table of `2**steps` ascending first words, followed by each one's pattern."""
    table, word = inputs.recorder.table, inputs.word
    index = word.view("i32").like(0)
    for step in reversed(range(steps)):
        probe = index + (1 << step)
        index = where(table(probe) <= word, probe, index)
    return table(index + (1 << steps))


def _distance_from_origin(inputs: Inputs) -> Lane:
    """`float32(w - w0) + c`. The difference has 33 bits, so its magnitude is what is converted."""
    (origin,) = inputs.parameters("u32", 1, first=_OWN)
    (fraction,) = inputs.parameters("f32", 1, first=_OWN + 1)
    word = inputs.word
    distance = (maximum(word, origin) - minimum(word, origin)).to("f32")
    return where(word < origin, fraction - distance, fraction + distance)


def _finish(inputs: Inputs, standard: Lane, fmt: Format, rescaled: bool) -> Lane:
    """Scale, shift, round and clamp.

    If `rescaled`, the numbers were divided by a power of two, which integer rounding puts back.
    """
    scale, shift, low, high = inputs.parameters("f32", 4)
    x = standard * scale + shift
    if not rescaled:
        return nearest(clamp(x, low, high), fmt)  # The bounds are representable, so the order is free.

    (power,) = inputs.parameters("i32", 1, first=4)
    bits = x.view("u32")
    significand, exponent = unpack(bits & (FLOAT32.sign_bit - 1), FLOAT32)
    magnitude = pack(significand, exponent + power, fmt, NEAREST).view("i32")
    # Negative values rank as their complement, which keeps -0 apart from 0.
    rank = clamp(magnitude ^ (bits.view("i32") >> 31), low.view("i32"), high.view("i32"))
    return (rank ^ (rank >> 31)).view("u32") | sign_of(rank.view("u32"), fmt)
