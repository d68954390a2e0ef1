"""Generated inputs, against the frameworks themselves."""

import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

import impl
from impl.core.dtypes import SEARCHABLE, WIDE_FLOATS
from tests.ops.unique.reference import check, drawn, exact

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
flags = st.tuples(st.booleans(), st.booleans(), st.booleans())


@st.composite
def arrays(draw, dtypes=SEARCHABLE):
    shape = draw(array_shapes(max_dims=4, max_side=7))
    x = drawn(draw(st.sampled_from(dtypes)), shape, draw(st.integers(0, 20)), draw(st.integers(0, 999)))
    x = x.repeat(draw(st.integers(1, 3)), draw(st.integers(0, x.ndim - 1)))
    steps = tuple(slice(None, None, draw(st.sampled_from([1, 1, 2, -1]))) for _ in shape)
    x = x[steps].transpose(draw(st.permutations(range(x.ndim))))
    return x, draw(st.none() | st.integers(-x.ndim, x.ndim - 1))


def without_nans(x):
    return np.where(exact(x) != exact(x), np.ones_like(x), x)


@seeded
@given(arrays(), flags, flags)
def test_any_layout_and_options(case, wanted, options):
    (x, axis), (tensor, equal_nan, in_order) = case, options
    check(x, [wanted], tensor, axis=axis, equal_nan=equal_nan, sorted=in_order)


@seeded
@given(arrays())
def test_as_numpy(case):
    x, axis = case
    x = x if axis is None else without_nans(x)
    for ours, theirs in zip(
        impl.unique(x, True, True, True, axis), np.unique(exact(x), True, True, True, axis), strict=True
    ):
        np.testing.assert_array_equal(exact(ours), theirs, strict=True)


@seeded
@given(arrays([*WIDE_FLOATS, "int8", "uint8", "int16", "int32", "int64"]))
def test_as_torch(case):
    x, axis = impl.to_torch(without_nans(case[0])), case[1]
    for ours, theirs in (
        (impl.unique(x, False, True, True, axis), torch.unique(x, True, True, True, axis)),
        (impl.unique_consecutive(x, True, True, axis), torch.unique_consecutive(x, True, True, axis)),
    ):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0)


@seeded
@given(arrays())
def test_array_api_functions_as_numpy(case):
    x = case[0]
    everything = np.unique_all(exact(x))
    np.testing.assert_array_equal(exact(impl.unique_values(x)), everything.values, strict=True)
    for name in ("unique_all", "unique_counts", "unique_inverse"):
        ours, theirs = getattr(impl, name)(x), getattr(np, name)(exact(x))
        assert (type(ours).__name__, ours._fields) == (type(theirs).__name__, theirs._fields)
        for field in ours._fields:
            np.testing.assert_array_equal(
                exact(getattr(ours, field)), getattr(everything, field), strict=True
            )
