"""What all the initializers have in common."""

import inspect
import mmap

import numpy as np
import pytest
import torch

import impl
from impl import init
from tests.init.support import FIXED, RANDOM, assert_same_bits, blank, call, shape_for
from tests.support.processes import run_code

TORCHS = [name for name in torch.nn.init.__all__ if name.endswith("_")]
each = pytest.mark.parametrize("name", [*RANDOM, *FIXED])


def test_these_tests_list_every_initializer():
    assert {name for name in init.__all__ if name.endswith("_")} == {*RANDOM, *FIXED} >= set(TORCHS)


def test_import_loads_neither_torch_nor_numba():
    code = "import impl, sys; impl.init.override; print(sorted({'torch', 'numba'} & set(sys.modules)))"
    assert run_code(code).strip() == "[]"


@pytest.mark.parametrize("name", [*TORCHS, "calculate_gain"])
def test_signature_is_torchs(name):
    def positional(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]

    with impl.init.override():  # It takes over some of torch's functions, which must not show.
        assert positional(getattr(init, name)) == positional(getattr(torch.nn.init, name))


@each
@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
def test_every_kind_of_target_gets_the_same_bits(name, dtype):
    shape, torch_dtype = shape_for(name), getattr(torch, dtype)
    expected = call(name, np.full(shape, np.nan, dtype), seed=3)
    assert np.isfinite(expected.astype(np.float64)).all()
    for target in (blank(*shape, dtype=torch_dtype), torch.nn.Parameter(blank(*shape, dtype=torch_dtype))):
        assert call(name, target, seed=3) is target
        assert_same_bits(target, expected)
    with impl.backends.forced("host_copy"):
        assert_same_bits(call(name, torch.nn.Parameter(blank(*shape, dtype=torch_dtype)), seed=3), expected)


@each
def test_strides_change_nothing_and_neighbours_are_spared(name):
    shape = shape_for(name)
    expected = call(name, blank(*shape), seed=3)
    assert_same_bits(call(name, impl.to_numpy(blank(*shape[::-1])).T, seed=3), expected)
    wide = blank(*shape, 2)
    assert_same_bits(call(name, wide[..., 1], seed=3), expected)
    assert wide[..., 0].isnan().all()


def test_a_large_target_in_fresh_pages():
    memory = np.frombuffer(mmap.mmap(-1, 1 << 22), "bfloat16")
    init.uniform_(memory[3:-5], seed=1)
    assert_same_bits(memory[3:-5], impl.uniform(len(memory) - 8, seed=1))
    assert not memory[:3].any()
    assert not memory[-5:].any()


@each
def test_autograd_learns_of_the_write(name):
    weight = torch.nn.Parameter(torch.ones(shape_for(name), dtype=torch.bfloat16))
    loss = weight.square().sum()
    call(name, weight, seed=1)
    assert weight.requires_grad
    assert weight.is_leaf
    assert weight.untyped_storage().resizable()  # FSDP frees it so.
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@each
def test_a_valid_call_takes_one_stream_whatever_the_target(name):
    shape, generator = shape_for(name), impl.Generator(9)
    first, second = (call(name, blank(*shape), generator=generator) for _ in range(2))
    call(name, torch.empty(shape, device="meta"), generator=generator)
    assert_same_bits(first, call(name, blank(*shape), seed=9))
    assert torch.equal(first, second) == (name in FIXED)
    assert generator.get_state()["calls"] == (3 if name in RANDOM else 0)


@pytest.mark.parametrize("name", [name for name in RANDOM | FIXED if name != "assign_"])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.filterwarnings("ignore:Initializing zero-element")
def test_empty_targets_are_valid(name, axis):
    shape, generator = list(shape_for(name)), impl.Generator(9)
    shape[axis] = 0
    assert call(name, blank(*shape), generator=generator).shape == tuple(shape)
    assert generator.get_state()["calls"] == (name in RANDOM)


@pytest.mark.parametrize("name", RANDOM)
def test_default_seeding_follows_torch(name):
    def drawn(seed):
        torch.manual_seed(seed)
        return call(name, blank(*shape_for(name)))

    assert torch.equal(drawn(1), drawn(1))
    assert not torch.equal(drawn(1), drawn(2))


@each
def test_unwritable_targets_are_refused(name):
    frozen = np.zeros(shape_for(name), "bfloat16")
    frozen.flags.writeable = False
    for target in (frozen, blank(1).expand(shape_for(name)), [[1.0]], np.zeros(shape_for(name), complex)):
        with pytest.raises((TypeError, ValueError), match="tensor"):
            call(name, target, seed=1)


@pytest.mark.parametrize(
    ("name", "shape", "keywords", "message"),
    [
        ("uniform_", (3,), {"a": 2, "b": 1}, "a=2 and b=1"),
        ("uniform_", (3,), {"a": 1.001, "b": 1.002}, "no bfloat16 value.*a=1.001"),
        ("uniform_", (3,), {"b": float("nan")}, "b must.*nan"),
        ("uniform_", (3,), {"a": "0"}, "a must.*'0'"),
        ("uniform_", (3,), {"seed": 1}, "seed or generator"),
        ("normal_", (3,), {"std": -1}, "std.*-1"),
        ("trunc_normal_", (3,), {"a": 3}, "a=3"),
        ("xavier_uniform_", (3,), {}, r"2 dimensions.*\(3,\)"),
        ("xavier_uniform_", (3, 3), {"gain": -1}, "gain.*-1"),
        ("xavier_uniform_", (3, 3), {"gain": 1e39}, "gain=1e"),
        ("xavier_normal_", (3, 3), {"layout": "tf"}, "layout.*'tf'"),
        ("xavier_normal_", (3,), {"fan_in": 3}, "2 dimensions"),
        ("kaiming_uniform_", (3, 3), {"mode": "fan_avg"}, "mode.*'fan_avg'"),
        ("kaiming_uniform_", (3, 3), {"nonlinearity": "gelu"}, "nonlinearity.*'gelu'"),
        ("kaiming_normal_", (3, 3), {"a": float("nan")}, "a, the negative slope.*nan"),
        ("lecun_normal_", (3, 3), {"fan_in": 0}, "fan_in.*0"),
        ("variance_scaling_", (3, 3), {"scale": -2}, "scale.*-2"),
        ("variance_scaling_", (3, 3), {"mode": None}, "mode.*None"),
        ("variance_scaling_", (3, 3), {"distribution": "gamma"}, "distribution.*'gamma'"),
        ("orthogonal_", (3,), {}, "at least 2 dimensions"),
        ("orthogonal_", (3, 3), {"gain": float("inf")}, "gain=inf"),
        ("sparse_", (3, 3), {"sparsity": 1.5}, "sparsity.*1.5"),
        ("sparse_", (3, 3), {"sparsity": 0.5, "std": -1}, "std.*-1"),
        ("sparse_", (3, 3, 3), {"sparsity": 0.5}, "2 dimensions"),
        ("constant_", (3,), {"val": 1e39}, "val=1e"),
        ("constant_", (3,), {"val": [1, 2]}, "val must"),
        ("eye_", (3,), {}, "2 dimensions"),
        ("dirac_", (3, 3), {}, "3, 4 or 5"),
        ("dirac_", (3, 3, 3), {"groups": 2}, "groups=2"),
        ("dirac_", (3, 3, 3), {"groups": 0}, "groups.*0"),
        ("bilinear_", (4, 4), {}, "4 dimensions"),
        ("assign_", (2, 3), {"value": [1, 2, 3]}, r"value.*\(2, 3\); got \(3,\)"),
        ("assign_", (2, 2), {"value": [[1, 2], [3]]}, "value must be a rectangular"),
        ("assign_", (1,), {"value": ["1"]}, "dtype of value"),
        ("assign_", (1,), {"value": torch.empty(1, device="meta")}, "value.*meta"),
    ],
)
def test_a_bad_call_writes_nothing_and_advances_nothing(name, shape, keywords, message):
    target, generator = blank(*shape), impl.Generator(1)
    with pytest.raises((TypeError, ValueError), match=message):
        getattr(init, name)(target, **keywords, **({"generator": generator} if name in RANDOM else {}))
    assert target.isnan().all()
    assert generator.get_state()["calls"] == 0
