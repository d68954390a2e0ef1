"""What may happen to a model between `deferred` and `initialize`, and what is refused."""

import copy
import io
import pickle

import pytest
import torch
from torch import nn

import impl
from impl import init
from impl.init import InitializationError
from tests.init.support import assert_same_bits, assert_same_model, recorded, tensors_of


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(9, 4, padding_idx=1), nn.Linear(4, 9)
        layer = nn.Linear(4, 4)
        self.layers = nn.ModuleList(copy.deepcopy(layer) for _ in range(3))
        self.head.weight = self.embedding.weight
        self.register_buffer("noise", torch.randn(4))
        self.first_row, self.listed = nn.Parameter(self.layers[2].weight.data[0]), [self.head.bias]
        self.scale = torch.rand(4)

    def forward(self, tokens):
        return self.head(self.layers[0](self.embedding(tokens) * self.scale))


def initialized(model=None, **keywords):
    return init.initialize(
        recorded(Model) if model is None else model, **{"seed": 1, "device": "cpu"} | keywords
    )


def emptied(model):
    return model.to_empty(device="cpu")


@pytest.mark.parametrize("is_emptied", [False, True])
def test_tensors_keep_their_identity_ties_hooks_and_attributes(is_emptied):
    with init.deferred():
        model, seen = Model(), []
        model.head.bias.no_decay = True
        model.head.bias.register_hook(seen.append)
        model.layers[1].requires_grad_(False)
    before = tensors_of(model)
    initialized(emptied(model), device=None) if is_emptied else initialized(model)
    assert_same_model(model, initialized())
    assert all(tensor is before[name] for name, tensor in tensors_of(model).items())
    assert {type(tensor) for tensor in before.values()} == {nn.Parameter, torch.Tensor}
    assert model.head.weight is model.embedding.weight
    assert model.listed[0] is model.head.bias
    assert model.first_row.data_ptr() == model.layers[2].weight.data_ptr()
    assert vars(model.head.bias) == {"no_decay": True}
    assert not model.layers[1].weight.requires_grad
    model(torch.arange(3)).sum().backward()
    assert len(seen) == 1


@pytest.mark.parametrize(
    "convert",
    [
        lambda m: m.bfloat16(),
        lambda m: m.bfloat16().double(),
        lambda m: emptied(m).half(),
        lambda m: emptied(m.half()),
        lambda m: nn.Sequential(m).half()[0],
    ],
)
def test_casts_round_the_constructors_values(convert):
    model = initialized(convert(recorded(Model)))
    expected = (
        initialized().bfloat16().double()
        if model.noise.itemsize == 8
        else initialized().to(model.noise.dtype)
    )
    assert_same_model(model, expected)


def test_when_torch_swaps_parameters_to_convert_them():
    expected = initialized(recorded(lambda: nn.Linear(2, 2).half().float()))
    try:
        torch.__future__.set_swap_module_params_on_conversion(True)
        model = emptied(recorded(lambda: nn.Linear(2, 2).half()).float())
    finally:
        torch.__future__.set_swap_module_params_on_conversion(False)
    assert_same_model(initialized(model), expected)


def test_a_deep_copy_is_equal_and_apart():
    model = recorded(Model)
    both = initialized(nn.Sequential(model, twin := copy.deepcopy(model)))
    assert_same_model(both[0], both[1])
    assert twin.head.weight is twin.embedding.weight
    assert twin.head.weight.data_ptr() != model.head.weight.data_ptr()
    assert_same_model(initialized(copy.deepcopy(recorded(Model))), initialized())


def test_models_that_are_put_together_afterwards_have_streams_of_their_own():
    with init.deferred():
        first, second = nn.Linear(4, 4), nn.Linear(4, 4)
    model = initialized(nn.Sequential(first, second, recorded(lambda: nn.Linear(4, 4))))
    assert_same_model(
        model, initialized(recorded(lambda: nn.Sequential(*(nn.Linear(4, 4) for _ in range(3)))))
    )
    parts = initialized(nn.Sequential(recorded(Model).layers[0], recorded(Model).layers[0]))
    assert not torch.equal(parts[0].weight, parts[1].weight)


def test_a_second_block_may_build_on_the_first():
    model = recorded(Model)
    with init.deferred():
        model.register_buffer("doubled", model.bfloat16().noise * 2)
    assert_same_bits(initialized(model).doubled, initialized().noise.bfloat16() * 2)
    model = recorded(Model)
    with pytest.raises(InitializationError, match="earlier block"), init.deferred():
        model.noise.zero_()


def test_a_stage_gets_the_whole_models_bits():
    whole, stage = initialized(), recorded(Model)
    stage.embedding = None
    del stage.layers[0]
    initialized(stage)
    assert_same_model(stage.layers, nn.ModuleList(whole.layers[1:]))
    assert_same_model(stage.head, whole.head)
    assert_same_model(initialized(recorded(Model).layers[1]), whole.layers[1])


def test_without_a_device_layers_on_meta_stay_there():
    stage = recorded(Model)
    with pytest.raises(InitializationError, match="pass device="):
        initialized(stage, device=None)
    emptied(stage.layers[1])
    assert_same_model(initialized(stage, device=None).layers[1], initialized().layers[1])
    assert stage.layers[0].weight.is_meta


def test_only_is_the_complement_of_keep():
    model = initialized(only=["layers.0", "head.weight"])
    real = {name for name, tensor in tensors_of(model).items() if not tensor.is_meta}
    assert real == {"layers.0.weight", "layers.0.bias", "head.weight", "embedding.weight"}
    assert_same_model(initialized(model, keep=real), initialized())


def test_memory_cannot_be_half_kept():
    with pytest.raises(InitializationError, match=r"shares memory with first_row"):
        initialized(emptied(recorded(Model)), keep="first_row")


def test_another_call_replays_the_record_again():
    assert_same_model(initialized(initialized(seed=2).half()), initialized().half())


def test_a_model_that_a_later_block_is_handed_is_left_alone():
    base = initialized()
    expected = copy.deepcopy(base)
    model = nn.Sequential(base, recorded(lambda: nn.Linear(2, 2)))
    for seed in (2, 3):
        assert_same_model(initialized(model, seed=seed)[0], expected)


def test_so_is_one_that_was_loaded_in_place_of_initialize():
    expected, base = nn.Linear(2, 2), emptied(recorded(lambda: nn.Linear(2, 2)))
    base.load_state_dict(expected.state_dict())
    assert_same_model(initialized(recorded(lambda: nn.Sequential(base, nn.Linear(2, 2))))[0], expected)


def test_a_new_head_can_be_initialised_alone():
    model = initialized(recorded(lambda: nn.Sequential(Model())))
    model.append(nn.Linear(4, 4))
    stream = impl.Generator(1).child("1.bias")
    assert_same_bits(initialized(model, only="1")[1].bias, init.uniform_(torch.empty(4), -0.5, 0.5, stream))


def test_fn_takes_the_place_of_the_record():
    model = initialized(recorded(lambda: nn.Embedding(3, 3)), fn=lambda module: module.weight.fill_(2))
    assert type(model.weight) is nn.Parameter
    assert (model.weight == 2).all()


def assign(module, name, value):
    setattr(module, name, value)


LOST = {
    "an initializer": lambda layer: nn.init.zeros_(layer.weight),
    "impl's initializer": lambda layer: init.zeros_(layer.weight),
    "trunc_normal_": lambda layer: nn.init.trunc_normal_(layer.weight.data),
    "orthogonal_": lambda layer: nn.init.orthogonal_(layer.weight),
    "through .data": lambda layer: layer.weight.data[1].mul_(2),
    "to .data": lambda layer: assign(layer.weight, "data", layer.weight.data * 2),
    "a derived parameter": lambda layer: assign(layer, "weight", nn.Parameter(layer.weight * 2)),
    "a new parameter": lambda layer: assign(layer, "weight", nn.Parameter(layer.weight)),
    "a real parameter": lambda layer: assign(layer, "weight", nn.Parameter(torch.ones(4, 4))),
    "a load": lambda layer: layer.load_state_dict({"weight": torch.ones(4, 4)}, strict=False),
    "before a cast": lambda layer: (layer.weight.data.zero_(), layer.half()),
    "before to_empty": lambda layer: (layer.weight.data.zero_(), emptied(layer)),
}


@pytest.mark.filterwarnings("ignore:.*copying from a non-meta parameter")
@pytest.mark.parametrize("prepare", [lambda model: model, emptied, copy.deepcopy])
@pytest.mark.parametrize("name", LOST)
def test_a_change_that_would_be_lost_is_named(name, prepare):
    model = prepare(recorded(Model))
    LOST[name](model.layers[1])
    with pytest.raises(InitializationError, match=r"(^|make )layers\.1\.weight( changed|:)"):
        initialized(model)
    assert_same_model(initialized(model, keep="layers.1").layers[0], initialized().layers[0])


def test_a_module_that_was_added_afterwards_is_named():
    model = recorded(Model)
    model.layers.append(nn.Linear(4, 4, bias=False))
    with pytest.raises(InitializationError, match=r"did not make layers\.3\.weight"):
        initialized(model)


def test_a_tie_that_is_made_afterwards_holds():
    model = recorded(Model)
    model.layers[1].bias = model.layers[0].bias
    assert initialized(model).layers[1].bias is model.layers[0].bias


def test_to_empty_may_not_wipe_what_the_block_was_handed():
    base = nn.Linear(2, 2, bias=False)
    model = emptied(recorded(lambda: nn.Sequential(base, nn.Linear(2, 2))))
    with pytest.raises(InitializationError, match=r"to_empty wiped 0\.weight"):
        initialized(model)


def saved_and_loaded(model):
    torch.save(model, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


def test_the_record_stays_out_of_files():
    with pytest.raises(InitializationError, match="cannot be pickled"):
        pickle.dumps(recorded(Model))
    assert b"impl.init" not in pickle.dumps(initialized())
    assert_same_model(saved_and_loaded(initialized()), initialized())


def test_a_resumed_model_gets_what_its_checkpoint_lacks():
    def build():
        layer = nn.Linear(3, 3)
        layer.register_buffer("frequencies", torch.arange(3.0) + 1, persistent=False)
        return layer

    expected, model = build(), initialized(recorded(build))
    model.load_state_dict(expected.state_dict())
    assert_same_model(model, expected)


def test_a_model_may_be_loaded_and_trained_in_place_of_initialize():
    def build():
        return nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3))

    expected, model, x = build(), emptied(recorded(build)), torch.rand(4, 3)
    model.load_state_dict(expected.state_dict())
    assert {type(parameter) for parameter in model.parameters()} == {nn.Parameter}
    assert_same_model(saved_and_loaded(model).float(), expected)
    assert_same_bits(torch.compile(model, backend="eager", fullgraph=True)(x), expected(x))
