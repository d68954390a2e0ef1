"""`dtype` and `device` on the samplers that copy, and what errors say of arguments left out."""

import functools

import numpy as np
import pytest
import torch

import impl

X = np.arange(12, dtype=np.float32).reshape(4, 3)
copying = pytest.mark.parametrize("call", [impl.shuffle, functools.partial(impl.random_crop, size=(2, 2))])


@copying
@pytest.mark.parametrize("x", [X, torch.from_numpy(X)])
@pytest.mark.parametrize("keywords", [{"device": "cpu"}, {"dtype": torch.float32}])
def test_a_device_or_a_torch_dtype_gives_a_tensor(call, x, keywords):
    plain = call(X, dtype="float32", seed=1)
    assert torch.equal(call(x, seed=1, **keywords), torch.from_numpy(plain))


@copying
def test_conflicts_take_no_call(call):
    generator, out = impl.Generator(0), call(X)
    with pytest.raises(ValueError, match="dtype='float16' conflicts with x"):
        call(X, dtype="float16", generator=generator)
    with pytest.raises(ValueError, match="device='meta' conflicts with out"):
        call(X, device="meta", out=out, generator=generator)
    assert np.array_equal(call(X, device="cpu", out=out, generator=generator), call(X, seed=0))
    assert call(X, device="meta").is_meta


def test_a_default_bound_is_explained():
    with pytest.raises(ValueError, match=r"low=3.0 .* high=2.0 .*std=1.0 from mean=0.0"):
        impl.truncated_normal(3, low=3)
