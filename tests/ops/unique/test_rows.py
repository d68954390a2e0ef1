import itertools

import numpy as np
import pytest
import torch

import impl
from impl.backends.cpu.unique.chunks import GRAIN
from impl.core.dtypes import SEARCHABLE
from tests.ops.unique.reference import assert_same, check, drawn


def rows_with_repeats(dtype, shape, pool=0):
    rows = drawn(dtype, shape, pool)
    return rows[np.random.default_rng(2).integers(len(rows), size=len(rows))]


@pytest.mark.parametrize("dtype", SEARCHABLE)
def test_every_dtype_and_axis(dtype):
    rows = rows_with_repeats(dtype, (400, 2, 3))
    for axis, equal_nan, in_order in itertools.product([0, 1, -1], [True, False], [True, False]):
        x = np.moveaxis(rows, 0, axis)
        check(x, tensor=in_order, axis=axis, equal_nan=equal_nan, sorted=in_order)
    check(rows, itertools.product([False, True], repeat=3), axis=0, index_dtype="int16")


@pytest.mark.parametrize("dtype", ["uint8", "bfloat16", "float32", "int64"])
@pytest.mark.parametrize("width", [1, 5, 70])
def test_rows_that_differ_in_one_late_place(dtype, width):
    x = np.tile(drawn(dtype, width, 9), (3000, 1))
    x[np.arange(3000), np.random.default_rng(3).integers(width, size=3000)] = drawn(dtype, 3000, 9, seed=1)
    check(x, axis=0)


@pytest.mark.parametrize("step", [1, 3, 1 << 40])
def test_rows_of_small_integers(step):
    check(np.random.default_rng(4).integers(-2, 2, (2000, 37)).cumprod(1).clip(-3, 3) * step, axis=0)


def test_rows_that_part_one_at_a_time():
    check(np.eye(150, dtype=np.float32)[np.arange(300) % 150], axis=0)


def test_on_several_threads():
    x = rows_with_repeats("float16", (GRAIN + 5, 3), 30)
    x[1000:140_000] = 1
    check(x, axis=0)


@pytest.mark.parametrize("tensor", [False, True])
def test_a_nan_among_single_elements(tensor):
    x = np.array([1, np.nan, 1], "bfloat16")
    given = impl.to_torch(x) if tensor else x
    assert_same(impl.unique(given, axis=0), [x[:2]], given)
    assert_same(impl.unique(given[:, None], axis=0), [x[:2, None]], given)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 0), (2, 0, 4)])
@pytest.mark.parametrize("axis", [0, 1])
def test_empty_as_numpy(shape, axis):
    x = np.ones(shape, np.float32)
    for given in (x, torch.ones(shape)):
        assert_same(impl.unique(given, True, True, True, axis), np.unique(x, True, True, True, axis), given)
