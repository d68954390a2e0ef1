"""Kernels use raw addresses, which Numba's bounds checks miss. Here one byte too far faults."""

import mmap
import multiprocessing
from ctypes import CDLL, c_size_t, c_void_p

import numpy as np
import pytest

import impl

CALLS = [
    lambda x: impl.cast(x, "float16"),
    lambda x: impl.unique(x, True, True, True),
    lambda x: impl.unique(x, return_counts=True),
    lambda x: impl.unique(x, axis=0),
    lambda x: impl.unique_consecutive(x, True, True),
    lambda x: impl.multinomial(x, 3, seed=1),
    lambda x: impl.uniform(out=x, seed=1, offset=3),
    lambda x: impl.random_crop(x, [(side + 1) // 2 for side in x.shape], seed=1),
    lambda x: impl.random_crop(x, x.shape, seed=1),
    lambda x: impl.uniform_rows(np.arange(len(x)), x.shape, out=x, seed=1),
    lambda x: impl.init.assign_(x, np.ones(x.shape)),
    impl.init.eye_,
    impl.init.ones_,
]


def fenced(values, at_end):
    """A copy of `values` that begins, or ends, at a page which cannot be touched."""
    room = values.nbytes + -values.nbytes % mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * mmap.PAGESIZE), np.uint8)
    for fence in (memory, memory[-mmap.PAGESIZE :]):
        assert CDLL(None).mprotect(c_void_p(fence.ctypes.data), c_size_t(mmap.PAGESIZE), 0) == 0
    start = mmap.PAGESIZE + at_end * (room - values.nbytes)
    copy = memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def call_beside_fences(dtype):
    for shape in [(1, 1), (1, 63), (5, 13), (2, 128), (33, 67), (257, 9), (1031, 521)]:
        for high in (1.001, 9):
            values = impl.uniform(shape, low=1, high=high, dtype=dtype, seed=1)
            for at_end in (False, True):
                for layout in (np.asarray, np.transpose, np.flip):
                    x = layout(fenced(values, at_end))
                    for call in CALLS:
                        call(x)


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_no_kernel_touches_a_byte_outside_its_argument(dtype):
    child = multiprocessing.get_context("fork").Process(target=call_beside_fences, args=[dtype])
    child.start()
    child.join()
    assert child.exitcode == 0
