import numpy as np
import pytest
import torch

import impl

ROWS = [7, 0, 99, 7, 31]


def same_bits(left, right):
    left, right = (impl.to_bits(impl.to_numpy(x)) for x in (left, right))
    return left.shape == right.shape and np.array_equal(left, right)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(100,), (100, 1), (100, 7), (100, 3, 5), (100, 4099), (100, 0)])
def test_values_are_rows_of_the_dense_draw(dtype, shape):
    keywords = {"low": -2, "high": 3, "dtype": dtype, "seed": 5, "offset": 3}
    selected = impl.uniform_rows(ROWS, shape, **keywords)
    assert (selected.rows.tolist(), selected.height, selected.shape) == (ROWS, 100, shape)
    assert same_bits(selected.value, impl.uniform(shape, **keywords)[ROWS])


@pytest.mark.parametrize("width", [1, 3, 16, 101, 255, 511, 1030])
@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy])
def test_many_short_rows(width, convert):
    rows = impl.randint(600_000 // width, high=1500, seed=1)
    selected = impl.uniform_rows(convert(rows), (1500, width), seed=5, offset=2**34 - 7)
    assert same_bits(selected.value, impl.uniform((1500, width), seed=5, offset=2**34 - 7)[rows])
    assert not np.shares_memory(selected.rows, rows)


@pytest.mark.parametrize("row", [-1, 100, -(2**63)])
@pytest.mark.parametrize("convert", [np.array, torch.tensor])
def test_an_array_of_rows_is_held_to_the_height(row, convert):
    with pytest.raises(ValueError, match=f"height, 100; got {row}"):
        impl.uniform_rows(convert([3, row, 99]), (100, 2))


@pytest.mark.parametrize("dtype", ["bfloat16", "float64"])
def test_a_row_of_a_table_too_large_to_make(dtype):
    row = 2**56 + 12345
    selected = impl.uniform_rows([row], (2**56 + 20000, 100), dtype=dtype, seed=1)
    assert same_bits(selected.value[0], impl.uniform(100, dtype=dtype, seed=1, offset=100 * row))


@pytest.mark.parametrize("rows", [torch.tensor(ROWS), np.array(ROWS, np.uint8), list(torch.tensor(ROWS))])
def test_tensors_strided_targets_and_host_copy_agree(rows):
    expected = impl.uniform((100, 9), seed=2)[ROWS]
    out = torch.empty(9, 5, dtype=torch.bfloat16).T
    assert impl.uniform_rows(rows, (100, 9), out=out, seed=2).value is out
    with impl.backends.forced("host_copy"):
        copied = impl.uniform_rows(rows, (100, 9), device="cpu", seed=2)
    assert same_bits(out, expected)
    assert same_bits(copied.value, expected)
    assert copied.rows.dtype == torch.int64


@pytest.mark.parametrize("device", [None, "cpu"])
@pytest.mark.parametrize("rows", [ROWS, []])
def test_dense_and_sparse_forms_hold_each_row_once(device, rows):
    selected = impl.uniform_rows(rows, (100, 4), device=device, seed=3)
    expected = impl.uniform((100, 4), seed=3)
    expected[np.setdiff1d(np.arange(100), rows)] = 0
    assert same_bits(selected.to_dense(), expected)
    assert same_bits(selected.to_sparse().to_dense(), expected)
    assert selected.to_sparse().indices().tolist() == [sorted(set(rows))]


def test_the_result_does_not_share_the_callers_rows():
    rows = np.array(ROWS)
    selected = impl.uniform_rows(rows, (100, 2), seed=0)
    rows[0] = 1
    assert selected.rows.tolist() == ROWS


@pytest.mark.parametrize(
    ("rows", "shape", "error", "message"),
    [
        ([100], (100, 2), ValueError, "rows.*100"),
        ([-1], (100, 2), ValueError, "rows.*-1"),
        ([2**70], (100, 2), ValueError, f"rows.*{2**70}"),
        ([1.0], (100, 2), TypeError, "rows.*1.0"),
        ([True], (100, 2), TypeError, "rows.*True"),
        (np.ones(2), (100, 2), TypeError, "rows.*float64"),
        (np.ones((2, 2), int), (100, 2), ValueError, "rows.*one-dimensional"),
        (3, (100, 2), ValueError, "rows.*3"),
        ([0], (), ValueError, "shape"),
    ],
)
def test_bad_arguments_advance_nothing(rows, shape, error, message):
    generator = impl.Generator(0)
    with pytest.raises(error, match=message):
        impl.uniform_rows(rows, shape, generator=generator)
    assert generator.get_state()["calls"] == 0


def test_it_prints_its_values_as_numbers():
    assert "value=[0.1]" in repr(impl.uniform_rows([1], 3, low=0.1, high=0.1))
