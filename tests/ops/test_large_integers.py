"""Integers that no one dtype holds are never rounded in silence."""

import collections

import numpy as np
import pytest
import torch

import impl

READERS = [impl.unique, impl.unique_consecutive, impl.shuffle, impl.to_string, impl.to_torch, impl.to_bits]


@pytest.mark.parametrize("read", [*READERS, lambda x: impl.random_crop(x, 1)])
@pytest.mark.parametrize(
    "numbers",
    [
        [2**63, 2**63 + 1, -1],
        ([2**53 + 1], [0.5]),
        range(2**63 - 1, 2**63 + 2),
        collections.deque([np.uint64(2**60 + 1), -1]),
        [np.array([2**60 + 1]), np.array([0.5])],
        [torch.tensor(2**60 + 1), 0.5],
        [2**60 + 1, 1j],
    ],
    ids=lambda numbers: type(numbers).__name__,
)
def test_a_list_that_would_be_rounded_is_refused(read, numbers):
    with pytest.raises(ValueError, match="no one dtype holds"):
        read(numbers)


def test_a_list_that_one_dtype_holds_is_read_exactly():
    assert impl.unique([2**63, 2**63 + 1]).tolist() == [2**63, 2**63 + 1]
    assert impl.unique([2**60, 0.5, 1e300]).tolist() == [0.5, 2**60, 1e300]


def test_what_rounds_anyway_takes_such_a_list():
    assert impl.cast(range(2**63 - 1, 2**63 + 1), "float32").tolist() == [2**63] * 2
    assert impl.multinomial([0.0, 2**60 + 1], 1).tolist() == [1]


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
def test_no_value_passes_a_bound_that_float64_cannot_hold(dtype):
    low, high = (
        2**60 + 1,
        2**60 + (2**10 if dtype == "float64" else 2**54 if dtype == "bfloat16" else 2**39) - 1,
    )
    out, wide = np.empty(999, dtype), {"mean": 2.0**60, "std": 2.0**56}
    for values in (
        impl.uniform(999, low=low, high=high, dtype=dtype, seed=0),
        impl.truncated_normal(999, low=low, high=high, dtype=dtype, seed=0, **wide),
        impl.init.uniform_(out.copy(), low, high, seed=0),
        impl.init.trunc_normal_(out.copy(), a=low, b=high, seed=0, **wide),
    ):
        assert low <= int(values.min().item()) <= int(values.max().item()) <= high


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "float64"])
@pytest.mark.parametrize(
    "bound", [10**23, 2**60 + 1, -(2**60) - 1, np.int64(2**60 + 1), torch.tensor(2**60 + 1)]
)
def test_equal_bounds_that_float64_cannot_hold_give_that_value_rounded(bound, dtype):
    for values in (
        impl.uniform(1, low=bound, high=bound, dtype=dtype),
        impl.uniform_rows([0], (1, 1), low=bound, high=bound, dtype=dtype).value,
        impl.init.uniform_(np.empty(1, dtype), bound, bound),
    ):
        assert values.item() == impl.cast([float(bound)], dtype).item()


def test_unequal_bounds_that_float64_cannot_tell_apart_are_refused():
    with pytest.raises(ValueError, match="low="):
        impl.uniform(1, low=2**60 + 1, high=2**60 + 2)


def test_a_diagonal_is_rounded_once():
    assert impl.uniform(1, diag_num=1, diag_val=2**60 + 2**52 + 1).item() == 2**60 + 2**53
