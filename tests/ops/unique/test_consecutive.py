import numpy as np
import pytest
import torch

import impl
from impl.backends.cpu.unique.chunks import GRAIN
from impl.core.dtypes import SEARCHABLE
from tests.ops.unique.reference import assert_same, drawn, exact


def expected_runs(x, axis=None):
    items = x.reshape(-1) if axis is None else np.moveaxis(x, axis, 0)
    rows = exact(items).reshape(len(items), -1)
    opens = np.append(True, (rows[1:] != rows[:-1]).any(1))
    inverse = opens.cumsum() - 1
    if axis is None:
        return items[opens], inverse.reshape(x.shape), np.bincount(inverse)
    return np.moveaxis(items[opens], 0, axis), inverse, np.bincount(inverse)


def in_runs(dtype, shape, longest):
    x = drawn(dtype, shape, 2)
    return np.repeat(x, np.random.default_rng(4).integers(1, longest + 1, len(x)), axis=0)


@pytest.mark.parametrize("dtype", SEARCHABLE)
@pytest.mark.parametrize("convert", [np.asarray, impl.to_torch])
def test_every_dtype(dtype, convert):
    for x, axis in (
        (in_runs(dtype, 900, 3), None),
        (in_runs(dtype, (20, 3), 200).T, None),
        (in_runs(dtype, (50, 2, 2), 3), 0),
        (in_runs(dtype, (50, 2), 3).T, -1),
    ):
        given, (values, inverse, counts) = convert(x), expected_runs(x, axis)
        assert_same(impl.unique_consecutive(given, True, True, axis), (values, inverse, counts), given)
        assert_same(impl.unique_consecutive(given, False, True, axis), (values, counts), given)
        assert_same(impl.unique_consecutive(given, True, axis=axis), (values, inverse), given)
        assert_same(impl.unique_consecutive(given, axis=axis), (values,), given)


@pytest.mark.parametrize(("runs", "longest"), [(2 * GRAIN, 2), (6, 3 * GRAIN), (3000, 500)])
def test_runs_that_cross_threads(runs, longest):
    x = in_runs("bfloat16", runs, longest)
    assert_same(impl.unique_consecutive(x, True, True), expected_runs(x), x)


def test_every_nan_is_apart_and_the_zeros_are_not():
    x = np.array([np.nan, np.nan, -0.0, 0.0, 1, 1], "bfloat16")
    assert_same(impl.unique_consecutive(x, return_counts=True), (x[[0, 1, 2, 4]], np.array([1, 1, 2, 2])), x)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0)])
def test_empty_and_zero_dimensional_as_torch(shape):
    x = torch.ones(shape)
    wanted = [part.numpy() for part in torch.unique_consecutive(x, True, True)]
    assert_same(impl.unique_consecutive(x, True, True), wanted, x)
