"""Tensors: their habits, and the routes that other devices take, run here on the CPU."""

import itertools

import numpy as np
import pytest
import torch

import impl
from impl.backends import host_copy
from impl.backends.unique import portable
from impl.core.dtypes import SEARCHABLE
from tests.ops.unique.reference import assert_same, check, drawn, expected

ALL_OR_NONE = [(False, False, False), (True, True, True)]


@pytest.mark.parametrize("dtype", SEARCHABLE)
@pytest.mark.parametrize("backend", [host_copy, portable], ids=["host copy", "torch operators"])
def test_other_backends(dtype, backend, monkeypatch):
    x = np.tile(drawn(dtype, (40, 3), 2), (2, 1)).T
    runs = [impl.unique_consecutive(x.repeat(2, 1), True, True, axis) for axis in (None, 1)]
    monkeypatch.setattr("impl.ops.unique.operators.backend_for", lambda _: backend)
    for axis, equal_nan, in_order in itertools.product([1, None], [True, False], [True, False]):
        check(x, ALL_OR_NONE, True, "uint32", axis=axis, equal_nan=equal_nan, sorted=in_order)
    tensor = impl.to_torch(x.repeat(2, 1))
    for axis, wanted in zip((None, 1), runs, strict=True):
        assert_same(impl.unique_consecutive(tensor, True, True, axis), wanted, tensor)


def test_host_copy_in_pieces():
    x = drawn("bfloat16", (700, 900), 5000).T
    with impl.backends.forced("host_copy"):
        check(x, ALL_OR_NONE, tensor=True, index_dtype="int32", sorted=False)
        check(x, ALL_OR_NONE, tensor=True, equal_nan=False)


def test_a_parameter_gives_plain_tensors_and_keeps_its_state():
    x = drawn("bfloat16", 100, 9)
    parameter = torch.nn.Parameter(impl.to_torch(x).clone())
    results = impl.unique(parameter, True, True, True)
    assert_same(results, expected(x), parameter)
    assert not results[0].requires_grad
    assert parameter._version == 0
    assert parameter.untyped_storage().resizable()


def test_results_ignore_the_default_device():
    x = drawn("float32", 50, 3)
    with torch.device("meta"):
        check(x, tensor=True, equal_nan=False, sorted=False, index_dtype="int32")


def test_a_negated_view():
    x = torch.tensor([1j, 2j, 1j]).conj().imag
    assert impl.unique(x).tolist() == [-2, -1]


@pytest.mark.parametrize("axis", [None, 0])
@pytest.mark.parametrize("dtype", ["float8_e5m2", torch.float8_e4m3fn, np.longdouble])
def test_rarer_floats(dtype, axis):
    plain = np.array([[2, -0.0], [2, 0], [np.nan, 1], [np.nan, 1], [-3, 2]], np.float32)
    is_torch = isinstance(dtype, torch.dtype)
    x = torch.from_numpy(plain).to(dtype) if is_torch else plain.astype(dtype)
    for call in (
        lambda x: impl.unique(x, True, True, True, axis),
        lambda x: impl.unique(x, True, True, True, axis, equal_nan=False, sorted=False),
        lambda x: impl.unique_consecutive(x, True, True, axis),
    ):
        values, *extras = call(x)
        assert values.dtype == x.dtype
        widened = values.float().numpy() if is_torch else values.astype(np.float32)
        for ours, right in zip([widened, *extras], call(plain), strict=True):
            np.testing.assert_array_equal(np.asarray(ours), right, strict=True)


def test_long_doubles_are_not_rounded():
    x = 1 + np.finfo(np.longdouble).eps * np.array([1, 0, 1], np.longdouble)
    assert impl.unique(x, return_counts=True)[1].tolist() == [1, 2]
