import copy
import hashlib
import io
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch

import impl
from conformance.oracle.philox import words

FIXTURES = Path(__file__).parents[1] / "fixtures"


def draw(**keywords):
    return impl.to_numpy(impl.uniform(32, dtype="float32", **keywords)).tobytes()


def test_each_valid_call_takes_the_next_number():
    generator = impl.Generator(7)
    assert draw(generator=generator) == draw(seed=7)
    impl.uniform(0, generator=generator)
    impl.normal(5, device="meta", generator=generator)
    expected = words("bernoulli", 64, seed=7, call=3) < 2**31
    np.testing.assert_array_equal(impl.bernoulli(64, generator=generator), expected)


def test_a_child_depends_on_the_seed_and_the_typed_name_alone():
    parent = impl.Generator(7)
    before = parent.child("a").get_state()
    draw(generator=parent)
    assert parent.child("a").get_state() == before
    key = hashlib.blake2b((7).to_bytes(8, "little") + b"sa", digest_size=8).digest()
    assert before["key"] == int.from_bytes(key, "little")
    children = [parent.child(name) for name in (1, "1", -1, 2**70, "", np.int64(2))]
    assert len({child.get_state()["key"] for child in [*children, parent.child("a").child("b")]}) == 7
    with pytest.raises(TypeError, match=r"name.*1\.5"):
        parent.child(1.5)


def through_checkpoint(generator):
    file = io.BytesIO()
    torch.save({"generator": generator}, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)["generator"]


def through_json(generator):
    other = impl.Generator(0)
    other.set_state(json.loads(json.dumps(generator.get_state())))
    return other


@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g)), through_checkpoint, through_json]
)
def test_a_stored_generator_resumes_its_stream(clone):
    generator = impl.Generator(2**64 - 1)
    draw(generator=generator)
    other = clone(generator)
    assert draw(generator=other) == draw(generator=generator)


def test_version_1_states_and_pickles_still_open():
    stored = json.loads((FIXTURES / "generator_v1.json").read_text())
    generator = impl.Generator(0)
    generator.set_state(stored["state"])
    for each in (generator, pickle.loads(stored["pickle"].encode())):
        assert impl.to_bits(impl.uniform(4, generator=each)).tolist() == stored["next_bits"]


@pytest.mark.parametrize(
    "state",
    [
        None,
        {},
        {"version": 2, "key": 1, "calls": 0},
        {"version": 1, "key": 2},
        {"version": 1, "key": 2, "calls": -1},
    ],
)
def test_a_bad_state_leaves_the_generator_as_it_was(state):
    generator = impl.Generator(3)
    with pytest.raises((TypeError, ValueError), match="state"):
        generator.set_state(state)
    assert draw(generator=generator) == draw(seed=3)


def test_manual_seed_seeds_arrays_and_tensors():
    runs = []
    for seed in (5, 5, 5 + 2**32):
        impl.manual_seed(seed)
        runs.append([draw(), draw(), draw(device="cpu"), draw(device="cpu")])
    assert runs[0] == runs[1]
    assert len({*runs[0], *runs[2]}) == 8


def test_a_torch_generator_is_used_as_the_default_one_is():
    torch.manual_seed(2**40 + 1)
    generator = torch.Generator().manual_seed(2**40 + 1)
    assert [draw(generator=generator), draw(generator=generator)] == [draw(device="cpu"), draw(device="cpu")]
    with pytest.raises(TypeError, match="generator must be"):
        draw(generator=np.random.default_rng())
