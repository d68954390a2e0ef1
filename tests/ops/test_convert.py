import numpy as np
import pytest
import torch

import impl


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_conversions_share_memory_and_keep_every_pattern(dtype):
    bits = np.arange(2**16, dtype=np.uint16).reshape(256, 256).T
    tensor = impl.to_torch(impl.from_bits(bits, dtype))
    assert tensor.dtype == getattr(torch, dtype)
    for again in (impl.to_bits(impl.to_numpy(tensor)), impl.to_numpy(impl.to_bits(tensor))):
        assert again.dtype == np.uint16
        assert np.shares_memory(again, bits)
        np.testing.assert_array_equal(again, bits)


def test_memory_that_torch_cannot_share_is_copied():
    x = impl.uniform(10, seed=1)
    frozen = x.copy()
    frozen.flags.writeable = False
    for array in (x[::-1], frozen, x[3]):
        assert impl.to_torch(array).tolist() == array.astype(float).tolist()


def test_parameters_convert_without_their_history():
    assert impl.to_numpy(torch.nn.Parameter(torch.ones(2, dtype=torch.bfloat16))).tolist() == [1, 1]


def test_patterns_may_be_any_integers_that_fit():
    assert impl.from_bits(16256, "bfloat16") == 1
    assert impl.from_bits([0xBF80, -16512], torch.bfloat16).tolist() == [-1, -1]
    assert impl.from_bits(torch.tensor([0x3C00]), "float16").tolist() == [1]
    assert impl.from_bits([], "float16").shape == (0,)
    with pytest.raises(ValueError, match="bits must fit in 16 bits; got 65536"):
        impl.from_bits([65536], "bfloat16")
    with pytest.raises(TypeError, match="the dtype of bits"):
        impl.from_bits([1.0], "bfloat16")


@pytest.mark.parametrize("read", [impl.to_numpy, lambda x: impl.init.assign_(np.empty(4), x)])
def test_a_freed_tensor_is_not_read(read):
    tensor = torch.ones(4)
    tensor.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="storage holds 0 bytes"):
        read(tensor)


@pytest.mark.parametrize("call", [impl.cast, impl.shuffle, impl.to_torch, lambda x: impl.multinomial(x, 1)])
def test_a_mask_is_not_dropped_in_silence(call):
    with pytest.raises(TypeError, match="masked array"):
        call(np.ma.masked_equal([1.0, 2.0], 2))
