"""Under activation checkpointing a draw gives the right gradient, or raises."""

import contextlib
import functools
import itertools

import pytest
import torch
from torch.distributed._composable import checkpoint as composable_checkpoint
from torch.utils.checkpoint import CheckpointPolicy, checkpoint, create_selective_checkpoint_contexts

import impl

SIZE = 64


class CheckpointOfAnotherLibrary(torch.autograd.Function):
    @staticmethod
    def forward(ctx, function, x):
        ctx.function, ctx.state = function, torch.get_rng_state()
        ctx.save_for_backward(x)
        return function(x)

    @staticmethod
    def backward(ctx, gradient):
        x = ctx.saved_tensors[0].detach().requires_grad_()
        with torch.enable_grad(), torch.random.fork_rng():
            torch.set_rng_state(ctx.state)
            y = ctx.function(x)
        torch.autograd.backward(y, gradient)
        return None, x.grad


def selective(saves):
    def policy(_, operator, *args, **kwargs):
        return CheckpointPolicy.MUST_SAVE if saves(operator) else CheckpointPolicy.PREFER_RECOMPUTE

    contexts = functools.partial(create_selective_checkpoint_contexts, policy)
    return functools.partial(checkpoint, use_reentrant=False, context_fn=contexts)


def is_random(operator):
    return torch.Tag.nondeterministic_seeded in operator.tags


CHECKPOINTS = {
    "reentrant": functools.partial(checkpoint, use_reentrant=True),
    "non-reentrant": functools.partial(checkpoint, use_reentrant=False),
    "nested": lambda f, x: checkpoint(lambda x: checkpoint(f, x, use_reentrant=True), x, use_reentrant=False),
    "another library's": CheckpointOfAnotherLibrary.apply,
    "selective, saving nothing": selective(lambda _: False),
}
each_checkpoint = pytest.mark.parametrize("run", CHECKPOINTS.values(), ids=CHECKPOINTS)


def noise(**seeding):
    return impl.uniform(SIZE, dtype=torch.float32, **seeding)


def assert_right_gradient(run, draw, forward=contextlib.nullcontext, backward=contextlib.nullcontext):
    x = torch.ones(SIZE, requires_grad=True)
    with forward():
        y = run(lambda x: x * draw(), x)
    with backward():
        y.sum().backward()
    assert torch.equal(x.grad, y)


def set_inside(generator):
    generator.set_state({"version": 1, "key": 5, "calls": 3})
    return noise(generator=generator)


RIGHT = {
    "default seeding": noise,
    "two draws": lambda: noise() + noise(),
    "a seed": lambda: noise(seed=1),
    "torch's default generator": lambda: noise(generator=torch.default_generator),
    "a child made inside": lambda parent=impl.Generator(1): noise(generator=parent.child(3)),  # noqa: B008
    "a generator set inside": functools.partial(set_inside, impl.Generator(1)),
    "a torch generator made inside": lambda: noise(generator=torch.Generator().manual_seed(2)),
    "a torch generator seeded inside": lambda own=torch.Generator(): noise(generator=own.manual_seed(3)),  # noqa: B008
}


@each_checkpoint
@pytest.mark.parametrize("draw", RIGHT.values(), ids=RIGHT)
def test_a_draw_that_repeats_gives_the_right_gradient(run, draw):
    for _ in range(2):
        assert_right_gradient(run, draw)


@each_checkpoint
@pytest.mark.parametrize("make", [lambda: impl.Generator(1), lambda: torch.Generator().manual_seed(1)])
def test_a_generator_from_outside_is_refused(run, make):
    earlier, generator = make(), make()
    for _ in range(4):  # An earlier run has drawn the very numbers that the recomputation would.
        noise(generator=earlier)
    with pytest.raises(RuntimeError, match="other numbers"):
        assert_right_gradient(run, lambda: noise(generator=generator))


@each_checkpoint
def test_a_default_seeded_array_is_refused(run):
    with pytest.raises(RuntimeError, match="other numbers"):
        assert_right_gradient(run, lambda: impl.to_torch(impl.uniform(SIZE, dtype="float32")))


@pytest.mark.parametrize("reentrant", [True, False])
def test_default_seeding_is_refused_where_torch_does_not_rewind_it(reentrant):
    torch.manual_seed(0)
    noise(), noise()  # An earlier run.
    torch.manual_seed(0)
    with pytest.raises(RuntimeError, match="preserve_rng_state"):
        assert_right_gradient(
            functools.partial(checkpoint, use_reentrant=reentrant, preserve_rng_state=False), noise
        )


@pytest.mark.parametrize("saves", [is_random, lambda _: True], ids=["random operators", "everything"])
@pytest.mark.parametrize("generator", [None, torch.Generator()], ids=["default", "own generator"])
def test_selective_checkpointing_may_save_the_draw(saves, generator):
    assert_right_gradient(selective(saves), lambda: noise(generator=generator) + torch.rand(SIZE))


def test_selective_checkpointing_draws_the_plain_bits():
    results = []
    for run in (selective(is_random), lambda function, x: function(x)):
        torch.manual_seed(0)
        results.append(run(lambda x: x * noise(), torch.ones(SIZE, requires_grad=True)))
    assert torch.equal(*results)


@each_checkpoint
def test_hooks_and_a_custom_backward_may_draw(run):
    generator = impl.Generator(1)

    class Noisy(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = staticmethod(lambda ctx, gradient: gradient * noise(generator=generator))

    x = torch.ones(SIZE, requires_grad=True)
    x.register_hook(lambda gradient: gradient + noise(generator=generator))
    run(lambda x: Noisy.apply(x).exp(), x).sum().backward()
    assert generator.get_state()["calls"] == 2


def rewind_after_a_further_draw(generator):
    state = generator.get_state()
    noise(generator=generator)
    generator.set_state(state)
    return contextlib.nullcontext()


@each_checkpoint
@pytest.mark.parametrize("generator", [impl.Generator(1), torch.Generator()], ids=["ours", "torch's"])
def test_a_stream_that_was_taken_elsewhere_does_not_pass(run, generator):
    with pytest.raises(RuntimeError, match="other numbers"):
        assert_right_gradient(
            run, lambda: noise(generator=generator), backward=lambda: rewind_after_a_further_draw(generator)
        )


@each_checkpoint
def test_a_seed_that_moves_on_is_refused(run):
    seeds = itertools.count()
    with pytest.raises(RuntimeError, match="other numbers"):
        assert_right_gradient(run, lambda: noise(seed=next(seeds)))


def test_a_draw_under_other_hooks_and_a_second_backward():
    def offloaded(x):
        with torch.autograd.graph.save_on_cpu():
            scale = noise()
        return x * scale

    x = torch.ones(SIZE, requires_grad=True)
    y = checkpoint(offloaded, x, use_reentrant=False)
    for _ in range(2):
        assert torch.equal(torch.autograd.grad(y.sum(), x, retain_graph=True)[0], y)


@pytest.mark.parametrize("generator", [None, impl.Generator(1)], ids=["default", "own generator"])
def test_a_checkpoint_that_works_through_a_modules_hooks(generator):
    class Noisy(torch.nn.Module):
        def forward(self, x):
            return x * noise(generator=generator)

    with pytest.raises(RuntimeError, match="other numbers") if generator else contextlib.nullcontext():
        assert_right_gradient(lambda _, x: composable_checkpoint(Noisy())(x), None)


@each_checkpoint
@pytest.mark.parametrize("seed", [None, 1])
@pytest.mark.parametrize("during", ["forward", "backward"])
@pytest.mark.parametrize("draw", [noise, lambda: torch.rand(SIZE)], ids=["ours", "torch's"])
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # torch 2.11 unwinds late.
def test_override_around_a_checkpoint_is_refused(run, seed, during, draw):
    with pytest.raises(RuntimeError, match="outside the block"):
        assert_right_gradient(run, draw, **{during: lambda: impl.init.override(seed)})


@each_checkpoint
@pytest.mark.parametrize("seed", [None, 1])
def test_override_inside_a_checkpoint_gives_the_right_gradient(run, seed):
    def draw():
        with impl.init.override(seed):
            return torch.rand(SIZE)

    assert_right_gradient(run, draw)
