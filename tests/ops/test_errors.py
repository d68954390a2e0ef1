"""A bad call names its argument, writes nothing and advances no generator."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import impl
from impl.core import dtypes
from tests.support.rounding import as_float64

BAD_CALLS = [
    (impl.uniform, {"low": 2, "high": 1}, ValueError, "low=2.0 must not exceed high=1.0"),
    (impl.uniform, {"low": math.nan}, ValueError, "low.*nan"),
    (impl.uniform, {"low": 1.001, "high": 1.002}, ValueError, "no bfloat16 value.*1.001"),
    (impl.uniform, {"high": 3.4e38}, ValueError, r"high=3.4e\+38 is past the largest"),
    (impl.uniform, {"high": math.inf}, ValueError, "high=inf"),
    (impl.uniform, {"high": 10**400}, ValueError, "high"),
    (impl.uniform, {"high": "1"}, TypeError, "high.*'1'"),
    (impl.uniform, {"high": np.ones(2)}, TypeError, "high"),
    (impl.uniform, {"high": 1j}, TypeError, "high"),
    (impl.uniform, {"diag_num": 4, "diag_step": 3}, ValueError, "diag_num=4.*does not fit"),
    (impl.uniform, {"diag_num": -1}, ValueError, "diag_num.*-1"),
    (impl.uniform, {"diag_num": 1, "diag_val": 1e39}, ValueError, "diag_val"),
    (impl.uniform, {"diag_val": "x"}, TypeError, "diag_val"),
    (impl.uniform, {"offset": -1}, ValueError, "offset.*-1"),
    (impl.uniform, {"offset": 2**64 - 8}, ValueError, "offset"),
    (impl.uniform, {"offset": 1.0}, TypeError, "offset"),
    (impl.uniform, {"shape": (9,)}, ValueError, "shape=.*conflicts"),
    (impl.uniform, {"dtype": "float16"}, ValueError, "dtype=.*conflicts"),
    (impl.uniform, {"dtype": "int32"}, TypeError, "dtype.*int32"),
    (impl.uniform, {"dtype": "bf16"}, TypeError, "dtype.*bf16"),
    (impl.uniform, {"device": "meta"}, ValueError, "device=.*conflicts"),
    (impl.uniform, {"device": "gpu"}, ValueError, "device.*gpu"),
    (impl.uniform, {"seed": 1}, ValueError, "seed or generator"),
    (impl.normal, {"std": -1}, ValueError, "std.*-1"),
    (impl.normal, {"std": math.inf}, ValueError, "std.*inf"),
    (impl.normal, {"mean": 1e39}, ValueError, "mean"),
    (impl.truncated_normal, {"low": 3}, ValueError, "low=3.0 must not exceed high=2.0"),
    (impl.truncated_normal, {"low": 1.001, "high": 1.002}, ValueError, "no finite bfloat16 value"),
    (impl.truncated_normal, {"low": math.inf, "high": math.inf}, ValueError, "no finite bfloat16 value"),
    (impl.truncated_normal, {"low": -1e39}, ValueError, "low"),
    (impl.truncated_normal, {"std": 0, "low": 1, "high": 2}, ValueError, "std=0"),
    (impl.bernoulli, {"p": 1.5}, ValueError, "p.*1.5"),
    (impl.cast, {"x": np.ones((3, 3)), "rounding": "up"}, ValueError, "rounding.*up"),
    (impl.cast, {"x": np.ones((3, 3))}, ValueError, "need rounding='stochastic'"),
    (impl.cast, {"x": np.ones(2), "rounding": "stochastic"}, ValueError, "shape"),
    (impl.cast, {"x": np.ones((3, 3), complex), "rounding": "stochastic"}, TypeError, "x.*complex"),
]


@pytest.mark.parametrize("wrap", [np.asarray, impl.to_torch])
@pytest.mark.parametrize(("function", "keywords", "error", "message"), BAD_CALLS)
def test_a_bad_call_changes_nothing(function, keywords, error, message, wrap):
    memory, generator = np.full((3, 3), 7, "bfloat16"), impl.Generator(1)
    with pytest.raises(error, match=message):
        function(out=wrap(memory), generator=generator, **keywords)
    assert (memory == 7).all()
    assert generator.get_state() == impl.Generator(1).get_state()


@pytest.mark.parametrize("seed", [-1, 2**64, 1.0, "1", True])
def test_a_bad_seed_is_refused(seed):
    for call in (
        lambda: impl.uniform(1, seed=seed),
        lambda: impl.Generator(seed),
        lambda: impl.manual_seed(seed),
    ):
        with pytest.raises((TypeError, ValueError), match=f"seed.*{seed}"):
            call()


def freed():
    tensor = torch.empty(1000)
    tensor.untyped_storage().resize_(0)
    return tensor


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: np.broadcast_to(np.float32(0), 3), "writable"),
        (lambda: torch.zeros(1).expand(3), "overlap"),
        (lambda: torch.zeros(9).unfold(0, 3, 1), "overlap"),
        (lambda: np.zeros(3, ">f4"), "byte order"),
        (lambda: np.zeros(3, int), "dtype of out"),
        (lambda: [0.0], "NumPy array or a torch tensor"),
        (lambda: torch.eye(2).to_sparse(), "dense"),
        (freed, "storage holds 0 bytes"),
    ],
)
def test_an_unsafe_target_is_refused(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        impl.uniform(out=make())


@pytest.mark.parametrize("shape", [None, -1, (2, -1), 2.0, "ab", [[1]], (True,), (2**40, 2**40)])
def test_a_bad_shape_is_refused(shape):
    with pytest.raises((TypeError, ValueError), match="shape"):
        impl.uniform(shape)


def test_a_device_that_torch_lacks_is_refused():
    with pytest.raises(ValueError, match="device='xpu' is not available"):
        impl.uniform(3, device="xpu")


@pytest.mark.parametrize("device", [None, "cpu"])
def test_an_impossible_size_is_refused(device):
    with pytest.raises(MemoryError):
        impl.uniform(2**58, device=device)


@pytest.mark.parametrize(
    "shape",
    [
        (2, 3),
        [2, 3],
        np.array([2, 3]),
        torch.tensor([2, 3]),
        (torch.tensor(2), np.int8(3)),
        torch.Size([2, 3]),
    ],
)
def test_a_shape_may_be_written_many_ways(shape):
    assert impl.uniform(shape).shape == (2, 3)


numbers = st.floats() | st.floats(-70000, 70000) | st.floats(width=32) | st.floats(-4, 4, width=16)
pairs = st.lists(numbers, min_size=2, max_size=2).map(sorted)


@pytest.mark.parametrize("dtype", dtypes.WIDE_FLOATS)
@settings(max_examples=300)
@given(bounds=pairs)
def test_any_range_gives_values_inside_it_or_an_error(dtype, bounds):
    low, high = bounds
    try:
        x = as_float64(impl.uniform(300, low=low, high=high, dtype=dtype, seed=1))
    except ValueError:
        return
    assert np.isfinite(x).all()
    assert low == high or low <= x.min() <= x.max() < high


@pytest.mark.parametrize("dtype", dtypes.WIDE_FLOATS)
@settings(max_examples=300)
@given(mean=numbers, std=numbers.map(abs), bounds=pairs)
def test_any_window_gives_values_inside_it_or_an_error(dtype, mean, std, bounds):
    low, high = bounds
    try:
        x = as_float64(
            impl.truncated_normal(300, mean=mean, std=std, low=low, high=high, dtype=dtype, seed=1)
        )
    except ValueError as error:
        assert any(name in str(error) for name in ("low", "high", "mean", "std"))  # noqa: PT017
        return
    assert np.isfinite(x).all()
    assert low <= x.min() <= x.max() <= high
