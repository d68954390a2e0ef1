"""Targets with any strides, inside a buffer that shows a stray write."""

import numpy as np
from hypothesis import strategies as st

GUARD = 0x5A


@st.composite
def layouts(draw, steps=(1, 1, 1, 2, 3, -1), most=20_000):
    """(shape, order of the axes in memory, step along each)."""
    shape, room = [], most
    for _ in range(draw(st.integers(0, 4))):
        size = draw(st.sampled_from([1, 2, 3, 7, 8, 33, 64, 130, 300, 2100]).filter(lambda n, r=room: n <= r))
        shape.append(size)
        room //= size
    order = draw(st.permutations(range(len(shape))))
    return tuple(shape), tuple(order), tuple(draw(st.sampled_from(steps)) for _ in shape)


def guarded(layout, dtype):
    """A buffer of guard bytes, and a function that cuts the target out of it or of its like."""
    shape, order, steps = layout
    padded = [shape[axis] * abs(steps[axis]) + (steps[axis] != 1) for axis in order]
    buffer = np.full((int(np.prod(padded)) + 6) * np.dtype(dtype).itemsize, GUARD, np.uint8).view(dtype)

    def cut(whole):
        block = whole[3:-3].reshape(padded)
        back = np.argsort(order).tolist()
        block = block.transpose(back) if isinstance(block, np.ndarray) else block.permute(back)
        stepped = block[(*(slice(None, None, step) for step in steps), ...)]
        return stepped[(*map(slice, shape), ...)]

    return buffer, cut
