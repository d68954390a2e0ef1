"""The rules of `initialize`, on small modules."""

import math
import random

import numpy as np
import pytest
import torch
from torch import nn

import impl
from impl import init
from tests.init.support import assert_same_bits, assert_same_model, blank, materialised, on_meta


class Holder(nn.Module):
    def __init__(self, reset=None, **tensors):
        super().__init__()
        for name, tensor in (tensors or {"weight": blank(4, 6)}).items():
            self.register_parameter(name, nn.Parameter(tensor))
        self.reset = reset

    def reset_parameters(self):
        if self.reset:
            self.reset(self)


def within(module):
    return nn.ModuleDict({"part": module})


def drawn(sampler, name, call=0, shape=(4, 6)):
    generator = impl.Generator(1).child(name)
    return [sampler(shape, generator=generator) for _ in range(call + 1)][-1]


@pytest.mark.parametrize(
    "fill",
    [
        lambda weight: weight.normal_(),
        lambda weight: weight.data.normal_(),
        lambda weight: weight.view(-1).normal_(),
        lambda weight: torch.randn(4, 6, out=weight.data),
        nn.init.normal_,
        init.normal_,
        lambda weight: impl.normal(out=weight),
    ],
)
def test_the_kth_fill_is_call_k_of_the_names_generator(fill):
    model = within(Holder(lambda m: (m.weight.uniform_(), m.weight.zero_(), fill(m.weight))))
    assert init.initialize(model, seed=1) is model
    assert_same_bits(model.part.weight, drawn(impl.normal, "part.weight", call=1))


def test_temporaries_take_their_modules_stream():
    def reset(module):
        torch.rand(3)
        module.weight.uniform_()
        module.weight.copy_(torch.randn_like(module.weight))

    assert_same_bits(
        init.initialize(within(Holder(reset)), seed=1).part.weight, drawn(impl.normal, "part", call=1)
    )


def test_fn_runs_children_first_once_each_without_grad():
    shared, visits = nn.ReLU(), []
    model = nn.Sequential(nn.Sequential(shared, nn.Tanh()), shared)
    init.initialize(model, 1, lambda module: visits.append((module, torch.is_grad_enabled())))
    assert visits == [(module, False) for module in (shared, model[0][1], model[0], model)]


def test_a_child_named_module_keeps_its_name():
    model = init.initialize(nn.ModuleDict({"module": Holder(lambda m: m.weight.normal_())}), seed=1)
    assert_same_bits(model.module.weight, drawn(impl.normal, "module.weight"))


@pytest.mark.parametrize("same_object", [True, False])
def test_only_the_first_holder_fills_a_tied_parameter(same_object):
    def clobber(module):
        module.weight.uniform_().mul_(2)[0].zero_()
        torch._foreach_zero_([module.weight, module.bias])
        init.eye_(module.weight)

    model = nn.Sequential(
        Holder(lambda m: m.weight.normal_()), Holder(clobber, weight=blank(4, 6), bias=blank(2))
    )
    model[1].weight = model[0].weight if same_object else nn.Parameter(model[0].weight.data)
    init.initialize(model, seed=1)
    assert_same_bits(model[1].weight, drawn(impl.normal, "0.weight"))
    assert not model[1].bias.any()


def test_a_parent_fills_a_tied_parameter_by_its_first_name_alone():
    def reset_parameters():
        model[0].weight.normal_()
        nn.init.uniform_(model[1].weight)
        model[1].weight.data.chunk(2)[0].zero_()

    model = nn.Sequential(Holder(), Holder())
    model[1].weight, model.reset_parameters = model[0].weight, reset_parameters
    init.initialize(model, seed=1)
    assert model[1].weight is model[0].weight
    assert_same_bits(model[0].weight, drawn(impl.normal, "0.weight"))


@pytest.mark.parametrize("axis", [0, 1])
def test_parameters_in_one_flat_buffer_keep_their_own_streams(axis):
    first, second = blank(*((8, 6), (4, 12))[axis]).chunk(2, axis)
    model = Holder(lambda m: (m.b[:].normal_(), m.a[1:].zero_(), m.a.normal_()), a=first, b=second)
    init.initialize(model, seed=1)
    assert_same_bits(model.a, drawn(impl.normal, "a"))
    assert_same_bits(model.b, drawn(impl.normal, "b"))


def replace(module, tensor):
    module.weight = nn.Parameter(tensor)


@pytest.mark.parametrize(
    "reset",
    [
        None,
        lambda m: m.weight.mul_(2),
        lambda m: m.weight[0].zero_(),
        lambda m: (m.weight[:3].zero_(), m.weight[1:3].normal_()),
        lambda m: m.weight.float().normal_(),
        lambda m: replace(m, torch.empty(4, 6)),
        lambda m: setattr(m.weight, "data", torch.empty_like(m.weight)),
    ],
)
def test_a_parameter_that_is_not_wholly_written_is_named(reset):
    with pytest.raises(ValueError, match=r"nothing set all the elements of part\.weight:"):
        init.initialize(within(Holder(reset)), seed=1)


@pytest.mark.parametrize(
    "reset",
    [
        lambda m: [nn.init.orthogonal_(part) for part in m.weight.chunk(2)],
        lambda m: (m.weight[:, ::2].fill_(1), init.uniform_(m.weight[:, 1::2])),
        lambda m: nn.init.eye_(m.weight),
        lambda m: init.sparse_(m.weight, 0.5),
        lambda m: m.weight.copy_(impl.bernoulli((4, 6), device="cpu")),
        lambda m: replace(m, torch.randn(4, 6)),
        lambda m: replace(m, torch.empty(4, 6).normal_()),
        lambda m: replace(m, impl.normal((4, 6), device="cpu")),
        lambda m: setattr(m.weight, "data", nn.init.trunc_normal_(m.weight.data.float()).bfloat16()),
        lambda m: init.override(seed=5)(nn.init.normal_)(m.weight),
        lambda m: m.weight.copy_(
            nn.functional.scaled_dot_product_attention(*torch.rand(3, 1, 1, 4, 6))[0, 0]
        ),
    ],
)
def test_other_ways_to_write_a_parameter_repeat(reset):
    first, second = (init.initialize(within(Holder(reset)), seed=1) for _ in range(2))
    assert first.part.weight.isfinite().all()
    assert_same_model(first, second)


@pytest.mark.parametrize(
    ("reset", "message"),
    [
        (lambda m: m.weight.exponential_(), r"exponential_.* part\.weight"),
        (lambda m: m.weight.data[0].bernoulli_(), r"bernoulli_.* part\.weight"),
        (lambda m: nn.init.sparse_(m.weight, 0.5), "randperm.* module part"),
        (lambda m: m.weight.normal_(generator=torch.Generator()), r"part\.weight.*drop generator="),
    ],
)
def test_a_random_operator_that_cannot_be_rerouted_is_named(reset, message):
    with pytest.raises(RuntimeError, match=message):
        init.initialize(within(Holder(reset)), seed=1)


@pytest.mark.parametrize("table", [torch.ones(3), torch.eye(3).to_sparse()])
def test_buffers_must_be_written_or_kept(table):
    model = within(nn.Linear(2, 2))
    model.part.register_buffer("table", table, persistent=False)
    with pytest.raises(ValueError, match=r"of part\.table:"):
        init.initialize(model, seed=1)
    assert init.initialize(model, seed=1, keep=["part.table"]).part.table is table


@pytest.mark.parametrize("keep", ["part.weight", ["part"], {"*.weight"}])
@pytest.mark.parametrize(
    "reset",
    [
        lambda m: nn.init.trunc_normal_(m.weight),
        lambda m: m.weight[1].zero_(),
        lambda m: replace(m, torch.zeros(4, 6)),
        lambda m: setattr(m.weight, "data", torch.zeros(4, 6)),
    ],
)
def test_kept_tensors_stay_as_they_are(keep, reset):
    model = within(Holder(reset))
    weight = model.part.weight
    assert init.initialize(model, seed=1, keep=keep).part.weight is weight
    assert weight.isnan().all()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"seed": -1}, "seed.*-1"),
        ({"seed": 1, "fn": "reset"}, "fn.*'reset'"),
        ({"seed": 1, "keep": ["wieght"]}, "keep='wieght'"),
        ({"seed": 1, "keep": [3]}, "keep must hold names"),
        ({"seed": 1, "only": "wieght"}, "only='wieght'"),
        ({"seed": 1, "generator": impl.Generator(1)}, "not both"),
        ({"generator": 1}, "generator must be"),
        ({"seed": 1, "device": "meta"}, "device must have memory"),
        ({"seed": 1, "device": "nowhere"}, "device must name"),
    ],
)
def test_bad_arguments_write_nothing(keywords, message):
    model = materialised(nn.Linear(2, 2))
    with pytest.raises((TypeError, ValueError), match=message):
        init.initialize(model, **keywords)
    assert model.weight.isnan().all()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (on_meta(lambda: nn.Linear(2, 2)), "meta device.*to_empty"),
        (nn.LazyLinear(2), "weight is lazy"),
        (blank(2), "model must"),
    ],
)
def test_models_without_memory_are_refused(model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        init.initialize(model, seed=1)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_scripted_module_takes_an_fn():
    model = within(torch.jit.script(nn.Linear(6, 4, bias=False).bfloat16()))
    init.initialize(model, seed=1, fn=lambda module: [p.normal_() for p in module.parameters(recurse=False)])
    assert_same_bits(model.part.weight, drawn(impl.normal, "part.weight"))


def test_channels_last_changes_nothing():
    model = init.initialize(within(nn.Conv2d(3, 4, 3)).to(memory_format=torch.channels_last), seed=1)
    assert model.part.weight.is_contiguous(memory_format=torch.channels_last)
    assert_same_model(model, init.initialize(within(nn.Conv2d(3, 4, 3)), seed=1))


def test_without_a_seed_it_follows_torchs():
    def weight(seed):
        model = nn.Linear(9, 9)
        torch.manual_seed(seed)
        return init.initialize(model).weight

    assert torch.equal(weight(1), weight(1))
    assert not torch.equal(weight(1), weight(2))


def test_a_generator_gives_one_call_and_its_first_is_its_seed():
    def weight(**seeding):
        return init.initialize(nn.Linear(9, 9), **seeding).weight

    generator = impl.Generator(5)
    assert torch.equal(weight(generator=generator), weight(seed=5))
    assert not torch.equal(weight(generator=generator), weight(seed=5))
    with pytest.raises(init.InitializationError):
        init.initialize(within(Holder()), generator=generator)
    assert generator.get_state()["calls"] == 2
    assert torch.equal(*(weight(generator=torch.Generator().manual_seed(1)) for _ in range(2)))


class HoldsOnlyChildren(nn.Sequential):
    pass


class Inherits(nn.Linear):
    pass


@pytest.mark.parametrize("build", [lambda: HoldsOnlyChildren(nn.Linear(2, 2)), lambda: Inherits(2, 2)])
def test_a_class_that_does_not_say_how_it_is_initialised_is_named(build):
    model = materialised(within(build()))
    with pytest.raises(
        init.InitializationError, match=rf"{type(model.part).__name__} \(module part\).*deferred.*reset"
    ):
        init.initialize(model, seed=1)
    assert all(parameter.isnan().all() for parameter in model.parameters())
    assert all(p.isfinite().all() for p in init.initialize(model, seed=1, fn=init.reset).parameters())


def test_a_class_with_nothing_to_write_is_no_obstacle():
    model = nn.Sequential(nn.Linear(2, 2), HoldsOnlyChildren(nn.ReLU()), materialised(Inherits(2, 2)))
    assert init.initialize(model, seed=1, only="0")[2].weight.isnan().all()


def looks_at_its_values(module):
    while not (module.weight.abs() < 2).all():
        module.weight.normal_()


@pytest.mark.parametrize(
    "reset",
    [
        lambda m: m.weight.normal_(),
        lambda m: replace(m, torch.zeros(4, 6)),
        lambda m: setattr(m.weight, "data", torch.zeros(4, 6)),
        lambda m: (m.weight.normal_(), looks_at_its_values(m)),
        lambda m: torch.linalg.svd(m.weight.normal_().float()),
    ],
)
@pytest.mark.parametrize("last", [None, lambda m: m.weight.exponential_(), lambda m: 1 / 0])
def test_a_refusal_leaves_the_model_untouched(reset, last):
    model = nn.Sequential(Holder(reset), Holder(last))
    weight = model[0].weight
    with pytest.raises((init.InitializationError, ZeroDivisionError)):
        init.initialize(model, seed=1)
    assert model[0].weight is weight
    assert weight.isnan().all()
    assert init.initialize(model[:1], seed=1)[0].weight.isfinite().all()


def test_the_dry_run_takes_no_numbers_from_a_modules_own_generators():
    def weight(fn):
        def reset(module):
            sources = [np.random, random, module.first, module.second, module.third]
            init.normal_(module.weight, sum(each.random() for each in sources), generator=module.generator)

        np.random.seed(0)
        random.seed(0)
        module = Holder(reset)
        module.generator, module.first = impl.Generator(3), random.Random(4)
        module.second, module.third = np.random.default_rng(5), np.random.RandomState(6)
        return init.initialize(module, seed=1, fn=fn).weight

    assert_same_bits(weight(None), weight(init.reset))


def test_a_layer_that_an_initializer_adds_is_checked():
    def reset(module):
        module.added = nn.Module()
        module.added.weight = nn.Parameter(torch.empty(3))

    with pytest.raises(init.InitializationError, match=r"elements of added\.weight"):
        init.initialize(Holder(lambda m: (m.weight.zero_(), reset(m))), seed=1, fn=init.reset)


def test_device_allocates_and_keeps_ties():
    def build():
        model = nn.Sequential(nn.Embedding(3, 2), nn.Linear(2, 3), nn.BatchNorm1d(3))
        model[1].weight = model[0].weight
        return model

    model = init.initialize(on_meta(build), seed=1, device="cpu")
    assert model[1].weight is model[0].weight
    assert_same_model(model, init.initialize(build(), seed=1))


def test_an_attribute_that_stays_on_meta_is_named_and_nothing_is_allocated():
    model = on_meta(lambda: nn.Linear(2, 2))
    model.table = torch.ones(2, device="meta")
    with pytest.raises(init.InitializationError, match="attributes table"):
        init.initialize(model, seed=1, device="cpu")
    assert model.weight.is_meta


def test_a_random_parameter_that_overflows_is_named():
    with pytest.raises(init.InitializationError, match=r"NaN values to part\.weight"):
        init.initialize(within(Holder(lambda m: m.weight.normal_().log_())), seed=1)
    init.initialize(within(Holder(lambda m: m.weight.fill_(-math.inf))), seed=1)
