"""The standard normal's inverse CDF, from the centre to 6.4 sigma.

With `x = 2u - 1`, the ratio `z / x` is a smooth function of the distance `1 - |x|` to the nearer end.
Each octave of that distance is cut into eight segments, which a float's leading bits number, and
each segment has a cubic. Without fused multiply-add, that takes a third of the work of one formula.
"""

import functools
from importlib import resources

import numpy as np

from impl.core.first_use import first_use
from impl.core.formats import FLOAT32
from impl.maps.lanes import Lane

UNIT = 31
FIRST_OCTAVE = -3
SEGMENT_BITS = 3
_OFFSET_BITS = FLOAT32.mantissa_bits - SEGMENT_BITS
_FIRST_SEGMENT = (FLOAT32.bias + FIRST_OCTAVE) << SEGMENT_BITS


def probit(centred: Lane, from_end: Lane) -> Lane:
    """`z` from `x` and `1 - |x|`, all three times `2**UNIT`. The program's table must be `cubics()`.

    The caller computes each argument from the integer word, so the centre and the tails stay accurate.
    """
    start = from_end.view("u32") & 2**32 - 2**_OFFSET_BITS
    offset = from_end - start.view("f32")
    c0, c1, c2, c3 = (
        entry.view("f32") for entry in start.emitter.table_row(start, _OFFSET_BITS, _FIRST_SEGMENT)
    )
    return centred * (((c3 * offset + c2) * offset + c1) * offset + c0)


@functools.cache
@first_use
def cubics() -> np.ndarray:
    with resources.files(__package__).joinpath("probit_table.txt").open() as lines:
        return np.loadtxt(lines, np.float32).view(np.uint32).reshape(-1)
