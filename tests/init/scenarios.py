"""What every rank runs. Each scenario compares a gathered result with one process's."""

import contextlib
import functools
import itertools
from unittest import mock

import pytest
import torch
from torch import distributed, nn
from torch.distributed import tensor as dt
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import Partial, Replicate, Shard, parallel
from torch.distributed.tensor.debug import CommDebugMode
from torch.distributed.tensor.placement_types import _StridedShard

import impl
from impl import init
from impl.backends.selection import cpu_backend
from tests.init import oracle, support
from tests.init.support import assert_same_bits, assert_same_model, blank, materialised, on_meta, recorded


@functools.cache
def mesh():
    size = distributed.get_world_size()
    if size == 4:
        return init_device_mesh("cpu", (2, 2), mesh_dim_names=("data", "tensor"))
    return init_device_mesh("cpu", (size,))


def placings(ndim):
    return itertools.product([Replicate(), *map(Shard, range(ndim))], repeat=mesh().ndim)


def rows():
    return [Shard(0)] * mesh().ndim


def sharded(tensor, placements, on=None):
    return dt.distribute_tensor(tensor.detach().clone(), on or mesh(), placements, src_data_rank=None)


@functools.cache
def single_process(build):
    return init.initialize(build().bfloat16(), seed=1)


@contextlib.contextmanager
def made_elements():
    """The sizes of the fills that this rank makes. Meanwhile it may not communicate."""
    cpu, sizes = cpu_backend(), []

    def fill(program, stream, indexing, outputs, *inputs, real=cpu.fill):
        sizes.append(outputs[0].size)
        return real(program, stream, indexing, outputs, *inputs)

    with mock.patch.object(cpu, "fill", fill), CommDebugMode() as communication:
        yield sizes
    assert communication.get_total_counts() == 0


def samplers_on_every_placement():
    fills = [
        lambda out: impl.uniform(out=out, seed=1, diag_num=min(out.numel(), 2), diag_step=out.numel() // 3),
        lambda out: impl.normal(out=out, seed=1, offset=2**40 + 3),
        lambda out: impl.truncated_normal(out=out, low=3, high=4, seed=1),
        lambda out: impl.bernoulli(out=out, seed=1),
    ]
    for shape, dtype in [
        ((), torch.bfloat16),
        ((1,), torch.bfloat16),
        ((7, 2, 5), torch.bfloat16),
        ((0, 3), torch.bfloat16),
        ((5, 4), torch.float64),
    ]:
        for placements, fill in itertools.product(placings(len(shape)), fills):
            target = sharded(blank(*shape, dtype=dtype), placements)
            assert fill(target) is target
            expected = sharded(fill(blank(*shape, dtype=dtype)), placements)
            assert_same_bits(target.to_local(), expected.to_local(), (shape, placements))


def initializers_on_every_placement():
    for name in support.RANDOM | support.FIXED:
        shape = support.shape_for(name)
        expected = support.call(name, blank(*shape), seed=1)
        for placements in placings(len(shape)):
            target = nn.Parameter(sharded(blank(*shape), placements))
            version = target._version
            support.call(name, target, seed=1)
            assert target._version > version
            assert_same_bits(target.to_local(), sharded(expected, placements).to_local(), (name, placements))


def stochastic_rounding():
    x = impl.normal((7, 5), dtype=torch.float32, seed=0)
    expected = impl.cast(x, "bfloat16", "stochastic", seed=1)
    for placements in placings(2):
        assert_same_bits(
            impl.cast(sharded(x, placements), "bfloat16", "stochastic", seed=1).full_tensor(), expected
        )
        assert_same_bits(
            init.assign_(sharded(blank(7, 5), placements), sharded(x, placements)).full_tensor(), x.bfloat16()
        )


def quantizing():
    x = impl.normal((5, 384), dtype=torch.bfloat16, seed=0)
    for format, keywords in (("mxfp4", {"rounding": "stochastic", "seed": 1}), ("nvfp4", {})):
        expected = impl.quantize(x, format, **keywords)
        for placements in placings(2):
            seen = impl.quantize(sharded(x, placements), format, **keywords)
            assert (seen.shape, seen.tensor_scale) == (x.shape, expected.tensor_scale)
            assert seen.elements.full_tensor().equal(expected.elements)
            assert seen.scales.full_tensor().equal(expected.scales)
            assert_same_bits(seen.dequantize().full_tensor(), expected.dequantize())
    if mesh().size() > 1:
        with pytest.raises(ValueError, match="whole blocks"):
            impl.quantize(sharded(x[:, :16], [Shard(1)] * mesh().ndim), "nvfp4")


def default_seeding_takes_the_first_ranks_key():
    size = distributed.get_world_size()
    backwards = DeviceMesh("cpu", torch.arange(size).flip(0).view(mesh().shape))
    for on, first in [(mesh(), 0), (backwards, size - 1)]:
        placements = [Replicate()] * on.ndim
        for own_generator in (False, True):
            generator = torch.manual_seed(first)
            expected = init.normal_(blank(7, 5), generator=generator if own_generator else None)
            generator = torch.manual_seed(distributed.get_rank())
            target = init.normal_(
                sharded(blank(7, 5), placements, on), generator=generator if own_generator else None
            )
            assert_same_bits(target.to_local(), expected)


def ranks_outside_the_mesh_hold_nothing():
    target = sharded(blank(7, 5), [Shard(0)], DeviceMesh("cpu", [0]))
    init.uniform_(target)
    init.eye_(target)
    expected = init.eye_(blank(7, 5)) if distributed.get_rank() == 0 else blank(0)
    assert_same_bits(target.to_local(), expected)


def unfit_placements_are_refused():
    generator, rest = impl.Generator(1), [Replicate()] * (mesh().ndim - 1)
    unfit = [(Partial(), "Partial"), (_StridedShard(0, split_factor=2), "one box")]
    for placement, message in unfit[: distributed.get_world_size()]:
        target = dt.DTensor.from_local(blank(4, 3), mesh(), [placement, *rest])
        with pytest.raises(ValueError, match=message):
            init.uniform_(target, generator=generator)
        with pytest.raises(ValueError, match=f"weight.*{message}"):
            init.initialize(holding(target), seed=1, fn=lambda module: module.weight.zero_())
        assert target.to_local().isnan().all()
    assert generator.get_state()["calls"] == 0


def holding(tensor):
    module = nn.Module()
    module.weight = nn.Parameter(tensor)
    return module


LOCAL_WRITES = [
    lambda w: (w.normal_(), w[4].zero_(), w.data[-1, 1:3].fill_(2)),
    lambda w: (w.zero_(), w[1::3, 1:].uniform_(), w.T[2].normal_().mul_(2), w[:, None][5:].neg_()),
    lambda w: [nn.init.xavier_uniform_(part) for part in w.chunk(3)],
    lambda w: [init.trunc_normal_(part) for part in w.unbind(1)],
    lambda w: (nn.init.orthogonal_(w[:3]), nn.init.trunc_normal_(w.narrow(0, 3, 4))),
    lambda w: w.view(-1).normal_(),
    lambda w: w.copy_(torch.randn(7, 6)).add_(torch.arange(6)),
    lambda w: w.copy_(torch.rand_like(w)),
    lambda w: setattr(w, "data", w.data.normal_()),
    lambda w: nn.init.eye_(w),
    lambda w: nn.init.dirac_(w.unsqueeze(2)),
    lambda w: (w.zero_(), w.__setitem__(3, torch.arange(6.0)), w.__setitem__((2, 2), 5)),
]
GATHERING_WRITES = [
    lambda w: w.normal_().fill_diagonal_(3).tril_(1),
    lambda w: (w.normal_(), w[0].copy_(w[6]), w[1].mul_(w[5] + 1)),
    lambda w: w.normal_().view(-1)[::5].zero_(),
    lambda w: w.normal_().__setitem__([0, 6], 1.0),
]


def writes_through_views_reach_the_shards():
    def by_name(write, module):
        init.initialize(module, seed=1, fn=lambda module: write(module.weight))

    def in_order(write, module):
        with init.override(seed=1), torch.no_grad():
            write(module.weight)

    for index, write in enumerate(LOCAL_WRITES + GATHERING_WRITES):
        for route in (by_name, in_order):
            route(write, expected := holding(blank(7, 6)))
            for placements in placings(2) if route is by_name else [rows()]:
                route(write, module := holding(sharded(blank(7, 6), placements)))
                label = index, route.__name__, placements
                assert_same_bits(
                    module.weight.to_local(), sharded(expected.weight, placements).to_local(), label
                )


def in_inference_mode():
    def fn(module):
        module.weight.reshape(-1).normal_()
        module.weight.narrow(0, 2, 3).zero_()
        module.weight.float().zero_()

    got, expected = holding(sharded(blank(7, 6), rows())), holding(blank(7, 6))
    with torch.inference_mode():
        init.initialize(got, 1, fn), init.initialize(expected, 1, fn)
    assert_same_model(got, expected)


def writes_that_cannot_be_placed_raise():
    for write, message in [
        (lambda w: w.view(-1)[3:20].normal_(), "cuts across"),
        (lambda w: w.to_local().normal_(), "local shard of weight"),
        (lambda w: setattr(w, "data", w.normal_().float().uniform_().bfloat16()), "shards of weight"),
        (lambda w: impl.cast(torch.ones(2, 6), out=w[:2]), "same mesh and placements"),
        (lambda w: w[:6].zero_(), "all the elements of weight"),
    ]:
        with pytest.raises(ValueError, match=message):
            init.initialize(holding(sharded(blank(7, 6), rows())), 1, lambda m, write=write: write(m.weight))


def a_gathered_copy_is_refused():
    weight = sharded(blank(7, 6), rows())
    init.ones_(weight[:, 1])
    assert (weight.to_local()[:, 1] == 1).all()
    if distributed.get_world_size() > 1:
        with pytest.raises(ValueError, match="gathered copy"):
            init.zeros_(weight[1])


def each_rank_makes_only_its_own_elements():
    embedding = nn.Embedding(101, 8, padding_idx=57)
    embedding.weight = nn.Parameter(sharded(embedding.weight.data, rows()))
    with made_elements() as sizes:
        init.initialize(embedding, seed=1)
        init.initialize(
            embedding, seed=1, fn=lambda module: [part.uniform_() for part in module.weight.chunk(2)]
        )
    assert sum(sizes) == 2 * embedding.weight.to_local().numel()


def with_fsdp(model, on=None):
    for module in list(model.modules()):
        if type(module).__name__.endswith(("Block", "DecoderLayer", "ViTLayer", "LSTM")):
            fully_shard(module, mesh=on or mesh())
    return fully_shard(model, mesh=on or mesh())


def models_under_fsdp():
    for build in support.MODELS:
        model = with_fsdp(on_meta(build).bfloat16())
        if distributed.get_world_size() == 3:
            init.initialize(model, seed=1, device="cpu")
        else:
            init.initialize(materialised(model), seed=1)
        assert_same_model(model, single_process(build))


@functools.cache
def constructed(build):
    return oracle.constructed(lambda: build().bfloat16(), seed=1)[0]


def recorded_models_under_fsdp():
    for build, route in itertools.product(support.MODELS[:4], ["device", "to_empty"]):
        model = with_fsdp(recorded(lambda build=build: build().bfloat16()))
        with CommDebugMode() as communication:
            if route == "device":
                init.initialize(model, seed=1, device="cpu")
            else:
                init.initialize(model.to_empty(device="cpu"), seed=1)
        assert communication.get_total_counts() == 0
        assert_same_model(model, constructed(build))
    tokens = torch.arange(8)[None]
    assert_same_bits(model(tokens).logits, constructed(build)(tokens).logits)


def a_recorded_model_in_any_order():
    for prepare in [
        lambda model: with_fsdp(model).bfloat16(),
        lambda model: with_fsdp(model.bfloat16().to_empty(device="cpu")),
    ]:
        model = init.initialize(prepare(recorded(support.gpt2)), seed=1, device="cpu").eval()
        assert_same_model(model, constructed(support.gpt2))
        tokens = torch.arange(8)[None]
        assert_same_bits(model(tokens).logits, constructed(support.gpt2).eval()(tokens).logits)


def recorded_tensors_on_every_placement():
    def build():
        weight = (torch.randn(9, 7)[2:].T * torch.rand(7)).contiguous()
        weight[1::3, 2:].uniform_().log_()
        return nn.ParameterList([weight.bfloat16(), torch.randn(42).view(7, 6), torch.rand(7, 6).cumsum(0)])

    expected = oracle.constructed(build, seed=1)[0]
    for placements in placings(2):
        model = recorded(build)
        for index, parameter in enumerate(model):
            model[index] = nn.Parameter(sharded(parameter, placements))
        assert_same_model(init.initialize(model, seed=1, device="cpu"), expected)


def a_replay_makes_only_its_own_elements():
    model = fully_shard(recorded(lambda: nn.Embedding(101, 8, padding_idx=57).bfloat16()), mesh=mesh())
    with made_elements() as sizes:
        init.initialize(model, seed=1, device="cpu")
    assert sum(sizes) == model.weight.to_local().numel()


def changes_to_a_recorded_model_are_named():
    def derived(layer):
        layer.weight = nn.Parameter(layer.weight * 2)

    def loaded(layer):
        layer.weight = nn.Parameter(sharded(torch.full((4, 4), 0.3), rows()))

    def shard(layer):
        fully_shard(layer, mesh=mesh())

    def empty(layer):
        layer.to_empty(device="cpu")

    def write(layer):
        layer.weight.data.zero_()

    def write_shard(layer):
        layer.weight.data.to_local().zero_()

    for steps in [
        (shard, write),
        (shard, write_shard),
        (write, shard),
        (shard, empty, write),
        (shard, derived),
        (derived, shard),
        (empty, loaded),
    ]:
        layer = recorded(lambda: nn.Linear(4, 4))
        for step in steps:
            step(layer)
        with pytest.raises(init.InitializationError, match=r"^weight changed|make weight"):
            init.initialize(layer, seed=1, device="cpu")
    with pytest.raises(init.InitializationError, match="shard the model after"):
        recorded(lambda: fully_shard(nn.Linear(4, 4), mesh=mesh()))


def override_under_fsdp():
    def initialized(model):
        with init.override(seed=1):
            return model.apply(model._init_weights)

    assert_same_model(
        initialized(materialised(with_fsdp(on_meta(support.llama)))), initialized(support.llama())
    )
    with init.override(seed=1):
        model = with_fsdp(support.gpt2())
    with init.override(seed=1):
        expected = support.gpt2()
    assert_same_model(model, expected)


def after_a_forward_pass():
    model, tokens = with_fsdp(support.gpt2().bfloat16()).eval(), torch.arange(8)[None]
    model(tokens)
    for fill in (init.zeros_, init.override()(nn.init.normal_), init.override()(nn.init.zeros_)):
        with pytest.raises(ValueError, match=r"gathered copy.*reshard"):
            fill(model.transformer.wte.weight.data)
    init.initialize(model, seed=1)
    assert_same_model(model, single_process(support.gpt2))
    assert_same_bits(model(tokens).logits, single_process(support.gpt2).eval()(tokens).logits)


def under_ddp():
    model = nn.parallel.DistributedDataParallel(support.vit().bfloat16())
    assert_same_model(init.initialize(model, seed=1).module, single_process(support.vit))


def tensor_parallel(model):
    plan = {
        "model.embed_tokens": parallel.RowwiseParallel(input_layouts=Replicate()),
        "model.layers.*.mlp.gate_proj": parallel.ColwiseParallel(),
        "model.layers.*.mlp.up_proj": parallel.ColwiseParallel(),
        "model.layers.*.mlp.down_proj": parallel.RowwiseParallel(),
        "lm_head": parallel.ColwiseParallel(output_layouts=Replicate()),
    }
    return parallel.parallelize_module(model, mesh()["tensor"], plan)


def fsdp_over_tensor_parallel():
    for build in (support.llama, support.tied_llama):
        model = with_fsdp(tensor_parallel(on_meta(build).bfloat16()), mesh()["data"])
        assert isinstance(model.lm_head.weight.placements[0], _StridedShard)
        assert_same_model(init.initialize(materialised(model), seed=1), single_process(build))
    model = with_fsdp(tensor_parallel(recorded(support.llama).bfloat16()), mesh()["data"])
    assert_same_model(init.initialize(model, seed=1, device="cpu"), constructed(support.llama))


def training_inside_override():
    def gradient(scope):
        model = init.initialize(support.llama(), seed=1)
        with scope:
            with_fsdp(tensor_parallel(model), mesh()["data"])
            model(torch.arange(8)[None]).logits.sum().backward()
            torch.optim.AdamW(model.parameters()).step()
        return model.lm_head.weight.full_tensor()

    assert_same_bits(gradient(init.override(seed=1)), gradient(contextlib.nullcontext()))


def for_size(size):
    scenarios = [
        samplers_on_every_placement,
        initializers_on_every_placement,
        stochastic_rounding,
        quantizing,
        default_seeding_takes_the_first_ranks_key,
        ranks_outside_the_mesh_hold_nothing,
        unfit_placements_are_refused,
        writes_through_views_reach_the_shards,
        in_inference_mode,
        writes_that_cannot_be_placed_raise,
        a_gathered_copy_is_refused,
        each_rank_makes_only_its_own_elements,
        models_under_fsdp,
    ]
    extra = {
        2: [
            override_under_fsdp,
            after_a_forward_pass,
            under_ddp,
            recorded_models_under_fsdp,
            a_recorded_model_in_any_order,
            changes_to_a_recorded_model_are_named,
        ],
        3: [a_replay_makes_only_its_own_elements],
        4: [recorded_tensors_on_every_placement, fsdp_over_tensor_parallel, training_inside_override],
    }
    return scenarios + extra.get(size, [])
