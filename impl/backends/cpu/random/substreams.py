"""Samplers that need several words an element: word `p` of element `i` is word `i` of *substream* `p`.

The substream is the top byte of the block number. One that cannot change the result is never made.
"""

from collections.abc import Sequence

import numpy as np
from numba.core.ccallback import CFunc
from numba.extending import register_jitable

from impl.backends.cpu.codegen.pointers import call
from impl.backends.cpu.codegen.records import on_stack
from impl.backends.cpu.fill.runs import Draw, make_run
from impl.backends.protocol import CpuProgram

SUBSTREAMS, _SUBSTREAM_SHIFT = 256, 56

inlined = register_jitable(forceinline=True, error_model="numpy")
"""For functions inside loops that must vectorise."""


@register_jitable
def make_words(words: Draw, substream: int, out: int, index: int, count: int) -> None:
    """Write `count` words of a substream at `out`, from element `index` on."""
    block = words.block + (substream << _SUBSTREAM_SHIFT)
    make_run(Draw(words.info, words.key, words.number, block, words.phase), on_stack((out,)), 0, index, count)


@inlined
def make_vector(
    loop: int, parameters: int, key: int, number: int, block: int, substream: int, out: int
) -> None:
    """The same for one whole vector, from inside a `CpuProgram`. `loop` is that of the random words."""
    call(loop, (on_stack((out,)), parameters, key, number, block + (substream << _SUBSTREAM_SHIFT), 1))


@inlined
def joined(high: np.uint32, low: np.uint32) -> np.uint64:
    return np.uint64(high) << np.uint64(32) | np.uint64(low)


def cpu_program(loop: CFunc, itemsize: int, fields: Sequence[int | float]) -> CpuProgram:
    """Its parameters are `fields`, eight bytes each: integers wrap to int64, and floats keep their bits."""
    wide = [np.float64(x).view(np.uint64) if isinstance(x, float) else x % 2**64 for x in fields]
    return CpuProgram(loop.address, itemsize, np.array(wide, np.uint64))
