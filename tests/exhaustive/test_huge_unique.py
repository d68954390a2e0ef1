"""Positions past 2^31 and counts past 2^32. Untouched zero pages keep most inputs out of memory."""

import numpy as np
import pytest

import impl


def mostly_zeros(size, dtype):
    x = np.zeros(size, dtype)
    x[[5, 2**31 + 1, -2, -1]] = [3, 2, 2, 1]
    return x


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "uint8"])
@pytest.mark.parametrize("convert", [np.asarray, impl.to_torch])
def test_positions_and_counts(dtype, convert):
    size = 2**31 + 1001 if dtype == "float32" else 2**32 + 1001
    x = convert(mostly_zeros(size, dtype))
    values, first, counts = impl.unique(x, return_index=True, return_counts=True)
    assert values.tolist() == [0, 1, 2, 3]
    assert first.tolist() == [0, size - 1, 2**31 + 1, 5]
    assert counts.tolist() == [size - 4, 1, 2, 1]
    assert impl.unique(x, return_index=True, sorted=False)[1].tolist() == [0, 5, 2**31 + 1, size - 1]
    with pytest.raises(ValueError, match="index_dtype='int32' is too small"):
        impl.unique(x, return_index=True, index_dtype="int32")


def test_a_count_past_32_bits_made_one_step_at_a_time():
    """No value is common enough in a block to be counted at once, and the input is strided."""
    row = np.tile(np.arange(5, dtype=np.float16), 1 << 12)
    height = (1 << 20) + 1
    values, counts = impl.unique(np.broadcast_to(row, (height, len(row))), return_counts=True)
    assert values.tolist() == [0, 1, 2, 3, 4]
    assert counts.tolist() == [height << 12] * 5


def test_inverse():
    x = mostly_zeros(2**31 + 1001, "bfloat16")
    _, inverse = impl.unique(x, return_inverse=True, index_dtype="uint16")
    assert inverse[[5, 2**31 + 1, -2, -1]].tolist() == [3, 2, 2, 1]
    assert np.count_nonzero(inverse) == 4


def test_nans_kept_apart():
    x = np.zeros(2**31 + 1001, "bfloat16")
    x[[7, -1]] = np.nan
    _, first, counts = impl.unique(x, return_index=True, return_counts=True, equal_nan=False)
    assert first.tolist() == [0, 7, len(x) - 1]
    assert counts.tolist() == [len(x) - 2, 1, 1]


def test_consecutive():
    size = 2**31 + 2**32 + 1001
    values, counts = impl.unique_consecutive(mostly_zeros(size, "uint8"), return_counts=True)
    assert values.tolist() == [0, 3, 0, 2, 0, 2, 1]
    assert counts.tolist() == [5, 1, 2**31 - 5, 1, size - 2**31 - 4, 1, 1]
