"""What all these samplers promise alike."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.distributed.tensor import Shard, empty, init_device_mesh
from torch.testing._internal.distributed.fake_pg import FakeStore

import impl
from tests.ops.random.calls import CALLS, COPYING, digests
from tests.support.processes import ROOT

DIGESTS = {
    "uniform_rows": "bf5d3b9b6e757557",
    "randint": "632c16ebb5280fbf",
    "randint wide": "19da9c5c93d774c8",
    "gamma small": "10da231daf8ee148",
    "gamma one": "5ab1a18fbc69a02e",
    "gamma wide": "49f1e0566c828140",
    "permutation": "ec4a9fced2db14cc",
    "shuffle": "51eebdc5adf31a43",
    "random_crop": "8bf1991c0ac99176",
    "multinomial": "2158c75c3232c688",
    "multinomial unique": "66429dc0493088ba",
}

each_sampler = pytest.mark.parametrize("name", CALLS)


def on(name, device, n, **keywords):
    if name not in COPYING:
        keywords["device"] = device
    return CALLS[name](n, lambda x: torch.from_numpy(x).to(device), **keywords)


def test_a_seed_keeps_its_bits():
    assert digests() == DIGESTS


def test_the_bits_hold_on_one_thread_with_flush_to_zero():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        assert digests() == DIGESTS
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


def test_the_bits_hold_on_a_generic_processor():
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    command = [sys.executable, "-m", "tests.ops.random.calls"]
    printed = subprocess.check_output(command, env=environment, cwd=ROOT)
    assert json.loads(printed) == DIGESTS


@each_sampler
def test_tensors_host_copies_and_strided_targets_hold_the_same_bits(name):
    expected = CALLS[name](30_001, np.asarray, seed=1)
    results = [on(name, "cpu", 30_001, seed=1)]
    with impl.backends.forced("host_copy"):
        results.append(on(name, "cpu", 30_001, seed=1))
    assert all(map(torch.is_tensor, results))
    room = np.zeros((2 * len(expected), *expected.shape[1:]), expected.dtype)
    for out in (np.asfortranarray(np.zeros_like(expected)), room[::-2], impl.to_torch(room.copy())[::2]):
        convert = torch.from_numpy if torch.is_tensor(out) else np.asarray
        assert CALLS[name](30_001, convert, out=out, seed=1) is out
        results.append(out)
    for result in results:
        assert impl.to_numpy(result).tobytes() == expected.tobytes()
    assert not room[::2].any()


@pytest.mark.parametrize("name", [name for name in CALLS if name not in ("permutation", "shuffle")])
def test_an_element_does_not_depend_on_the_size(name):
    assert np.array_equal(CALLS[name](77, np.asarray, seed=1), CALLS[name](5000, np.asarray, seed=1)[:77])


@each_sampler
def test_each_valid_call_takes_one_call_of_its_generator(name):
    generator = impl.Generator(5)
    first = CALLS[name](50, np.asarray, generator=generator)
    assert np.array_equal(first, CALLS[name](50, np.asarray, seed=5))
    assert CALLS[name](0, np.asarray, generator=generator).shape == (0, *first.shape[1:])
    hollow = on(name, "meta", 50, generator=generator)
    assert (hollow.is_meta, hollow.shape) == (True, first.shape)
    assert not np.array_equal(first, CALLS[name](50, np.asarray, generator=generator))
    assert generator.get_state()["calls"] == 4


@each_sampler
def test_tensors_follow_torchs_seed(name):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(3)
        first, second = on(name, "cpu", 50), on(name, "cpu", 50)
        torch.manual_seed(3)
        assert torch.equal(on(name, "cpu", 50), first)
        assert not torch.equal(second, first)


def test_an_inputs_storage_can_still_be_freed():
    x = torch.ones(4, 6, dtype=torch.int64)
    impl.shuffle(x)
    impl.random_crop(x, 2)
    impl.multinomial(x.T, 2)
    impl.uniform_rows(x[0], (2, 2))
    x.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="storage holds 0 bytes"):
        impl.multinomial(x, 2)


@pytest.fixture
def second_of_two_ranks():
    torch.distributed.init_process_group("fake", rank=1, world_size=2, store=FakeStore())
    yield init_device_mesh("cpu", (2,))
    torch.distributed.destroy_process_group()


@each_sampler
def test_a_dtensor_gets_its_shard_or_is_refused(name, second_of_two_ranks):
    whole = on(name, "cpu", 9, seed=1)
    for axis in range(whole.ndim):
        out = empty(whole.shape, dtype=whole.dtype, device_mesh=second_of_two_ranks, placements=[Shard(axis)])
        if name.startswith(("randint", "gamma")):
            assert torch.equal(on(name, "cpu", 9, out=out, seed=1).to_local(), whole.chunk(2, axis)[1])
        else:
            with pytest.raises(TypeError, match="out must not be a DTensor"):
                on(name, "cpu", 9, out=out, seed=1)


@pytest.mark.parametrize(
    ("sampler", "arguments", "error", "message"),
    [
        (impl.randint, {"low": 3, "high": 3}, ValueError, "low=3 must be below high=3"),
        (impl.randint, {"high": 2.0}, TypeError, "high.*2.0"),
        (impl.randint, {"high": 2**63 + 1}, ValueError, "high=.*int64"),
        (impl.randint, {"high": 2, "dtype": "bfloat16"}, TypeError, "dtype.*bfloat16"),
        (impl.permutation, {"n": -1}, ValueError, "n.*-1"),
        (impl.permutation, {"n": 3}, ValueError, "conflicts with out"),
        (impl.shuffle, {"x": [1, 2], "axis": 1}, ValueError, "axis.*1"),
        (impl.shuffle, {"x": 7}, ValueError, "x must have at least one axis"),
        (impl.shuffle, {"x": [1.0, 2.0]}, ValueError, "out must match x.*float64"),
        (impl.random_crop, {"x": [1], "size": 2}, ValueError, "size=2 does not fit"),
        (impl.random_crop, {"x": [1, 2], "size": (1, 2)}, ValueError, "does not fit"),
        (impl.random_crop, {"x": [1, 2], "size": -1}, ValueError, "size.*-1"),
        (impl.multinomial, {"weights": [0, 0], "num_samples": 2}, ValueError, "only zeros"),
        (impl.multinomial, {"weights": [], "num_samples": 2}, ValueError, "at least one class"),
        (impl.multinomial, {"weights": [[[1]]], "num_samples": 2}, ValueError, r"\(1, 1, 1\)"),
        (impl.multinomial, {"weights": [1, -2], "num_samples": 2}, ValueError, r"-2.0 at \[1\]"),
        (impl.multinomial, {"weights": [1j], "num_samples": 2}, TypeError, "weights.*complex"),
        (impl.multinomial, {"weights": ["a"], "num_samples": 2}, TypeError, "weights.*U1"),
        (impl.multinomial, {"weights": torch.ones(2, device="meta"), "num_samples": 2}, ValueError, "meta"),
        (impl.multinomial, {"weights": [1], "num_samples": -2}, ValueError, "num_samples.*-2"),
        (impl.multinomial, {"weights": [1], "num_samples": 2, "replacement": "no"}, TypeError, "'no'"),
        (impl.multinomial, {"weights": [1], "num_samples": 2, "replacement": False}, ValueError, "1 classes"),
        (impl.multinomial, {"weights": [1, 0], "num_samples": 2, "replacement": False}, ValueError, "1 pos"),
        (impl.gamma, {"alpha": 0}, ValueError, "alpha.*0"),
        (impl.gamma, {"alpha": np.nan}, ValueError, "alpha.*nan"),
        (impl.gamma, {"alpha": 1, "beta": np.inf}, ValueError, "beta.*inf"),
        (impl.gamma, {"alpha": [1, 2]}, TypeError, "alpha"),
    ],
)
def test_a_bad_call_writes_nothing_and_advances_nothing(sampler, arguments, error, message):
    generator, out = impl.Generator(0), np.full(2, 77, np.float32 if sampler is impl.gamma else np.int64)
    with pytest.raises(error, match=message):
        sampler(**arguments, out=out, generator=generator)
    assert generator.get_state()["calls"] == 0
    assert out.tolist() == [77, 77]
