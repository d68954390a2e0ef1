"""Samplers that need several words an element: word `p` of element `i` is word `i` of *plane* `p`.

The plane is the top byte of the block number. Each is a stream of its own, so a plane that cannot
change the result is never made.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.extending import register_jitable

from impl.backends.cpu.runs import Job, make_run, moved
from impl.maps import Map, Program, program

PLANES, PLANE_SHIFT = 256, 56
LOOP_SIGNATURE = types.void(*[types.int64] * 7)

inlined = register_jitable(forceinline=True, error_model="numpy")
"""For functions inside loops that must vectorise."""


@register_jitable
def make_plane(words: Job, plane: int, out: int, index: int, count: int) -> None:
    """Write `count` words of a plane at `out`, from element `index` on."""
    make_run(moved(words, 0, words.block + (plane << PLANE_SHIFT)), out, 0, index, count)


@inlined
def joined(high: np.uint32, low: np.uint32) -> np.uint64:
    return np.uint64(high) << np.uint64(32) | np.uint64(low)


def loop_program(loop: Any, itemsize: int, fields: Sequence[int | float]) -> Program:
    """A program that only this backend can run, in any layout. `loop` is called as `vectors.loop_for`'s are.

    Its parameters are `fields`, eight bytes each: integers wrap to int64, and floats keep their pattern.
    """
    wide = [np.float64(x).view(np.uint64) if isinstance(x, float) else x % 2**64 for x in fields]
    return program(Map(loop, (), itemsize), np.array(wide, np.uint64).view(np.uint32).tolist())
