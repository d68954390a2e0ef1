import functools

import numpy as np
import pytest
import torch
from scipy import stats
from torch.autograd import forward_ad

import impl
from tests.ops.random import reference

X = np.arange(3 * 2 * 7 * 9, dtype=np.float32).reshape(3, 2, 7, 9)
SIZES = [(3, 2, 4, 4), (2, 1, 1, 1), (2, 4, 6), (1, 7, 3), (5, 5), (7, 9), (4,), (0, 3), ()]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, torch.from_numpy])
def test_each_item_is_cut_where_the_stream_says(size, convert):
    x = convert(X)
    cropped = impl.random_crop(x, size, seed=6)
    assert type(cropped) is type(x)
    assert np.array_equal(cropped, reference.random_crop(X, size, 6))
    assert not np.shares_memory(impl.to_numpy(cropped), impl.to_numpy(x))


@pytest.mark.parametrize("size", SIZES)
def test_gradients_reach_the_window_alone(size):
    x = torch.tensor(X, requires_grad=True)
    cropped = impl.random_crop(x, size, seed=6)
    cropped.sum().backward()
    expected = reference.random_crop(X, size, 6)
    assert np.array_equal(cropped.detach(), expected)
    assert np.array_equal(x.grad, np.isin(X, expected))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.uint32, torch.float8_e4m3fn, torch.complex64])
@pytest.mark.parametrize("size", [(3, 2, 4, 4), (4, 4)])
def test_any_tensor_dtype(dtype, size):
    x = torch.from_numpy(X % 16).to(dtype)
    cropped = impl.random_crop(x, size, seed=6)
    assert cropped.dtype == dtype
    assert cropped.tolist() == reference.random_crop(X % 16, size, 6).tolist()


@pytest.mark.parametrize(
    ("shape", "size"), [((700, 5, 6), (2, 3)), ((900, 1100), (700, 801)), ((3, 500, 400), (499, 300))]
)
@pytest.mark.parametrize("dtype", ["uint8", "float16", "int64"])
def test_threads_share_many_small_windows_or_a_few_large(shape, size, dtype):
    x = impl.randint(shape, high=256, seed=1).astype(dtype)
    expected = reference.random_crop(x, size, 6)
    for convert in (np.asarray, np.asfortranarray, torch.from_numpy):
        assert np.array_equal(impl.random_crop(convert(x), size, seed=6), expected)


@pytest.mark.parametrize(
    "vast",
    [np.broadcast_to(1.0, (2**25, 2**25)), torch.ones(()).expand(2**25, 2**25)],
    ids=["array", "tensor"],
)
@pytest.mark.parametrize("copy", [impl.shuffle, functools.partial(impl.random_crop, size=2**24)])
def test_a_copy_too_large_to_make_advances_nothing(copy, vast):
    generator = impl.Generator(0)
    with pytest.raises(MemoryError):
        copy(vast, generator=generator)
    assert generator.get_state()["calls"] == 0


@pytest.mark.parametrize("size", [(3, 2, 4, 4), (2, 4, 4), (2, 7, 9)])
def test_channels_stay_last(size):
    cropped = impl.random_crop(torch.tensor(X).to(memory_format=torch.channels_last), size, seed=6)
    assert cropped.is_contiguous(memory_format=torch.channels_last)
    assert np.array_equal(cropped, reference.random_crop(X, size, 6))


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize("size", [(3, 2, 4, 4), (4, 4)])
def test_tangents_are_cut_alike(size):
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.tensor(X), torch.tensor(-X))
        values, tangents = forward_ad.unpack_dual(impl.random_crop(dual, size, seed=6))
    assert torch.equal(tangents, -values)


def test_every_position_is_equally_likely():
    images = np.broadcast_to(np.arange(36).reshape(6, 6), (40_000, 6, 6))
    corners, counts = np.unique(impl.random_crop(images, (3, 3), seed=0)[:, 0, 0], return_counts=True)
    assert corners.tolist() == [6 * top + left for top in range(4) for left in range(4)]
    assert stats.chisquare(counts).pvalue > 1e-6


def test_an_empty_batch_and_a_list():
    assert impl.random_crop(np.zeros((0, 5)), 3).shape == (0, 3)
    assert "".join(impl.random_crop(list("abcdef"), 3)) in "abcdef"
