"""Write impl/maps/probit_table.txt. A seed's bits depend on that file, so this only records its making."""

import sys

import mpmath
import numpy as np

from impl.maps.probit import FIRST_OCTAVE, SEGMENT_BITS, UNIT

HEADER = "c0 c1 c2 c3 of each segment's cubic; see probit.py. Made by tools/fit_probit.py."


def _ratio(from_end: mpmath.mpf) -> mpmath.mpf:
    x = 1 - from_end / 2**UNIT
    return mpmath.sqrt(2) * mpmath.erfinv(x) / x if x else mpmath.sqrt(mpmath.pi / 2)


def _cubic(segment: int) -> list[float]:
    """Through both ends of the segment, so that neighbours join, and two inner points of least error."""
    octave, part = divmod(segment, 2**SEGMENT_BITS)
    width = mpmath.ldexp(1, FIRST_OCTAVE + octave - SEGMENT_BITS)
    start = width * (2**SEGMENT_BITS + part)
    nodes = [mpmath.mpf(0), 1 - mpmath.sqrt(0.5), mpmath.sqrt(0.5), mpmath.mpf(1)]
    powers = mpmath.matrix([[node**power for power in range(4)] for node in nodes])
    solution = mpmath.lu_solve(powers, [_ratio(start + node * width) for node in nodes])
    return [float(coefficient / width**power) for power, coefficient in enumerate(solution)]


def table() -> np.ndarray:
    with mpmath.workdps(40):
        return np.array(
            [_cubic(segment) for segment in range(((UNIT - FIRST_OCTAVE) << SEGMENT_BITS) + 1)], "f4"
        )


if __name__ == "__main__":
    np.savetxt(sys.argv[1], table(), fmt="%.8e", header=HEADER)
