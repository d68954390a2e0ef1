import re
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import impl


def words(text):
    return re.findall(r"[^][\s]+", text)


def every_word(x):
    with np.printoptions(threshold=x.size):
        return words(impl.to_string(x))


@pytest.fixture(scope="module", params=["bfloat16", "float16"])
def table(request):
    """The text of every pattern, and the finite magnitudes followed by the first power of two past them."""
    x = impl.from_bits(np.arange(1 << 16), request.param)
    finite = x[: impl.to_bits(np.array(np.inf, x.dtype))].astype(np.float64)
    return every_word(x), np.append(finite, 2 * finite[-1] - finite[-2])


def read_back(texts, magnitudes):
    """Through float64, then to the nearest magnitude, with ties to the even pattern."""
    values, midpoints = np.array([float(text) for text in texts]), (magnitudes[1:] + magnitudes[:-1]) / 2
    below, above = (midpoints.searchsorted(abs(values), side) for side in ("left", "right"))
    return np.where(below % 2 == 0, below, above) | np.signbit(values) << 15


def test_every_pattern_reads_back(table):
    texts, magnitudes = table
    patterns = np.arange(1 << 16)
    is_nan = patterns & 0x7FFF >= len(magnitudes)
    assert set(np.array(texts)[is_nan]) == {"nan"}
    np.testing.assert_array_equal(read_back(texts, magnitudes)[~is_nan], patterns[~is_nan])


@pytest.mark.parametrize("rounding", [ROUND_FLOOR, ROUND_CEILING])
def test_no_decimal_is_shorter_or_as_short_and_closer(table, rounding):
    """If any decimal of some length on one side of a value reads back, the nearest on that side does."""
    texts, magnitudes = table
    patterns = np.arange(1, len(magnitudes) - 1)
    printed = [Decimal(texts[pattern]) for pattern in patterns]
    exact = [Decimal(value) for value in magnitudes[patterns]]
    lengths = [len(number.normalize().as_tuple().digits) for number in printed]
    contexts = {length: Context(length, rounding) for length in range(1, 7)}

    shorter = [contexts[n - 1].plus(value) if n > 1 else 0 for n, value in zip(lengths, exact, strict=True)]
    assert not (read_back(shorter, magnitudes) == patterns).any()

    rivals = [contexts[n].plus(value) for n, value in zip(lengths, exact, strict=True)]
    for i in np.flatnonzero(read_back(rivals, magnitudes) == patterns):
        if rivals[i] != printed[i]:
            assert abs(Fraction(printed[i]) - Fraction(exact[i])) <= abs(
                Fraction(rivals[i]) - Fraction(exact[i])
            )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_wide_floats_have_numpys_digits(dtype):
    info = np.finfo(dtype)
    powers = np.ldexp(dtype(1), np.arange(info.minexp - info.nmant, info.maxexp, 3))
    x = np.frombuffer(np.random.default_rng(0).bytes(8000), dtype)
    x = np.concatenate(
        [x[np.isfinite(x)], powers, np.nextafter(powers, 0), np.array([info.max, 1e23], dtype)]
    )
    assert [Decimal(word) for word in every_word(x)] == [Decimal(np.format_float_scientific(v)) for v in x]


def test_a_float32_whose_usual_digits_fail_through_float64():
    x = impl.from_bits(np.uint32(0x15AE43FD), "float32")
    assert np.float32(float(np.format_float_scientific(x[()]))) != x
    assert np.float32(float(impl.to_string(x))) == x


@pytest.mark.parametrize(
    ("value", "dtype", "text"),
    [
        (1, "bfloat16", "1"),
        (0.1, "bfloat16", "0.1"),
        (0.1, "float16", "0.1"),
        (0.1, "float32", "0.1"),
        (-0.0, "bfloat16", "-0"),
        (-np.nan, "bfloat16", "nan"),
        (-np.inf, "float16", "-inf"),
        (100, "bfloat16", "100"),
        (65504, "float16", "65500"),
        (0.0001, "bfloat16", "0.0001"),
        (1.5e-5, "bfloat16", "1.5e-05"),
        (1e6, "bfloat16", "1e+06"),
        (2.0**-133, "bfloat16", "9e-41"),
        (1e15, "float64", "1000000000000000"),
        (2**64 - 1, "uint64", "18446744073709551615"),
        (True, "bool", "True"),
    ],
)
def test_single_numbers(value, dtype, text):
    x = np.array(value, dtype)
    for given in (x, x[()], impl.to_torch(x)):
        assert impl.to_string(given) == text


def test_python_numbers_and_lists():
    assert [impl.to_string(x) for x in (0.1, 3, [0.5, 2])] == ["0.1", "3", "[0.5 2  ]"]


@pytest.mark.parametrize("shape", [(0,), (2, 0), (40,), (3, 4), (2, 3, 4), (1001,), (7, 6, 50), (2, 1, 900)])
@pytest.mark.parametrize(
    "options", [{}, {"linewidth": 30}, {"threshold": 5, "edgeitems": 1}, {"edgeitems": 5}, {"sign": "+"}]
)
def test_layout_is_numpys(shape, options):
    whole = np.random.default_rng(1).integers(-120, 120, shape[::-1]).T
    with np.printoptions(**options):
        for dtype in ("bfloat16", "float32", "int8"):
            x = whole.astype(dtype)
            assert impl.to_string(x) == impl.to_string(impl.to_torch(x)) == str(whole)
        assert impl.to_string(torch.from_numpy(whole > 0)) == str(whole > 0)


def test_points_line_up():
    x = np.array([[0.1, -12.5], [np.nan, 1e-7]], "bfloat16")
    assert impl.to_string(x) == "[[  0.1   -12.5  ]\n [nan       1e-07]]"


def test_options_respell_but_never_round():
    x = np.array([np.nan, -np.inf, 1.25e-6, 1 / 3], "float32")
    options = {"nanstr": "NA", "infstr": "oo", "suppress": True, "precision": 2, "formatter": {"all": hex}}
    with np.printoptions(**options):
        assert words(impl.to_string(x)) == ["NA", "-oo", "0.00000125", "0.33333334"]


class LargestCopy(TorchDispatchMode):
    elements = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if torch.is_tensor(result) and not function.is_view:
            self.elements = max(self.elements, result.numel())
        return result


def test_only_what_is_shown_is_read():
    shape, text = (1 << 25, 1 << 25), str(np.ones((40, 40), int))
    assert impl.to_string(np.broadcast_to(np.ones(1, "bfloat16"), shape)) == text
    tensor = torch.ones(1, dtype=torch.bfloat16).expand(shape)
    with LargestCopy() as largest:
        assert impl.to_string(tensor) == text
    assert largest.elements == 7 * 7


def test_a_parameter_prints_and_can_still_be_freed():
    parameter = torch.nn.Parameter(torch.tensor([1, 0.1], dtype=torch.bfloat16))
    assert impl.to_string(parameter) == "[1   0.1]"
    parameter.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="storage holds 0 bytes"):
        impl.to_string(parameter)


def test_a_meta_tensor():
    tensor = torch.empty(2, 3, dtype=torch.bfloat16, device="meta")
    assert impl.to_string(tensor) == "<meta tensor of shape (2, 3) and dtype bfloat16>"


def test_selected_rows():
    rows = impl.SelectedRows(np.array([7, 2]), 10, np.array([[1, 0.1], [0.5, 2]], "bfloat16"))
    text = "SelectedRows(\n    rows=[7 2],\n    height=10,\n    value=[[1   0.1]\n           [0.5 2  ]],\n)"
    assert impl.to_string(rows) == repr(rows) == str(rows) == text


def test_flush_to_zero_changes_nothing():
    smallest = [impl.from_bits(1, dtype) for dtype in ("bfloat16", "float16", "float32", "float64")]
    assert torch.set_flush_denormal(True)
    try:
        texts = [impl.to_string(x) for x in smallest]
    finally:
        torch.set_flush_denormal(False)
    assert texts == ["9e-41", "6e-08", "1e-45", "5e-324"]


@pytest.mark.parametrize("x", ["1", None, 1j, torch.ones(1, dtype=torch.complex64)])
def test_what_is_not_a_real_number_is_refused(x):
    with pytest.raises(TypeError, match="the dtype of x must be one of"):
        impl.to_string(x)
