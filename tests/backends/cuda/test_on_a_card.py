"""What only a real GPU can show. `make gpu` runs these."""

import contextlib
import shutil
import sys
import warnings

import numpy as np
import pytest
import torch

import impl
from impl.maps.rounding import MODES
from tests.support.digests import digest, pinned, stream_digests
from tests.support.laws import CASES
from tests.support.processes import run
from tests.support.words import count_patterns, every_word

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

HUGE = 2**32 + 2**20


def empty(*shape):
    return torch.empty(shape, dtype=torch.bfloat16, device="cuda")


def test_a_seed_keeps_its_bits():
    assert stream_digests("cuda") == pinned("stream")


@pytest.mark.parametrize("case", CASES, ids=str)
def test_all_words_give_the_cpus_counts(case):
    assert digest(count_patterns(case.law(), "cuda")) == pinned("word_counts")[str(case)]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_every_float32_rounds_as_torch_does(dtype):
    for words in every_word("cuda", 2**28):
        x = words.view(torch.float32)
        ours, theirs = impl.cast(x, dtype), x.to(dtype)
        assert torch.where(x.isnan(), ours.isnan(), ours.view(torch.int16) == theirs.view(torch.int16)).all()


def test_torchs_seed_gives_the_same_values_on_both_devices():
    drawn = []
    for device in ("cpu", "cuda", "cuda"):
        torch.manual_seed(5)
        if len(drawn) == 2:
            torch.cuda.manual_seed(6)
        drawn.append(digest(impl.normal(100, device=device)))
    assert drawn[0] == drawn[1] != drawn[2]


def test_a_cuda_generator_repeats_and_advances():
    generator = torch.Generator("cuda").manual_seed(1)
    first, second = (digest(impl.uniform(99, device="cuda", generator=generator)) for _ in range(2))
    assert first == digest(impl.uniform(99, device="cuda", generator=generator.manual_seed(1))) != second


@pytest.mark.parametrize("layout", ["contiguous", "unaligned", "transposed"])
def test_huge_fill_of_more_than_2_to_the_32_elements(layout):
    memory = empty(HUGE + 8).fill_(-1)
    start = 1 if layout == "unaligned" else 0
    out = memory[start : start + HUGE].view(2**10, -1)
    out = out.T if layout == "transposed" else out
    impl.uniform(out=out, seed=1)
    assert out.min() >= 0
    assert (memory[start + HUGE :] == -1).all()
    for row in (0, len(out) // 2, len(out) - 1):
        assert digest(out[row]) == digest(impl.uniform(out.shape[1], seed=1, offset=row * out.shape[1]))


def test_huge_unique_and_cast_of_more_than_2_to_the_32_elements():
    x = empty(HUGE).fill_(1)
    x[2**31 + 5], x[-2], x[-1] = 3, -0.0, 0.0
    values, first, inverse, counts = impl.unique(x, True, True, True)
    assert impl.to_bits(values).tolist() == impl.to_bits(impl.unique(x)).tolist() == [0x8000, 0x3F80, 0x4040]
    assert first.tolist() == [HUGE - 2, 0, 2**31 + 5]
    assert counts.tolist() == [2, HUGE - 3, 1]
    assert inverse[[0, 2**31 + 5, 2**32, -1]].tolist() == [1, 2, 1, 0]
    assert torch.equal(impl.cast(x, "float16", "stochastic"), x.half())


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("data", ["weights", "constant", "few", "sparse", "sorted", "patterns"])
def test_unique_with_many_programs_racing(data, dtype):
    weights = impl.normal(2**24 + 5, std=0.02, dtype=dtype, seed=1)
    x = {
        "weights": lambda: weights,
        "constant": lambda: np.ones_like(weights),
        "few": lambda: impl.cast(impl.randint(len(weights), high=40, seed=1), dtype),
        "sparse": lambda: weights * impl.bernoulli(len(weights), dtype=dtype, seed=1),
        "sorted": lambda: impl.cast(np.linspace(-3, 3, len(weights)), dtype),
        "patterns": lambda: impl.randint(len(weights), high=2**16, dtype="uint16", seed=1).view(dtype),
    }[data]()
    tensor = impl.to_torch(x).cuda()
    assert digest(impl.unique(tensor)) == digest(impl.unique(x))
    for order in (True, False):
        seen, expected = (impl.unique(each, True, True, True, sorted=order) for each in (tensor, x))
        assert list(map(digest, seen)) == list(map(digest, expected))


def test_work_is_ordered_on_the_current_stream():
    out, stream = empty(2**20), torch.cuda.Stream()
    impl.unique(impl.normal(out=out))
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(10**8)
        out.zero_()
        values = impl.unique(impl.normal(out=out, seed=1))
    stream.synchronize()
    assert digest(out) == digest(expected := impl.normal(2**20, seed=1))
    assert digest(values) == digest(impl.unique(expected))


@contextlib.contextmanager
def synchronisations():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        caught.clear()
        try:
            yield caught
        finally:
            torch.cuda.set_sync_debug_mode("default")


def test_a_fill_never_synchronises():
    out, source = empty(64, 64), torch.ones(64, 64, device="cuda")
    generator = torch.Generator("cuda")
    with synchronisations() as caught:
        impl.uniform(out=out.T, diag_num=3, diag_step=64)
        impl.normal(out=out, generator=generator)
        impl.truncated_normal(out=out, low=4.25, high=9)
        impl.bernoulli(out=out, generator=impl.Generator(1))
        impl.uniform(99, dtype="float64", device="cuda")
        impl.uniform_rows([1, 5], (9, 9), device="cuda")
        impl.randint(99, high=5, device="cuda")
        impl.init.kaiming_uniform_(out)
        for rounding in MODES:
            impl.cast(source, rounding=rounding, out=out)
    assert [f"{each.filename}:{each.lineno}" for each in caught] == []


@pytest.mark.parametrize("options", [{}, {"sorted": False}, {"index_dtype": "int32"}], ids=str)
@pytest.mark.parametrize("flags", [(), (True, True, True)], ids=str)
def test_unique_synchronises_once(flags, options):
    x = torch.tensor([1, -0.0, torch.nan, 0, 2] * 999, dtype=torch.bfloat16, device="cuda")
    with synchronisations() as caught:
        impl.unique(x, *flags, **options)
    assert len(caught) == 1, [f"{each.filename}:{each.lineno}" for each in caught]


def test_a_graph_replays_a_seed_and_refuses_to_replay_fresh_numbers():
    out, generator, graph = empty(1000), impl.Generator(1), torch.cuda.CUDAGraph()
    expected = digest(impl.normal(out=out, seed=1))
    with torch.cuda.graph(graph):
        impl.normal(out=out, seed=1)
        for keywords in ({}, {"generator": generator}):
            with pytest.raises(RuntimeError, match="replay the same random numbers"):
                impl.uniform(out=out, **keywords)
        with pytest.raises(RuntimeError, match="copies from the host"):
            impl.gamma(out=out, alpha=1, seed=1)
    out.zero_()
    graph.replay()
    assert digest(out) == expected
    assert generator.get_state()["calls"] == 0


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="needs compute-sanitizer")
@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck", "initcheck"])
def test_compute_sanitizer_is_clean(tool):
    arguments = (
        "--tool",
        tool,
        "--error-exitcode",
        1,
        sys.executable,
        "-m",
        "tests.backends.cuda.every_kernel",
    )
    # Without torch's allocator, each tensor has bounds of its own.
    output = run(*arguments, python="compute-sanitizer", PYTORCH_NO_CUDA_MEMORY_CACHING="1")
    assert "launched every kernel" in output
    assert " 0 errors" in output.replace("(", " ")
