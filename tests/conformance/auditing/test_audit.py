import numpy as np
import pytest
import torch

from conformance import audit
from conformance.auditing.samples import in_memory
from tests.conformance.backends.arithmetic import to, wide
from tests.conformance.backends.reference import Reference

N = 2**17


def uniform(shape=(N,), dtype="bfloat16", low=0, high=1, seed=1):
    return Reference().uniform(shape, low=low, high=high, dtype=dtype, seed=seed)


def normal(n=N, dtype="bfloat16", mean=0, std=1, seed=1):
    return Reference().normal((n,), mean=mean, std=std, dtype=dtype, seed=seed)


def failed(result):
    return {finding.name for finding in result.faults()}


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
def test_correct_samples_are_ok(dtype):
    window = {"mean": 1, "std": 0.5, "low": 4, "high": 5}
    truncated = Reference().truncated_normal((N,), **window, dtype=dtype, seed=1)
    for result in (
        audit(uniform(dtype=dtype, low=-0.3, high=0.7), "uniform", low=-0.3, high=0.7),
        audit(normal(dtype=dtype, mean=300, std=2), "normal", mean=300, std=2),
        audit(truncated, "truncated_normal", **window),
    ):
        assert result.ok, result
        assert result.law == "nearest with clamp"


@pytest.mark.parametrize("n", [1, 2, 3, 17, 100, 5000])
def test_small_samples_are_ok_with_a_remark(n):
    for result in audit(uniform((n,)), "uniform"), audit(normal(n), "normal"):
        assert result.ok, result
        assert "only large faults can show" in str(result)


def test_small_samples_still_show_large_faults():
    assert "shape" in failed(audit(normal(200, std=10), "normal"))
    assert "order" in failed(audit(np.sort(normal(50)), "normal"))
    assert "stretches" in failed(audit(np.r_[normal(200), to(np.zeros(60), "bfloat16")], "normal"))
    assert failed(audit(to([0.5, 1.0], "bfloat16"), "uniform")) >= {"range", "bounds"}


@pytest.mark.parametrize("mean", [1e3, 1e5, 1e7])
def test_float32_arithmetic_on_a_shifted_normal_is_ok(mean):
    x = np.float32(mean + 0.3) + np.float32(0.7) * normal(dtype="float32")
    assert audit(x, "normal", mean=mean + 0.3, std=0.7).ok


def test_the_result_reads_as_words():
    result = audit(to(np.random.default_rng(0).random(N), "bfloat16"), "uniform")
    assert not result.ok
    assert not result
    assert result.law == "nearest unclamped"
    assert [finding.name for finding in result.faults("must")] == ["range"]
    assert str(result) == repr(result)
    assert str(result).startswith("131,072 bfloat16 values, against uniform on [0, 1): 3 of 13 findings fail")
    assert "The law that fits is nearest unclamped." in str(result)


def test_a_closed_range_allows_high():
    assert audit(to(np.random.default_rng(0).random(N), "bfloat16"), "uniform", closed=True).ok


def with_value(x, at, value):
    x[at] = value
    return x


@pytest.mark.parametrize(
    ("finding", "spoil"),
    [
        ("finite", lambda x: with_value(x, 5, np.nan)),
        ("tails", lambda x: with_value(x, 5, 30)),
        ("tails", lambda x: x[np.abs(wide(x)) < 3]),
        ("stretches", lambda x: with_value(x, slice(-12, None), 0)),
        ("repeats", lambda x: with_value(x, slice(90_000, 90_064), x[1000:1064])),
        ("order", lambda x: with_value(x, slice(500, 540), np.sort(x[500:540])[::-1])),
        ("order", lambda x: np.sort(x.reshape(-1, 2)).ravel()),
        ("pairs", lambda x: np.r_[x, -x]),
        ("pairs", lambda x: x.repeat(2)),
        (
            "pairs",
            lambda x: np.c_[x.reshape(-1, 64), np.abs(x.reshape(-1, 64)) * np.sign(x[::-1].reshape(-1, 64))],
        ),
        ("bias", lambda x: to(wide(x) * 1.03, "bfloat16")),
    ],
)
def test_each_kind_of_fault_is_found(finding, spoil):
    assert finding in failed(audit(spoil(normal()), "normal"))


def test_a_wrong_law_alone_is_no_dependence():
    coarse = to(np.random.default_rng(0).integers(0, 3, N) / 4, "bfloat16")
    assert not failed(audit(coarse, "uniform")) & {"stretches", "repeats", "order", "pairs", "scatter"}


def test_counts_that_are_too_even_are_found():
    x = np.random.default_rng(0).permutation(np.arange(N, dtype=np.float32) / N)
    assert failed(audit(x, "uniform")) == {"scatter"}


def test_faults_are_found_between_parts_that_are_millions_apart():
    x = normal(2**21 + 5000)
    x = np.r_[x, -x]
    x[-5000:] = x[:5000]
    assert failed(audit(x, "normal")) >= {"repeats", "pairs"}


@pytest.mark.parametrize("shape", [(2**15,), (4, 2**13), (2**7, 2**8), (2, 2, 2**13)])
def test_arrays_and_tensors_of_any_strides_are_read_in_row_major_order(shape):
    x = uniform((2**15,)).reshape(shape)
    tensor = torch.from_numpy(np.asfortranarray(x).view(np.int16)).view(torch.bfloat16)
    for same in x, np.asfortranarray(x), tensor, torch.nn.Parameter(tensor):
        for size in 100, 5000, 2**15:
            assert b"".join(chunk.tobytes() for chunk in in_memory(same).chunks(size)) == x.tobytes()


def test_dtype_names_the_format_of_widened_samples_and_of_bits():
    x = uniform(dtype="float16")
    expected = str(audit(x, "uniform"))
    for same in x.astype(np.float32), x.view(np.uint16), x.astype(">f2"), wide(x).tolist():
        assert str(audit(same, "uniform", dtype="float16")) == expected
    assert str(audit(x.view(np.int16), "uniform", dtype=torch.float16)) == expected
    assert "look like widened float16 values" in str(audit(x.astype(np.float32), "uniform"))


@pytest.mark.parametrize(
    ("x", "name", "keywords", "error", "words"),
    [
        ([1], "bernoulli", {"p": 1.5}, ValueError, "p must be from 0 to 1"),
        ([1], "bernoulli", {"std": 1}, TypeError, "bernoulli takes p, got std"),
        ([0.5], "uniform", {"input": [0.5]}, TypeError, "belong to cast"),
        ([0.5], "cast", {}, TypeError, "cast takes the input"),
        ([0.5], "cast", {"input": [0.5], "rounding": "up"}, ValueError, "rounding must be one of"),
        ([0.5], "cast", {"input": np.ones(1, np.float16)}, ValueError, "swapped"),
        (np.ones((2, 3), np.float16), "cast", {"input": np.ones((3, 2))}, ValueError, "of shape"),
        (np.ones(1, np.float16), "cast", {"input": [2**60]}, ValueError, "smaller than 2"),
        ([0.5], "cast", {"input": [0.5]}, TypeError, "both float64"),
        ([0.5], "gaussian", {}, ValueError, "got 'gaussian'"),
        ([0.5], "uniform", {"std": 2}, TypeError, "uniform takes low, high, got std=2"),
        ([0.5], "uniform", {"low": "0"}, TypeError, "low must be a number"),
        ([0.5], "uniform", {"low": 1, "high": 0}, ValueError, "low=1.0, high=0.0"),
        ([0.5], "normal", {"std": 0}, ValueError, "std must be positive"),
        ([0.5], "normal", {"mean": np.nan}, ValueError, "mean must be finite"),
        ([0.5], "truncated_normal", {"low": 3}, ValueError, "low must be less than high"),
        ([0.5], "uniform", {"dtype": "int8"}, ValueError, "got 'int8'"),
        ([0.1], "uniform", {"dtype": "bfloat16"}, ValueError, "are not bfloat16 values"),
        (np.ones(3, np.float16), "uniform", {"dtype": "bfloat16"}, ValueError, "must be float16"),
        (np.ones(3, np.float16), "uniform", {"low": 1.0001, "high": 1.0002}, ValueError, "enclose a float16"),
        (np.ones(3, np.float16), "uniform", {"high": 1e6}, ValueError, "within float16's"),
        ([0.5], "uniform", {"low": np.zeros(2)}, TypeError, "low must be a number"),
        (torch.zeros(3).to(torch.float8_e4m3fn), "uniform", {}, TypeError, "got torch.float8_e4m3fn"),
        ([], "uniform", {}, ValueError, "empty"),
        ([1, 2], "uniform", {}, TypeError, "got int64"),
        (["a"], "uniform", {}, TypeError, "must be one of"),
        (np.ones(3, np.uint16), "uniform", {}, TypeError, "give the dtype"),
        (torch.empty(3, device="meta"), "uniform", {}, ValueError, "meta"),
        (torch.eye(2).to_sparse(), "uniform", {}, ValueError, "must be dense"),
    ],
)
def test_bad_arguments_are_named(x, name, keywords, error, words):
    with pytest.raises(error, match=words):
        audit(x, name, **keywords)
