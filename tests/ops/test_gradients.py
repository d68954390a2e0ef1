"""A derivative passes through a call as it does through torch's own, or the call is refused."""

import pytest
import torch
from torch.autograd import forward_ad

import impl

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")  # Forward mode loads scripted functions.


@pytest.mark.parametrize("rounding", ["nearest", "toward_zero", "stochastic"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("turn", [False, True])
def test_cast_passes_the_gradient_as_to_does(rounding, dtype, turn):
    leaf, weights = impl.normal((3, 5), dtype=torch.float32, seed=1).requires_grad_(), torch.rand(3, 5)
    x, weights = (leaf.T, weights.T) if turn else (leaf, weights)
    seeding = {"seed": 2} if rounding == "stochastic" else {}
    y = impl.cast(x, dtype, rounding, **seeding)
    assert torch.equal(y, impl.cast(x.detach(), dtype, rounding, **seeding))
    ours, torchs = (
        torch.autograd.grad((each.mul_(2) * weights).sum(), leaf) for each in (y, x.to(dtype, copy=True))
    )
    assert torch.equal(*ours, *torchs)


def test_cast_has_a_second_derivative():
    x = torch.tensor([3.0], dtype=torch.float64, requires_grad=True)
    (slope,) = torch.autograd.grad(impl.cast(x, torch.float32) ** 3, x, create_graph=True)
    assert (slope.item(), torch.autograd.grad(slope, x)[0].item()) == (27, 18)


def test_cast_into_out_refuses_to_drop_a_gradient():
    x, out = torch.ones(3, requires_grad=True), torch.zeros(3, dtype=torch.bfloat16)
    with pytest.raises(RuntimeError, match="detach"):
        impl.cast(x, out=out)
    assert not out.any()
    with torch.no_grad():
        assert not impl.cast(x).requires_grad
        assert impl.cast(x, out=out).all()


PARAMETERS = {
    "mean": impl.normal,
    "std": impl.truncated_normal,
    "low": impl.uniform,
    "high": lambda shape, **keywords: impl.uniform_rows([0], shape, **keywords),
    "diag_val": impl.uniform,
    "p": impl.bernoulli,
    "alpha": impl.gamma,
}


@pytest.mark.parametrize("name", PARAMETERS)
def test_a_parameter_with_a_derivative_is_refused(name):
    generator, value = impl.Generator(0), torch.tensor(0.5, requires_grad=True)
    with pytest.raises(ValueError, match=f"{name} requires grad"):
        PARAMETERS[name](3, generator=generator, **{name: value})
    with forward_ad.dual_level(), pytest.raises(ValueError, match="tangent"):
        PARAMETERS[name](
            3, generator=generator, **{name: forward_ad.make_dual(value.detach(), value.detach())}
        )
    assert generator.get_state()["calls"] == 0
    with torch.no_grad():
        PARAMETERS[name](3, **{name: value})


def test_an_initializer_reads_a_parameter_as_under_no_grad():
    value = torch.tensor(0.5, requires_grad=True)
    assert (
        impl.init.normal_(torch.empty(1), mean=value, std=0)
        == impl.init.constant_(torch.empty(1), value)
        == 0.5
    )


FILLS = {
    "uniform": lambda x: impl.uniform(out=x),
    "float64 normal": lambda x: impl.normal(out=x),
    "cast": lambda x: impl.cast(torch.ones(x.shape), out=x),
    "shuffle": lambda x: impl.shuffle(torch.ones(x.shape, dtype=x.dtype), out=x),
    "eye_": impl.init.eye_,
    "orthogonal_": impl.init.orthogonal_,
    "assign_": lambda x: impl.init.assign_(x, torch.ones(x.shape)),
}


@pytest.mark.parametrize("fill", FILLS.values(), ids=FILLS)
def test_a_fill_zeroes_the_tangent_of_what_it_overwrites(fill):
    with forward_ad.dual_level():
        x = forward_ad.make_dual(*(torch.ones(3, 2, dtype=torch.float64) for _ in range(2)))
        fill(x[1:])
        assert forward_ad.unpack_dual(x).tangent.tolist() == [[1, 1], [0, 0], [0, 0]]


@pytest.mark.parametrize("requires_grad", [False, True])
@pytest.mark.parametrize(
    "call", [impl.cast, lambda x: impl.shuffle(x, seed=1), lambda x: impl.random_crop(x, 4, seed=1)]
)
def test_a_copy_carries_the_tangent(call, requires_grad):
    values = torch.arange(8.0)
    with forward_ad.dual_level(), torch.no_grad():
        x = forward_ad.make_dual(values.clone().requires_grad_(requires_grad), 2 * values)
        primal, tangent = forward_ad.unpack_dual(call(x))
        assert torch.equal(tangent, 2 * primal)


def test_a_tangent_that_would_be_lost_is_refused():
    with forward_ad.dual_level():
        x = forward_ad.make_dual(torch.ones(2), torch.ones(2))
        with pytest.raises(ValueError, match="tangent"):
            impl.init.assign_(torch.empty(2), x)
        with pytest.raises(ValueError, match="derivative"):
            impl.cast(x, out=torch.empty(2))
