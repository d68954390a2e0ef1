import itertools

import numpy as np
import pytest
import torch

import impl
from impl.arrays.view import describe
from impl.backends.cpu.unique.chunks import GRAIN
from impl.backends.cpu.unique.dispatch import LARGEST_BITSET, SMALLEST_HASH
from impl.backends.cpu.unique.histogram import Histogram
from impl.backends.cpu.unique.sorting import SORT_GRAIN
from impl.backends.unique.request import Request
from impl.core.dtypes import INTEGERS, NUMPY_DTYPES, SEARCHABLE
from tests.ops.unique.reference import assert_same, bits, check, drawn, expected

EVERY_FLAG = list(itertools.product([False, True], repeat=3))
ALL_OR_NONE = [(False, False, False), (True, True, True)]
THREADED = 2 * GRAIN + 77
HALVES = ["bfloat16", "float16"]


@pytest.mark.parametrize("dtype", SEARCHABLE)
@pytest.mark.parametrize(("size", "pool"), [(300, 40), (2 * SMALLEST_HASH, 50), (2 * SMALLEST_HASH, 30_000)])
def test_every_dtype_with_every_option(dtype, size, pool):
    for equal_nan, in_order in itertools.product([True, False], repeat=2):
        check(drawn(dtype, size, pool), EVERY_FLAG, tensor=not in_order, equal_nan=equal_nan, sorted=in_order)


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("copies", [1, 3])
def test_every_pattern(dtype, copies):
    patterns = np.random.default_rng(0).permutation(np.tile(np.arange(1 << 16, dtype=np.uint16), copies))
    x = impl.from_bits(patterns, dtype)
    check(x, EVERY_FLAG)
    check(x, ALL_OR_NONE, sorted=False, index_dtype="int32")
    check(x, ALL_OR_NONE, equal_nan=False, tensor=True)
    check(x, ALL_OR_NONE, equal_nan=False, sorted=False)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "bool", "int16", "uint16"])
def test_many_narrow_integers(dtype):
    check(drawn(dtype, LARGEST_BITSET + 1, 500), ALL_OR_NONE)


@pytest.mark.parametrize(
    ("dtype", "pool"),
    [
        ("bfloat16", 3),
        ("float16", 9000),
        ("float32", 99),
        ("float32", 10**6),
        ("uint64", 10**6),
        ("int64", 9000),
    ],
)
def test_on_several_threads(dtype, pool):
    check(drawn(dtype, THREADED, pool), [*ALL_OR_NONE, (False, False, True)])


def test_more_threads_than_cores(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(5), raising=False)
    monkeypatch.setattr("torch.get_num_threads", lambda: 5)
    check(drawn("bfloat16", 5 * GRAIN, 300), ALL_OR_NONE)
    check(drawn("int32", 3 * GRAIN, 300), ALL_OR_NONE)
    check(drawn("int32", 3 * SORT_GRAIN, 10**6), ALL_OR_NONE)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
@pytest.mark.parametrize("size", [5000, LARGEST_BITSET + 70_001])
@pytest.mark.parametrize("share_of_others", [0, 0.001, 0.3])
def test_one_common_value(dtype, size, share_of_others):
    """Counts pass 2^16, and blocks hold one pattern or nearly so."""
    x = drawn(dtype, size, 20)
    x[np.random.default_rng(1).random(size) >= share_of_others] = -0.0
    check(x, ALL_OR_NONE)
    check(np.repeat(x[: size // 100], 101), ALL_OR_NONE)


@pytest.mark.parametrize("pool", [0, 10**5])
def test_a_sample_that_misses_the_variety(pool):
    x = drawn("int64", 2 * SORT_GRAIN, pool)
    x[:: len(x) // 512 - 1] = x[:: len(x) // 256 - 1] = 7
    check(x, ALL_OR_NONE)


def test_patterns_that_share_a_hash():
    inverse_multiplier = pow(0x9E3779B97F4A7C15, -1, 2**64)
    for colliding in (20, 200):
        x = np.arange(SMALLEST_HASH * 2, dtype=np.uint64) % colliding * np.uint64(inverse_multiplier)
        check(x, ALL_OR_NONE)


@pytest.mark.parametrize("dtype", ["bfloat16", "int16", "uint8"])
def test_late_newcomers_beside_dense_ranges(dtype):
    rng, sign = np.random.default_rng(5), 1 << 8 * NUMPY_DTYPES[dtype].itemsize - 1
    low = 0 if dtype == "uint8" else 1000
    patterns = rng.integers(low, low + (100 if dtype == "uint8" else 200), LARGEST_BITSET + GRAIN // 2)
    edges = np.array([0, max(low - 1, 0), patterns.max() + 1])
    patterns |= rng.integers(2, size=len(patterns)) * sign
    patterns[-6000::1000] = [*edges, *edges | sign]
    check(patterns.astype(f"uint{sign.bit_length()}").view(dtype), [(True, False, False)])


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
@pytest.mark.parametrize("size", [1000, LARGEST_BITSET + 1])
@pytest.mark.parametrize("values", [2, 3, 5])
def test_a_few_values(dtype, size, values):
    x = np.random.default_rng(6).integers(values, size=size).astype(dtype)
    x[-70] = -1
    check(x, [(True, False, True)])


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8"])
@pytest.mark.parametrize("shape", [(6, 10, 4), (3, 521, 200)])
def test_strided_input_counts_in_row_major_order(dtype, shape):
    x = drawn(dtype, shape, 2000)
    for view in (x.T, x.transpose(0, 2, 1), x[::-1, 1::2, :-1], np.broadcast_to(x[0, :, :1], shape)):
        if dtype == "float16" or x.size < 1000:
            check(view, ALL_OR_NONE, equal_nan=view.shape != shape[::-1])
    check(x[1:].transpose(1, 2, 0)[..., ::2], ALL_OR_NONE, tensor=True)


def test_unaligned_read_only_and_byte_swapped_input():
    x = drawn("float32", 500, 50)
    check(np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1), ALL_OR_NONE)
    assert_same(impl.unique(x.byteswap().view(">f4"), True, True, True), expected(x), x)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "uint64", "bool"])
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,)])
@pytest.mark.parametrize("tensor", [False, True])
def test_empty_and_zero_dimensional(dtype, shape, tensor):
    check(drawn(dtype, shape, 0), EVERY_FLAG, tensor=tensor)
    check(drawn(dtype, shape, 0), ALL_OR_NONE, tensor=tensor, sorted=False, index_dtype="uint16")


@pytest.mark.parametrize("tensor", [False, True])
def test_a_lone_nan(tensor):
    check(np.array(np.nan, np.float16), EVERY_FLAG, tensor=tensor, equal_nan=False)


@pytest.mark.parametrize("index_dtype", INTEGERS)
def test_every_index_dtype(index_dtype):
    for dtype in ("bfloat16", "float32"):
        check(drawn(dtype, 127, 30), index_dtype=index_dtype)
        check(drawn(dtype, 127, 30), index_dtype=index_dtype, tensor=True, equal_nan=False, sorted=False)


def test_a_narrow_inverse_serves_any_length():
    only_inverse = [(False, True, False)]
    check(drawn("bfloat16", 2 * LARGEST_BITSET, 10**5), only_inverse, index_dtype="uint16", tensor=True)
    check(drawn("int8", 2 * LARGEST_BITSET, 10**4), only_inverse, index_dtype="uint8")


def test_positions_past_32_bits_survive_the_histogram():
    x = drawn("bfloat16", 1000, 50)
    counter = Histogram(Request("bfloat16", first=True))
    counter.add(describe(x), 5 << 32)
    np.testing.assert_array_equal(counter.finish().first, expected(x)[1] + (5 << 32))


@pytest.mark.parametrize("dtype", [*HALVES, "float32", "float64"])
@pytest.mark.parametrize("size", [500, LARGEST_BITSET + 1])
def test_flush_to_zero_merges_no_subnormals(dtype, size):
    x = drawn(dtype, size, size)
    wanted = expected(x)
    assert torch.set_flush_denormal(True)
    try:
        values, everything = impl.unique(x), impl.unique(x, True, True, True)
    finally:
        torch.set_flush_denormal(False)
    assert_same(values, wanted[:1], x)
    assert_same(everything, wanted, x)


@pytest.mark.parametrize(
    ("given", "right"),
    [([1, 2, 1], [1, 2]), ([np.nan, np.nan], [np.nan]), ([0.0, -0.0], [0.0]), ([-0.0, 0.0], [-0.0])],
)
@pytest.mark.parametrize("dtype", HALVES)
def test_small_cases_that_frameworks_get_wrong(given, right, dtype):
    x = np.array(given, NUMPY_DTYPES[dtype])
    assert_same(impl.unique(x), [np.array(right, x.dtype)], x)


def test_the_smallest_patterns_are_three_values():
    assert bits(impl.unique(impl.from_bits([2, 0, 1]))).tolist() == [0, 1, 2]


def test_integers_too_close_for_float64_stay_apart():
    x = np.array([2**64 - 1, 2**63, 2**64 - 2, 2**63 + 1, 0], np.uint64)
    assert impl.unique(x).tolist() == sorted(x.tolist())


@pytest.mark.parametrize("in_order", [True, False])
@pytest.mark.parametrize(("size", "index_dtype"), [(200, "uint8"), (60_000, "uint16"), (150_000, "uint32")])
def test_nans_are_parted_across_pieces_in_any_index_dtype(in_order, size, index_dtype):
    x = drawn("bfloat16", size, size // 2)
    x[size // 2 :: 3] = np.nan
    options = {"equal_nan": False, "sorted": in_order, "index_dtype": index_dtype}
    check(x.reshape(4, -1).T, EVERY_FLAG, **options)
    check(x, ALL_OR_NONE, tensor=True, **options)
    with impl.backends.forced("host_copy"):
        check(x, ALL_OR_NONE, tensor=True, **options)
