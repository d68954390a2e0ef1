"""Random initializers against the samplers, torch and JAX."""

import math
from unittest import mock

import numpy as np
import pytest
import torch
from scipy import stats

import impl
from impl import init
from impl.init import qr
from tests.init.support import assert_same_bits, blank

SHAPES = [(128, 64), (48, 48), (32, 16, 3, 3), (5, 4, 3), (2, 3, 4, 5, 6)]


@pytest.mark.parametrize(
    ("shape", "by_layout"),
    [
        ((128, 64), {"torch": (64, 128), "paddle": (128, 64), "jax": (128, 64), "keras": (128, 64)}),
        ((32, 16, 3, 3), {"torch": (144, 288), "paddle": (144, 288), "jax": (1536, 1536)}),
        ((7,), {"paddle": (7, 7)}),
        ((), {"paddle": (1, 1)}),
    ],
)
def test_fans(shape, by_layout):
    assert {layout: init.fans(shape, layout) for layout in by_layout} == by_layout
    for layout in {"torch", "jax"} - set(by_layout):
        with pytest.raises(ValueError, match="2 dimensions"):
            init.fans(shape, layout)


@pytest.mark.parametrize("slope", [None, 0, 0.2, 3, math.sqrt(5)])
def test_gains_are_torchs(slope):
    convolutions = [f"conv{kind}{n}d" for kind in ("", "_transpose") for n in (1, 2, 3)]
    for name in ["linear", "sigmoid", "tanh", "relu", "leaky_relu", "selu", *convolutions]:
        assert init.calculate_gain(name, slope) == torch.nn.init.calculate_gain(name, slope)


@pytest.mark.parametrize("arguments", [("gelu",), ("leaky_relu", True), ("leaky_relu", "0.1")])
def test_gains_that_torch_refuses(arguments):
    for module in (torch.nn.init, init):
        with pytest.raises(ValueError, match=str(arguments[-1])):
            module.calculate_gain(*arguments)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32, torch.float64])
def test_plain_initializers_are_the_samplers(dtype):
    common = {"dtype": dtype, "seed": 4}
    for got, expected in [
        (init.uniform_(blank(999, dtype=dtype), seed=4), impl.uniform(999, **common)),
        (init.normal_(blank(999, dtype=dtype), 1, 3, seed=4), impl.normal(999, mean=1, std=3, **common)),
        (
            init.trunc_normal_(blank(999, dtype=dtype), std=3, seed=4),
            impl.truncated_normal(999, std=3, low=-2, high=2, **common),
        ),
    ]:
        assert_same_bits(got, expected)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("law", ["uniform", "normal"])
@pytest.mark.parametrize(
    ("family", "keywords"),
    [
        ("xavier", {}),
        ("xavier", {"gain": 5 / 3}),
        ("kaiming", {}),
        ("kaiming", {"a": math.sqrt(5)}),
        ("kaiming", {"mode": "FAN_OUT", "nonlinearity": "tanh"}),
    ],
)
def test_spread_is_torchs_to_the_last_bit(shape, law, family, keywords):
    name = f"{family}_{law}_"
    with mock.patch.object(torch.Tensor, f"{law}_") as fill:
        getattr(torch.nn.init, name)(torch.empty(shape), **keywords)
    numbers = dict(
        zip(("low", "high") if law == "uniform" else ("mean", "std"), fill.call_args.args, strict=True)
    )
    for dtype in (torch.bfloat16, torch.float64):
        got = getattr(init, name)(blank(*shape, dtype=dtype), seed=2, **keywords)
        assert_same_bits(got, getattr(impl, law)(shape, dtype=dtype, seed=2, **numbers))


@pytest.mark.parametrize("distribution", ["uniform", "normal", "truncated_normal"])
@pytest.mark.parametrize("mode", ["fan_in", "fan_out", "fan_avg", "fan_geo_avg"])
def test_variance_scaling_has_jaxs_law(mode, distribution):
    jax, shape = pytest.importorskip("jax"), (3, 5, 32, 128)
    theirs = np.asarray(jax.nn.initializers.variance_scaling(2, mode, distribution)(jax.random.key(0), shape))
    ours = init.variance_scaling_(np.empty(shape, "float32"), 2, mode, distribution, layout="jax", seed=0)
    assert ours.std() == pytest.approx(theirs.std(), rel=0.02)
    if distribution != "normal":
        assert abs(ours).max() == pytest.approx(abs(theirs).max(), rel=0.002)


def test_lecun_is_variance_scaling():
    for name, distribution in [("lecun_uniform_", "uniform"), ("lecun_normal_", "truncated_normal")]:
        expected = init.variance_scaling_(blank(9, 48), distribution=distribution, seed=1)
        assert_same_bits(getattr(init, name)(blank(9, 48), seed=1), expected)
    uniform = impl.uniform((99, 48), low=-0.25, high=0.25, seed=1)
    assert_same_bits(init.lecun_uniform_(blank(99, 48), seed=1), uniform)


def test_given_fans_and_layouts_replace_the_shapes():
    expected = init.xavier_normal_(blank(6, 10), seed=1).flatten()
    assert_same_bits(init.xavier_normal_(blank(60), fan_in=10, fan_out=6, seed=1), expected)
    assert_same_bits(init.xavier_normal_(blank(2, 30), fan_in=14, seed=1).flatten(), expected)
    expected = init.kaiming_uniform_(blank(6, 10), seed=1).flatten()
    assert_same_bits(init.kaiming_uniform_(blank(60), fan_in=10, seed=1), expected)
    assert_same_bits(init.kaiming_uniform_(blank(10, 6), layout="paddle", seed=1).flatten(), expected)


@pytest.mark.parametrize("shape", [(2, 2), (1, 1), (40, 9), (9, 40), (12, 2, 3)])
def test_orthogonal_is_orthogonal_and_rounded_once(shape):
    exact = init.orthogonal_(np.empty(shape), gain=3, seed=5)
    matrix = exact.reshape(shape[0], -1)
    gram = matrix.T @ matrix if matrix.shape[0] > matrix.shape[1] else matrix @ matrix.T
    np.testing.assert_allclose(gram, 9 * np.eye(len(gram)), atol=1e-13)
    assert_same_bits(init.orthogonal_(blank(*shape), gain=3, seed=5), impl.cast(exact, "bfloat16"))


@pytest.mark.parametrize(
    "shape", [(64, 32), (64, 64), (2048, 1), (128, 128), (129, 66), (300, 300), (200, 700), (3000, 130)]
)
def test_a_large_orthogonal_is_the_householder_one(shape):
    exact = init.orthogonal_(np.empty(shape), seed=5)
    np.testing.assert_array_max_ulp(init.orthogonal_(np.empty(shape, "f4"), seed=5), exact.astype("f4"), 1)
    assert_same_bits(init.orthogonal_(blank(*shape), seed=5), impl.cast(exact, "bfloat16"))


@pytest.mark.parametrize("gap", [1, 1e-4, 1e-7])
def test_nearly_dependent_last_columns_stay_orthogonal(gap):
    matrix = np.asfortranarray(impl.normal((200, 200), dtype="float64", seed=1))
    matrix[:, -1] = matrix[:, 0] + gap * matrix[:, -1]
    qr.in_place(matrix)
    np.testing.assert_allclose(matrix.T @ matrix, np.eye(200), atol=1e-13)


def test_orthogonal_favours_no_direction():
    generator = impl.Generator(0)
    draws = np.stack([init.orthogonal_(np.empty((3, 3)), generator=generator) for _ in range(1500)])
    for element in draws.reshape(-1, 9).T:  # A coordinate of a point on the sphere is uniform.
        assert stats.kstest(element, stats.uniform(-1, 2).cdf).pvalue > 1e-6
    assert stats.binomtest(int((np.linalg.det(draws) > 0).sum()), len(draws)).pvalue > 1e-6


@pytest.mark.parametrize(("sparsity", "zeros"), [(0, 0), (0.01, 1), (0.25, 3), (1, 10)])
def test_sparse_zeroes_torchs_count_in_each_column(sparsity, zeros):
    assert ((init.sparse_(blank(10, 7000), sparsity, seed=1) == 0).sum(0) == zeros).all()


def test_sparse_places_are_uniform_and_independent_of_the_values():
    weight = init.sparse_(np.empty((5, 20_000), "float32"), 0.4, std=2, seed=1)
    _, counts = np.unique(weight == 0, axis=1, return_counts=True)
    assert len(counts) == math.comb(5, 2)
    assert stats.chisquare(counts).pvalue > 1e-6
    assert stats.kstest(weight[weight != 0], stats.norm(0, 2).cdf).pvalue > 1e-6


@pytest.mark.parametrize("fill", [init.kaiming_uniform_, init.kaiming_normal_])
@pytest.mark.filterwarnings("ignore:Initializing zero-element")
def test_an_empty_placeholder_is_left_alone_as_in_torch(fill):
    placeholder = torch.empty(0)
    assert fill(placeholder) is placeholder


@pytest.mark.parametrize("name", ["kaiming_uniform_", "kaiming_normal_"])
def test_kaiming_warns_of_an_empty_tensor_as_torch_does(name):
    with pytest.warns(UserWarning, match="zero-element") as torchs:
        getattr(torch.nn.init, name)(torch.empty(0, 3))
    with pytest.warns(UserWarning, match=str(torchs[0].message)) as ours:
        getattr(init, name)(torch.empty(0, 3))
    assert ours[0].filename == __file__
