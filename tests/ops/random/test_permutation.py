import collections

import numpy as np
import pytest
import torch
from scipy import stats

import impl
from impl.arrays.view import describe
from impl.backends.cpu.random.permutation import sort_keys
from tests.ops.random import fed, reference


@pytest.mark.parametrize("n", [0, 1, 2, 3, 255, 1025, 2**13, 2**13 + 1, 2**17, 300_001])
def test_the_order_is_that_of_the_keys(n):
    assert np.array_equal(impl.permutation(n, seed=4), reference.permutation(n, 4, substreams=3))


def test_a_size_whose_entries_hold_both_words():
    n = 2**22 + 1
    high, low = (reference.substream(4, reference.PERMUTATION, number, n) for number in (0, 1))
    keys = (high << 32 | low)[impl.permutation(n, seed=4)]
    assert np.all(keys[:-1] < keys[1:])


@pytest.mark.parametrize(("n", "mask"), [(300, 0x80000000), (300, 0x00000101), (20_000, 0xFC000000)])
def test_further_words_break_ties(n, mask):
    order = np.empty(n, np.int64)
    sort_keys(fed.words(mask), (4, reference.PERMUTATION << 56), describe(order))
    assert np.array_equal(order, reference.permutation(n, 4, mask, substreams=64))
    assert not np.array_equal(order, reference.permutation(n, 4, mask, substreams=2))


def test_every_order_is_equally_likely():
    generator = impl.Generator(0)
    seen = collections.Counter(impl.permutation(4, generator=generator).tobytes() for _ in range(12_000))
    assert len(seen) == 24
    assert stats.chisquare(list(seen.values())).pvalue > 1e-6


def test_a_narrow_dtype_holds_as_many_as_it_can():
    assert np.array_equal(impl.permutation(256, dtype="uint8", seed=1), impl.permutation(256, seed=1))
    with pytest.raises(ValueError, match="n=257 does not fit uint8"):
        impl.permutation(257, dtype="uint8")


@pytest.mark.parametrize("shape", [(7,), (5, 4, 3), (0, 3), (3, 0), (300_000,), (600, 500), (2, 400, 400)])
@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, torch.from_numpy])
def test_shuffle_takes_each_axis_in_the_permutations_order(shape, convert):
    x = np.arange(np.prod(shape)).reshape(shape)
    for axis in range(-1, x.ndim):
        shuffled = impl.shuffle(convert(x), axis, seed=2)
        assert type(shuffled) is type(convert(x))
        assert np.array_equal(shuffled, x.take(impl.permutation(shape[axis], seed=2), axis))


@pytest.mark.parametrize("dtype", ["U3", object, "complex128", "bfloat16", "M8[s]", "i1,f8"])
def test_shuffle_copies_any_array(dtype):
    x = np.arange(50).astype(dtype)
    shuffled = impl.shuffle(x, seed=2)
    assert shuffled.dtype == x.dtype
    assert np.array_equal(shuffled, x[impl.permutation(50, seed=2)])
    assert np.array_equal(x, np.arange(50).astype(dtype))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.uint16, torch.float8_e5m2, torch.complex128])
def test_shuffle_keeps_a_tensors_bits(dtype):
    patterns = impl.randint((99, dtype.itemsize), high=256, dtype=torch.uint8, seed=0)
    shuffled = impl.shuffle(patterns.view(dtype)[:, 0], seed=2)
    assert shuffled.dtype == dtype
    assert torch.equal(shuffled[:, None].view(torch.uint8), patterns[impl.permutation(99, seed=2)])


def test_shuffle_in_place():
    x = torch.arange(100)
    version = x._version
    assert impl.shuffle(x, out=x, seed=2) is x
    assert x.tolist() == impl.permutation(100, seed=2).tolist()
    assert x._version > version


def test_gradients_flow_through_shuffle():
    x = torch.zeros(9, requires_grad=True)
    impl.shuffle(x, seed=2).backward(torch.arange(9.0))
    assert x.grad.tolist() == impl.permutation(9, seed=2).argsort().tolist()
