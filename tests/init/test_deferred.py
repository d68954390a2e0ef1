"""What a constructor may do under `deferred`. The oracle runs the same constructor on real tensors."""

import copy
import functools
import importlib.util
import math
import random
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn.utils import parametrizations

import impl
from impl import init
from impl.init import InitializationError
from tests.init import support
from tests.init.support import assert_as_constructed, assert_same_bits, assert_same_model, recorded


def holding(make):
    """A constructor of a module whose `weight` is what `make` returns."""

    def build():
        module = nn.Module()
        module.register_buffer("weight", make())
        return module

    return build


def changed(change, start=lambda: torch.randn(6, 8)):
    def make():
        tensor = start()
        change(tensor)
        return tensor

    return make


def setting(index, value):
    return changed(lambda w: w.__setitem__(index, value() if callable(value) else value))


def written_through():
    array = np.arange(6.0)
    tensor = torch.from_numpy(array[::2])
    before = tensor.clone()
    tensor.add_(1)[1:].mul_(3)
    return torch.cat([before, tensor, torch.tensor(array), torch.from_numpy(array)])


def own():
    return {"generator": torch.Generator().manual_seed(5)}


def two_draws_from_one_generator():
    seeding = own()
    return torch.rand(3, **seeding) + torch.empty(3).normal_(**seeding)


def in_float64():
    try:
        torch.set_default_dtype(torch.float64)
        return torch.arange(5) / 3 + torch.linspace(0, 1, 5)
    finally:
        torch.set_default_dtype(torch.float32)


def copy_then_change():
    first = torch.randn(4)
    second = first.clone()
    first.zero_()
    return second + first


TENSORS = {
    "overwritten": changed(lambda w: w.uniform_(-1, 1)),
    "overwritten by parts": changed(lambda w: [nn.init.orthogonal_(part) for part in w.chunk(2)]),
    "overwritten by columns": changed(lambda w: (w[:, ::2].uniform_(), w[:, 1::2].fill_(2))),
    "partly overwritten": changed(lambda w: w[1:5:2, 3:].uniform_()),
    "through .data": changed(lambda w: w.data.T[2].mul_(3)),
    "through a flat view": changed(lambda w: w.view(-1)[3:20].uniform_()),
    "assigned .data": changed(lambda w: setattr(w, "data", w.data * 2)),
    "assigned an array": changed(lambda w: setattr(w, "data", torch.from_numpy(np.eye(3)))),
    "from its own rows": changed(lambda w: w[0].copy_(w[1] + w[2])),
    "earlier values": copy_then_change,
    "scaled and cast": lambda: (torch.randn(6, 8) * 0.02).to(torch.bfloat16).float().half(),
    "broadcast": lambda: torch.randn(6, 8) * torch.rand(8) + torch.arange(6)[:, None],
    "sliced": lambda: torch.randn(9, 8)[2:7, 1::3],
    "sliced and copied": lambda: (torch.randn(9, 8) + 1).T[2:7, 1::3].clone(),
    "reshaped": lambda: torch.randn(60)[6:54].view(6, 8),
    "one element": lambda: torch.randn(6, 8).mul_(torch.tensor(0.1, dtype=torch.float64))[2, 3],
    "expanded": lambda: torch.randn(8).expand(6, 8),
    "unfolded": lambda: torch.randn(9).unfold(0, 3, 1),
    "as bits": lambda: torch.randn(6, 8).view(torch.int16),
    "conjugate": lambda: torch.complex(torch.randn(3), torch.rand(3)).conj().clone(),
    "empty": lambda: torch.randn(0, 3),
    "resized": lambda: torch.empty(0).resize_(3, 4).normal_(),
    "transposed in place": changed(lambda w: w.t_().unsqueeze_(0)),
    "out=": lambda: torch.add(torch.randn(4), 1, out=torch.empty(0)),
    "foreach": changed(lambda w: torch._foreach_mul_([w[0], w[2]], 2)),
    "linear algebra": lambda: torch.linalg.qr(torch.randn(6, 4)).Q @ torch.linalg.inv(torch.randn(4, 4)),
    "no meta kernel": lambda: torch.geqrf(torch.randn(6, 4))[0],
    "through a sparse tensor": lambda: torch.eye(3).to_sparse().mul(2).to_dense(),
    "sorted": lambda: torch.randn(9).sort().indices,
    "concatenated": lambda: torch.cat([torch.randn(3), torch.zeros(2), torch.rand(3)]),
    "timm's trunc_normal_": changed(lambda w: w.uniform_(-0.9, 0.9).erfinv_().mul_(2).add_(1).clamp_(-2, 2)),
    "trunc_normal_": changed(lambda w: nn.init.trunc_normal_(w.data, std=0.02)),
    "dirac_": lambda: nn.init.dirac_(torch.empty(4, 2, 3)),
    "eye_": changed(nn.init.eye_),
    "sparse_": changed(lambda w: nn.init.sparse_(w, 0.5)),
    "randperm": lambda: torch.randperm(20),
    "randint_like": lambda: torch.randint_like(torch.empty(20), 9),
    "exponential_": lambda: torch.empty(9).exponential_(),
    "dirichlet": lambda: torch.distributions.Dirichlet(torch.ones(3)).sample(),
    "an array used twice": lambda: torch.tensor(a := np.zeros(3)) + torch.tensor(np.add(a, 1, out=a)),
    "dropout": lambda: nn.functional.dropout(torch.ones(40)),
    "normal of tensors": lambda: torch.normal(torch.rand(5), 2.0),
    "own generator": two_draws_from_one_generator,
    "own generator, read": lambda: nn.init.trunc_normal_(torch.empty(99), a=-1, b=1, **own()),
    "by an index list": setting([0, 3], 1.0),
    "by two index lists": setting(([0, 3], range(2)), lambda: torch.rand(2)),
    "by an index array": setting((slice(None), np.array([1, 2])), 0),
    "by a mask": changed(lambda w: w.__setitem__(w < 0, 0)),
    "by a list of flags": setting([True, False] * 3, 7),
    "one number": setting((2, 3), 5),
    "gathered by a list": lambda: torch.randn(6, 8)[[1, 1, 4]],
    "a list of tensors": lambda: torch.tensor([x * 2 for x in torch.linspace(0, 1, 3)]),
    "a legacy list of tensors": lambda: torch.Tensor([x * 2 for x in torch.linspace(0, 1, 3)]),
    "legacy constructors": lambda: torch.FloatTensor(2, 3).uniform_() + torch.Tensor([1, 2, 3]),
    "new_tensor": lambda: torch.ones(2).new_tensor([1, 2]) + torch.ones(2).new_full((2,), 3),
    "a seeded array": lambda: torch.from_numpy(np.random.default_rng(0).normal(size=5)).float().mul_(2),
    "an array written through a tensor": written_through,
    "a seeded Random": lambda: torch.ones(2) * random.Random(0).random(),
    "the name of its type": lambda: torch.arange(3).type(torch.ones(2).double().type()),
    "item": lambda: torch.randn(int(torch.arange(4).sum())) * torch.linspace(1, 2, 3)[1].item(),
    "tolist and numpy": lambda: torch.tensor(torch.arange(3).tolist() + list(np.sin(torch.ones(2).numpy()))),
    "formatted": lambda: torch.ones(len(f"{torch.tensor(2.0).sqrt():.3f}")),
    "a branch": lambda: torch.ones(2) if torch.arange(3).eq(2).any() else torch.zeros(2),
    "shapes from values": lambda: torch.arange(9).remainder(4).unique().repeat_interleave(torch.arange(4)),
    "a mask's elements": lambda: (x := torch.arange(9.0))[x > 4],
    "to its own device": changed(lambda w: w.to(w.device).cpu().to("cpu", torch.float32).zero_()),
    "to, with copy": changed(lambda w: (w.to("cpu", copy=True).zero_(), w.double().zero_())),
    "as_tensor": changed(lambda w: torch.as_tensor(w, device="cpu")[0].zero_()),
    "asks for its device": lambda: (
        (x := torch.ones(2)) * x.is_meta + x.is_cpu + torch.ones(2, device=x.device)
    ),
    "a deep copy": lambda: copy.deepcopy(torch.randn(3)),
    "another default dtype": in_float64,
}


@pytest.mark.parametrize("name", TENSORS)
def test_a_tensor_is_what_the_constructor_makes(name):
    assert_as_constructed(holding(TENSORS[name]))


class SelfInitialising(nn.Module):
    """As nanoGPT does it."""

    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(50, 8), nn.Linear(8, 50, bias=False)
        self.projection = nn.Linear(8, 8)
        self.embedding.weight = self.head.weight
        self.apply(lambda m: nn.init.normal_(m.weight, std=0.02) if hasattr(m, "weight") else None)
        nn.init.zeros_(self.projection.weight)
        self.scale = nn.Parameter(torch.ones([]) * math.log(1 / 0.07))
        self.mask, self.tables = torch.ones(4, 4).tril(), [torch.randn(3), (torch.rand(2),)]


def with_a_trial_forward_pass():
    features = nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.Flatten(), nn.LazyLinear(3))
    return nn.Sequential(features, nn.Linear(features(torch.ones(2, 1, 5, 5)).shape[1], 2))


def loaded_in_its_constructor():
    layer = nn.Linear(2, 2)
    layer.load_state_dict({"bias": torch.tensor([1.0, 2.0])}, strict=False)
    return layer


def in_one_flat_buffer():
    flat = torch.empty(12)
    return nn.ParameterList([nn.Parameter(part.view(2, 3).normal_()) for part in flat.chunk(2)])


MODULES = {
    "self-initialising": SelfInitialising,
    "cast": lambda: SelfInitialising().to(torch.bfloat16),
    "copied": lambda: nn.ModuleList([model := SelfInitialising(), copy.deepcopy(model)]),
    "only its copy": lambda: copy.deepcopy(SelfInitialising()),
    "torch's layers": support.torch_layers,
    "weight_norm": lambda: parametrizations.weight_norm(nn.Linear(3, 4)),
    "spectral_norm": lambda: parametrizations.spectral_norm(nn.Conv1d(3, 4, 2)),
    "the older spectral_norm": lambda: nn.utils.spectral_norm(nn.Linear(3, 4)),
    "channels last": lambda: nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last),
    "skip_init": lambda: nn.utils.skip_init(nn.Linear, 2, 3, bias=False).apply(nn.Linear.reset_parameters),
    "a trial forward pass": with_a_trial_forward_pass,
    "loaded": loaded_in_its_constructor,
    "flat buffer": in_one_flat_buffer,
    "gpt2": support.gpt2,
    "tied llama": support.tied_llama,
    "vit": support.vit,
}


@pytest.mark.parametrize("name", MODULES)
def test_a_module_is_what_the_constructor_makes(name):
    assert_as_constructed(MODULES[name])


def test_in_inference_mode():
    with torch.inference_mode():
        got = init.initialize(recorded(MODULES["cast"]), seed=1, device="cpu")
    assert_same_model(got, init.initialize(recorded(MODULES["cast"]), seed=1, device="cpu"))


def test_overwritten_fills_take_no_call():
    build = holding(changed(lambda w: (w.uniform_(), w[:2].normal_(), w[2].normal_(), w[2].zero_())))
    stream = impl.Generator(1).child("weight")
    expected = init.uniform_(torch.empty(6, 8), generator=stream)
    init.normal_(expected[:2], generator=stream), expected[2].zero_()
    assert_same_bits(init.initialize(recorded(build), seed=1, device="cpu").weight, expected)


CHANGES = [
    torch.Tensor.normal_,
    torch.Tensor.zero_,
    torch.Tensor.erf_,
    lambda w: w.mul_(0.3).add_(1),
    lambda w: w.copy_(torch.rand_like(w, dtype=torch.float64).log()),
    lambda w: w.div_(torch.rand(w.shape[-1:]) + 1),
    lambda w: w.copy_(w.cumsum(-1)),
]
VIEWS = [
    lambda w: w,
    lambda w: w.T,
    lambda w: w.view(-1),
    lambda w: w.view(-1)[5:30],
    lambda w: w[1],
    lambda w: w[2:],
    lambda w: w[:2],
    lambda w: w[1::2, 3:],
    lambda w: w[:, -1],
]


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from(VIEWS), st.sampled_from(CHANGES)), max_size=4), st.sampled_from(VIEWS)
)
def test_any_writes_through_any_views(writes, last_view):
    def make():
        tensor = torch.randn(5, 7)
        for view, change in writes:
            change(view(tensor))
        return last_view(tensor).bfloat16()

    assert_as_constructed(holding(make))


@pytest.mark.parametrize(
    "make",
    [
        lambda: changed(lambda w: w[700].zero_(), lambda: torch.randn(1031, 1033))().bfloat16(),
        lambda: (torch.rand(1_100_003).erfinv_().exp().sin() * 3).half(),
        lambda: torch.randn(1200, 1100)[7:, 3:].T * torch.rand(1193),
    ],
)
def test_tensors_too_large_for_one_piece(make):
    assert_as_constructed(holding(make))


F32 = {"dtype": torch.float32}
OWN_CALLS = {
    "initializer": lambda **s: init.xavier_normal_(torch.empty(6, 8), **s),
    "matrix": lambda **s: init.sparse_(torch.empty(6, 8), 0.5, **s),
    "sampler": lambda **s: impl.truncated_normal((6, 8), **F32, **s),
    "sampler with out": lambda **s: impl.uniform(out=torch.empty(6, 8), diag_num=2, diag_step=8, **s),
    "sampler with a device": lambda **s: impl.bernoulli(9, device="cpu", offset=3, **s),
    "integers": lambda **s: impl.randint(9, low=0, high=5, device="cpu", **s),
    "permutation": lambda **s: impl.permutation(9, device="cpu", **s),
    "gamma": lambda **s: impl.gamma(9, alpha=2, **F32, **s),
    "shuffle": lambda **s: impl.shuffle(torch.arange(9), **s),
    "multinomial": lambda **s: impl.multinomial(torch.arange(9.0), 3, **s),
    "stochastic cast": lambda **s: impl.cast(torch.linspace(0, 1, 50), "bfloat16", "stochastic", **s),
    "cast": lambda **s: impl.cast(impl.normal(9, **F32, **s), "float16", "toward_zero"),
    "as bits": lambda **s: impl.from_bits(impl.to_bits(impl.normal(9, device="cpu", **s))),
    "a tensor for a number": lambda **s: impl.normal(9, std=torch.tensor(2.0) + 1, **F32, **s),
    "fixed": lambda **s: init.eye_(torch.empty(3, 3)) + init.assign_(torch.empty(3), np.arange(3)),
    "unique": lambda **s: impl.unique(torch.arange(9) % 4) + impl.to_numpy(torch.ones(2)).sum(),
}


@pytest.mark.parametrize("name", OWN_CALLS)
def test_impls_own_calls_are_recorded(name):
    call = OWN_CALLS[name]
    for in_block, outside in [
        (dict, lambda: {"generator": impl.Generator(1).child("weight")}),
        (lambda: {"seed": 7}, lambda: {"seed": 7}),
        (own, own),
    ]:
        model = recorded(holding(lambda in_block=in_block: call(**in_block())))
        assert model.weight.is_meta
        assert_same_bits(init.initialize(model, seed=1, device="cpu").weight, call(**outside()))


def test_a_generator_of_its_own_advances_in_the_block():
    def build(generator):
        return nn.ParameterList([impl.normal(3, **F32, generator=generator) for _ in range(2)])

    generator = impl.Generator(3)
    model = recorded(lambda: build(generator))
    assert generator.get_state()["calls"] == 2
    assert_same_model(init.initialize(model, seed=1, device="cpu"), build(impl.Generator(3)))


def test_an_override_inside_keeps_its_streams():
    build = init.override(seed=4)(SelfInitialising)
    assert_same_model(init.initialize(recorded(build), seed=1, device="cpu"), build())


def swallowing(make):
    try:
        return make()
    except RuntimeError:
        return torch.zeros(2)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: torch.ones(2) * torch.rand(()).item(), "item of random values"),
        (lambda: torch.randn(9).tolist(), "tolist of random values"),
        (lambda: (x := torch.randn(9))[x > 0], "index.* of random values"),
        (lambda: torch.tensor([torch.rand(()), torch.rand(())]), "torch.stack"),
        (lambda: swallowing(lambda: torch.rand(()).item()), "item of random values"),
        (lambda: torch.empty(()).item(), "nothing has written"),
        (lambda: torch.from_numpy(np.random.rand(3)), "numpy.random"),
        (lambda: torch.ones(3) * np.random.rand(), "numpy.random"),
        (lambda: (torch.manual_seed(0), torch.rand(3)), "after torch.manual_seed"),
        (lambda: (torch.set_rng_state(torch.get_rng_state()), torch.rand(3)), "set_rng_state"),
        (lambda: ((x := torch.zeros(3)).numpy(), x.add_(1)), "still in use"),
        (lambda: torch.ones(3) * random.random(), "Python's random"),
        (lambda: torch.from_numpy(np.zeros(3)).normal_(), "array's memory"),
        (lambda: torch.ones(3).share_memory_(), "share_memory_"),
        (lambda: swallowing(lambda: torch.rand(()).item())[5], "item of random values"),
        (lambda: impl.to_torch(impl.normal(3)), "impl.normal drawing into real memory"),
        (lambda: torch.ones(3).data_ptr(), "data_ptr"),
        (lambda: torch.ones(3).apply_(math.exp), "apply_"),
        (lambda: torch.ones(3).add_(torch.ones(3, device="meta")), "meta tensor .* no record"),
        (lambda: torch.autocast("cpu")(torch.mm)(torch.ones(2, 2), torch.ones(2, 2)), "autocast"),
    ],
)
def test_what_cannot_be_recorded_is_named(make, message):
    with pytest.raises(InitializationError, match=message):
        recorded(make)
    assert not torch.rand(2).is_meta


def test_a_write_to_an_array_of_a_deferred_tensor_is_refused():
    with pytest.raises(ValueError, match="read-only"), init.deferred():
        torch.zeros(3).numpy()[0] = 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.empty(3),
        lambda: torch.empty(3).mul_(2).bfloat16(),
        changed(lambda w: w[:2].zero_(), lambda: torch.empty(3)),
        lambda: torch.zeros(3, device="meta"),
    ],
)
def test_a_tensor_without_values_is_named_and_nothing_is_written(make):
    model = recorded(lambda: nn.Sequential(nn.Linear(2, 2), holding(make)()))
    with pytest.raises(InitializationError, match=r" 1\.weight:"):
        init.initialize(model, seed=1, device="cpu")
    assert model[0].weight.is_meta
    assert not init.initialize(model, seed=1, device="cpu", keep="1")[0].weight.is_meta


def test_an_attribute_that_would_lose_its_gradient_is_named():
    with init.deferred():
        layer = nn.Linear(2, 3)
        layer.transposed = layer.weight.T
    with pytest.raises(InitializationError, match="transposed would lose its gradient"):
        init.initialize(layer, seed=1, device="cpu")


def test_a_random_parameter_that_overflows_is_named():
    def build(dtype):
        near_one = torch.empty(999, dtype=dtype).uniform_(0.9, 0.997).add_(0.0025)
        return nn.ParameterDict({"gate": near_one.neg_().add_(1).log_(), "mask": torch.full((2,), -math.inf)})

    with pytest.raises(InitializationError, match=r"NaN values to gate\..*float32"):
        init.initialize(recorded(lambda: build(torch.bfloat16)), seed=1, device="cpu")
    model = init.initialize(recorded(lambda: build(torch.float32).bfloat16()), seed=1, device="cpu")
    assert model.gate.isfinite().all()


def test_the_block_allocates_nothing_and_leaves_torchs_generator_alone():
    state = torch.get_rng_state()
    model = recorded(lambda: nn.Linear(2**22, 2**22).bfloat16())
    assert model.weight.is_meta
    init.initialize(recorded(holding(TENSORS["sparse_"])), seed=1, device="cpu")
    assert torch.equal(torch.get_rng_state(), state)


def test_other_threads_get_real_tensors():
    got = []
    with init.deferred():
        thread = threading.Thread(target=lambda: got.append(init.ones_(nn.Linear(2, 2).bias)))
        thread.start()
        thread.join()
    assert got[0].tolist() == [1, 1]


def test_a_package_may_draw_as_it_loads(tmp_path):
    (path := tmp_path / "noisy.py").write_text("import random\nrandom.random()\n")

    def build():
        spec = importlib.util.spec_from_file_location("noisy", path)
        spec.loader.exec_module(importlib.util.module_from_spec(spec))
        return nn.Linear(2, 2)

    assert_as_constructed(build)
    with pytest.raises(InitializationError, match="Python's random"):
        recorded(lambda: (random.random(), build()))


def on_a_thread(work):
    thread = threading.Thread(target=swallowing, args=[work])
    thread.start()
    thread.join()


@pytest.mark.parametrize("is_pooled", [False, True])
@pytest.mark.parametrize(
    "work",
    [
        lambda model: nn.init.zeros_(model[0].weight),
        lambda model: model[0].weight.data.normal_(),
        lambda model: init.ones_(model[0].weight),
        lambda model: model.append(nn.Linear(2, 2)),
    ],
)
def test_work_that_is_handed_to_another_thread_is_refused(work, is_pooled):
    def build():
        model = nn.Sequential(nn.Linear(2, 2))
        task = functools.partial(work, model)
        pool.submit(task).exception() if is_pooled else on_a_thread(task)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        with pytest.raises(InitializationError, match="by another thread"):
            recorded(build)


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_a_scripted_layer_gets_its_values():
    expected = init.initialize(recorded(lambda: nn.Sequential(nn.Linear(2, 3))), seed=1, device="cpu")
    model = recorded(lambda: nn.Sequential(torch.jit.script(nn.Linear(2, 3))))
    assert_same_bits(init.initialize(model, seed=1, device="cpu")(torch.ones(2)), expected(torch.ones(2)))


def test_tensors_outside_any_module_get_values_too():
    table = functools.cache(lambda: torch.arange(3.0))

    def build():
        layer, noise = nn.Linear(3, 3), nn.Parameter(torch.randn(3))
        layer.bias.data.add_(table())
        row = layer.weight.data[0]
        layer.helper, layer.unregistered = types.SimpleNamespace(get=lambda: (noise, row)), [nn.Linear(1, 2)]
        return layer

    first, second = recorded(build), recorded(build)
    for model in (second, first):
        init.initialize(model, seed=1, device="cpu")
    assert table().tolist() == [0, 1, 2]
    assert_same_model(first, second)
    assert_same_model(first.unregistered[0], second.unregistered[0])
    noise, row = first.helper.get()
    assert noise.std() > 0
    assert row.data_ptr() == first.weight.data_ptr()


def adapted(base):
    adapter = nn.Linear(3, 3, bias=False)
    adapter.register_buffer("norms", base.weight.detach().norm(dim=1))
    return nn.Sequential(base, adapter, copy.deepcopy(base))


def test_real_tensors_are_left_alone_and_may_be_read():
    base = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3))
    base.weight = base[0].weight
    before = copy.deepcopy(base)
    model = init.initialize(recorded(lambda: adapted(base)), seed=1, device="cpu")
    assert_same_model(model[0], before)
    assert_same_model(model[2], before)
    assert_same_bits(model[1].norms, before.weight.norm(dim=1))


def test_a_real_tensor_takes_the_constructors_own_changes_at_once():
    base = SelfInitialising()
    with init.deferred():
        base.bfloat16().projection.bias.data.copy_(torch.arange(8))
    assert base.projection.bias.tolist() == list(range(8))
    assert base.head.weight is base.embedding.weight
    with pytest.raises(InitializationError, match="drawing into real memory"), init.deferred():
        base.projection.reset_parameters()


def test_a_real_input_that_has_changed_is_named():
    base = nn.Linear(3, 3)
    model = recorded(lambda: adapted(base))
    base.weight.data[1, 1] += 1
    with pytest.raises(InitializationError, match=r"comes from a real tensor .* changed"):
        init.initialize(model, seed=1, device="cpu")


def test_initialize_is_refused_inside_the_block():
    with pytest.raises(InitializationError, match="after the block"), init.deferred():
        init.initialize(nn.Linear(2, 2), seed=1)
