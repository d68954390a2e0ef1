import numpy as np
import pytest
import torch

import impl

X = np.ones((2, 3), "bfloat16")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"axis": 2}, ValueError, "axis 2 is out of bounds"),
        ({"axis": -3}, ValueError, "axis -3 is out of bounds"),
        ({"axis": 1.0}, TypeError, "axis must be an integer; got 1.0"),
        ({"axis": True}, TypeError, "axis must be an integer; got True"),
        ({"index_dtype": "float32"}, TypeError, "index_dtype must be one of .*; got 'float32'"),
        ({"index_dtype": [1]}, TypeError, r"index_dtype must be one of .*; got \[1\]"),
        ({"return_counts": "no"}, TypeError, "return_counts must be True or False; got 'no'"),
        ({"sorted": [True]}, TypeError, r"sorted must be True or False; got \[True\]"),
        ({"equal_nan": None}, TypeError, "equal_nan must be True or False; got None"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        impl.unique(X, **options)


def freed():
    tensor = torch.ones(9)
    tensor.untyped_storage().resize_(0)
    return tensor


@pytest.mark.parametrize("function", [impl.unique, impl.unique_consecutive, impl.unique_all])
@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: np.ones(2, complex), TypeError, "x must hold real numbers; got dtype complex128"),
        (lambda: torch.ones(2, dtype=torch.complex64), TypeError, "x must hold real numbers"),
        (lambda: ["a", "b"], TypeError, "x must hold real numbers"),
        (lambda: None, TypeError, "x must hold real numbers"),
        (lambda: np.ma.masked_equal([1, 2], 2), TypeError, "x is a masked array"),
        (lambda: torch.eye(2).to_sparse(), TypeError, "x must be a dense tensor"),
        (lambda: torch.ones(2, device="meta"), ValueError, "x has no values"),
        (freed, ValueError, "its storage holds 0 bytes"),
    ],
)
def test_bad_input(function, make, error, message):
    with pytest.raises(error, match=message):
        function(make())


@pytest.mark.parametrize(
    ("flag", "longest"), [("return_index", 128), ("return_inverse", 128), ("return_counts", 127)]
)
def test_index_dtype_is_refused_from_the_first_length_that_could_overflow(flag, longest):
    x = np.arange(200, dtype=np.float16)
    assert len(impl.unique(x[:longest], **{flag: True}, index_dtype=torch.int8)[1]) == longest
    with pytest.raises(ValueError, match=f"index_dtype='int8' is too small for {longest + 1} items"):
        impl.unique(x[: longest + 1], **{flag: True}, index_dtype="int8")


def test_a_huge_input_is_refused_before_it_is_read():
    x = np.broadcast_to(X[0, 0], 1 << 45)
    with pytest.raises(ValueError, match="index_dtype='int32' is too small"):
        impl.unique(x, return_index=True, index_dtype="int32")
    with pytest.raises(ValueError, match="index_dtype='uint16' is too small"):
        impl.unique(x, return_inverse=True, equal_nan=False, index_dtype="uint16")


def test_lists_and_numbers_are_arrays():
    assert impl.unique([[3, 1], [3, 2]]).tolist() == [1, 2, 3]
    assert impl.unique(2.5).tolist() == [2.5]
