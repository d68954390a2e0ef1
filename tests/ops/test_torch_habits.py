"""Tensors behave as they do with torch's own in-place and factory functions."""

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils.checkpoint import checkpoint

import impl


def test_a_parameter_is_written_only_without_grad():
    parameter = torch.nn.Parameter(torch.zeros(4))
    with pytest.raises(RuntimeError, match="no_grad"):
        impl.uniform(out=parameter, seed=1)
    with torch.no_grad():
        assert impl.uniform(out=parameter, seed=1) is parameter
    assert parameter.requires_grad
    assert torch.equal(parameter, impl.uniform(4, dtype=torch.float32, seed=1))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
def test_autograd_notices_the_write(dtype):
    saved = torch.ones(4, dtype=dtype)
    loss = (torch.ones(4, dtype=dtype, requires_grad=True) * saved).sum()
    impl.normal(out=saved[1:])
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_an_inference_tensor_is_written_only_in_inference_mode():
    with torch.inference_mode():
        tensor = impl.uniform(out=impl.uniform(4, device="cpu"), seed=1)
    assert torch.equal(tensor, impl.uniform(4, device="cpu", seed=1))
    with pytest.raises(RuntimeError, match="inference"):
        impl.uniform(out=tensor)


def test_fork_rng_restores_the_default_stream():
    with torch.random.fork_rng():
        inside = impl.normal(16, device="cpu")
    assert torch.equal(impl.normal(16, device="cpu"), inside)


@pytest.mark.parametrize("reentrant", [True, False])
def test_activation_checkpointing_replays_the_mask(reentrant):
    x = torch.ones(256, requires_grad=True)
    y = checkpoint(lambda x: x * impl.bernoulli(256, dtype=torch.float32), x, use_reentrant=reentrant)
    y.sum().backward()
    assert torch.equal(x.grad, y)


def test_a_compiled_function_draws_what_the_eager_one_does():
    def noisy(x):
        scratch = x * 2
        impl.uniform(out=scratch[:4])
        return impl.cast(scratch + impl.normal(x.shape, dtype=x.dtype), "bfloat16", "stochastic") + 1

    results = []
    for function in (noisy, torch.compile(noisy, backend="aot_eager")):
        torch.manual_seed(0)
        results.append(torch.stack([function(torch.ones(8)) for _ in range(3)]))
    assert torch.equal(*results)
    assert not torch.equal(results[0][0], results[0][1])


def test_compiling_passes_over_every_frame_of_a_call():
    graphs = []

    def record(graph, inputs):
        graphs.append([node.name for node in graph.graph.nodes if node.op.startswith("call")])
        return graph

    def noisy(x):
        y = impl.cast(impl.init.kaiming_uniform_(x.sin()), torch.float16)
        return impl.shuffle(impl.unique(y)).cos()

    for _ in range(2):
        torch.compiler.reset()
        graphs.clear()
        torch.compile(noisy, backend=record)(torch.ones(4, 4))
        assert [len(nodes) for nodes in graphs] == [1, 1]


def test_autocast_changes_nothing():
    with torch.autocast("cpu", torch.bfloat16):
        inside = impl.normal(16, dtype=torch.float32, seed=1)
    assert torch.equal(inside, impl.normal(16, dtype=torch.float32, seed=1))


def test_meta_and_fake_tensors_are_left_untouched():
    state = torch.get_rng_state()
    with torch.device("meta"):
        assert impl.uniform((2**20, 2**20), dtype=torch.bfloat16, diag_num=2).is_meta
        assert impl.uniform(2, device="cpu", seed=1).is_cpu
    with FakeTensorMode():
        fake = torch.empty(2**40)
        assert impl.normal(out=fake) is fake
        assert impl.normal(2**40, device="cpu").shape == (2**40,)
    assert torch.equal(torch.get_rng_state(), state)


def test_a_fake_mode_never_passes_for_the_values_of_a_real_tensor():
    real = torch.ones(4)
    with FakeTensorMode(allow_non_fake_inputs=True), pytest.raises(ValueError, match="read it outside"):
        impl.to_numpy(real)


class Noisy(torch.nn.Module):
    def forward(self, x):
        return (x + impl.uniform(4, dtype=x.dtype)).sum()


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize(
    "trace",
    [
        lambda x: torch.export.export(Noisy(), (x,)),
        lambda x: torch.jit.trace(Noisy(), x),
        make_fx(Noisy()),
        torch.func.functionalize(Noisy()),
        torch.func.grad(Noisy()),
        torch.func.vmap(Noisy()),
    ],
    ids=["export", "jit.trace", "make_fx", "functionalize", "grad", "vmap"],
)
def test_what_cannot_see_the_write_is_refused(trace):
    with pytest.raises(RuntimeError, match="call it outside"):
        trace(torch.zeros(4))
