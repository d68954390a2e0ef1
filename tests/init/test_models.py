"""Real models, unchanged."""

import copy
import math

import pytest
import torch
from torch import nn
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper

import impl
from impl import init
from tests.init import support
from tests.init.support import assert_same_bits, assert_same_model, materialised, on_meta, tensors_of

each_model = pytest.mark.parametrize("build", support.MODELS)


def through_override(build, seed):
    with init.override(seed=seed):
        return build()


def through_initialize(build, seed):
    return init.initialize(materialised(on_meta(build)), seed=seed)


@each_model
@pytest.mark.parametrize("route", [through_override, through_initialize])
def test_each_tensor_has_the_law_that_the_models_own_code_gives(build, route):
    torch.manual_seed(0)
    own, other = tensors_of(build()), tensors_of(build())
    state = torch.get_rng_state()
    ours, reseeded = tensors_of(route(build, 1)), tensors_of(route(build, 2))
    assert torch.equal(torch.get_rng_state(), state)
    for name, expected in own.items():
        got = ours[name].detach()
        if torch.equal(expected, other[name]):
            assert_same_bits(got, expected, name)
            continue
        assert not torch.equal(got, reseeded[name]), name
        assert torch.equal(got == 0, expected == 0), name
        # Five standard errors of a difference.
        spread, error = expected.std().item(), 5 * math.sqrt(2 / got.numel())
        assert got.mean().item() == pytest.approx(expected.mean().item(), abs=error * spread), name
        assert got.std().item() == pytest.approx(spread, rel=error / math.sqrt(2)), name


@each_model
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_built_on_meta_equals_built_in_memory(build, dtype):
    expected = init.initialize(build().to(dtype), seed=1)
    assert_same_model(init.initialize(materialised(on_meta(build).to(dtype)), seed=1), expected)


def test_gpt2_has_the_streams_of_its_names():
    model = init.initialize(support.gpt2(), seed=1)
    assert model.lm_head.weight is model.transformer.wte.weight
    for name, stds in [
        ("transformer.wte.weight", [0.02]),
        ("transformer.h.1.mlp.c_proj.weight", [0.02, 0.01]),
    ]:
        generator, weight = impl.Generator(1).child(name), model.get_parameter(name)
        fills = [impl.normal(weight.shape, std=std, dtype="float32", generator=generator) for std in stds]
        assert_same_bits(weight, fills[-1])


def test_a_tie_that_fn_restores_stays():
    def fn(module):
        model._init_weights(module)
        if module is model:
            model.tie_weights()

    model = materialised(on_meta(support.gpt2))
    init.initialize(model, seed=1, fn=fn)
    assert model.lm_head.weight is model.transformer.wte.weight
    assert_same_model(model, init.initialize(support.gpt2(), seed=1))


def test_transformers_flags_are_ignored_and_kept():
    model = materialised(on_meta(support.tied_llama))
    for holder in [*model.modules(), *tensors_of(model).values()]:
        holder._is_hf_initialized = True
    assert_same_model(init.initialize(model, seed=1), init.initialize(support.tied_llama(), seed=1))
    assert all(parameter._is_hf_initialized for parameter in model.parameters())


def test_each_part_of_a_composite_follows_its_own_rules():
    model = init.initialize(nn.ModuleDict({"text": support.gpt2(), "head": nn.Embedding(99, 99)}), seed=1)
    assert model.text.transformer.wte.weight.std().item() == pytest.approx(0.02, rel=0.1)
    assert model.head.weight.std().item() == pytest.approx(1, rel=0.1)


def test_wrappers_leave_the_names_alone():
    expected = init.initialize(support.gpt2(), seed=1)
    model = materialised(copy.deepcopy(expected))
    blocks = model.transformer.h
    first, second, mlp = blocks[0], blocks[1], blocks[1].mlp.c_fc
    blocks[0], blocks[1] = (
        checkpoint_wrapper(first),
        torch.compile(checkpoint_wrapper(second), backend="eager"),
    )
    second.mlp.c_fc = torch.compile(mlp, backend="eager")
    init.initialize(torch.compile(nn.DataParallel(model), backend="eager"), seed=1)
    blocks[0], blocks[1], second.mlp.c_fc = first, second, mlp
    assert_same_model(model, expected)


def assert_part_of(stage, whole):
    held = {name: tensor for name, tensor in tensors_of(stage).items() if not tensor.is_meta}
    assert 0 < len(held) < len(tensors_of(whole))
    for name, tensor in held.items():
        assert_same_bits(tensor, tensors_of(whole)[name], name)


@pytest.mark.parametrize("build", [support.llama, support.tied_llama])
@pytest.mark.parametrize("held", [["model.embed_tokens", "model.layers.0"], ["model.layers.1", "lm_head"]])
def test_a_pipeline_stage_with_the_rest_on_meta(build, held):
    stage = on_meta(build)
    for name in held:
        materialised(stage.get_submodule(name))
    assert_part_of(init.initialize(stage, seed=1), init.initialize(build(), seed=1))


@pytest.mark.parametrize("placeholder", [None, nn.Identity()])
def test_a_pipeline_stage_with_placeholders(placeholder):
    stage = on_meta(support.gpt2)
    stage.transformer.wte = stage.transformer.wpe = stage.transformer.h[0] = placeholder
    init.initialize(materialised(stage), seed=1, keep="transformer.wpe.weight")
    assert_part_of(stage, init.initialize(support.gpt2(), seed=1))


def test_a_placeholder_may_not_hide_a_tied_padding_row():
    stage = on_meta(support.tied_llama)
    stage.model.embed_tokens = nn.Identity()
    with pytest.raises(ValueError, match=r"lm_head\.weight is tied to model\.embed_tokens\.weight"):
        init.initialize(materialised(stage), seed=1)


def test_ties_that_to_empty_has_undone_are_restored():
    model = through_initialize(support.tied_llama, seed=1)
    assert model.lm_head.weight is model.model.embed_tokens.weight


def test_a_foreign_class_under_a_transformers_model_is_named():
    class Head(nn.Linear):
        def reset_parameters(self):
            nn.init.zeros_(self.weight)

    model = support.vit()
    model.classifier = Head(32, 5)
    with pytest.raises(init.InitializationError, match=r"Head \(module classifier\)"):
        init.initialize(model, seed=1)
    assert_same_model(init.initialize(model, seed=1, fn=init.reset), init.initialize(support.vit(), seed=1))
