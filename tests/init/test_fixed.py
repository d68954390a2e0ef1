import math

import numpy as np
import pytest
import torch

import impl
from impl import init
from tests.init.support import assert_same_bits, blank

PAST_A_TIE = 1 + 2**-8 + 2**-30  # Through float32 it becomes the tie, and then 1.


@pytest.mark.parametrize(
    ("val", "rounded"),
    [
        (PAST_A_TIE, 1.0078125),
        (torch.tensor(PAST_A_TIE, dtype=torch.float64), 1.0078125),
        (-(2**60 + 2**52 + 1), -(2.0**60 + 2**53)),
        (-0.0, -0.0),
        (-math.inf, -math.inf),
        (True, 1.0),
    ],
)
def test_constants_are_rounded_once(val, rounded):
    assert_same_bits(init.constant_(blank(), val), torch.tensor(rounded, dtype=torch.bfloat16))


def test_a_constant_may_be_nan():
    assert np.isnan(init.constant_(np.zeros(3, "float16"), math.nan)).all()


@pytest.mark.parametrize(
    ("dtype", "val", "unfit"),
    [("int64", -(2**63) + 1, 0.5), ("uint8", 255, -1), ("int8", -3.0, 128), ("bool", 1, 2)],
)
def test_integer_constants_are_exact(dtype, val, unfit):
    assert init.constant_(np.zeros(3, dtype), val).tolist() == [val] * 3
    for bad in (unfit, math.nan, math.inf):
        with pytest.raises(ValueError, match=f"val.*{dtype}"):
            init.constant_(np.zeros(3, dtype), bad)


@pytest.mark.parametrize(
    ("name", "shape", "arguments"),
    [
        ("ones_", (), ()),
        ("zeros_", (3,), ()),
        ("eye_", (3, 5), ()),
        ("eye_", (5, 3), ()),
        ("dirac_", (3, 16, 5), ()),
        ("dirac_", (6, 2, 4, 3), ()),
        ("dirac_", (12, 2, 3, 3), (3,)),
        ("dirac_", (4, 5, 2, 3, 4), (2,)),
    ],
)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.int64, torch.bool])
def test_values_are_torchs(name, shape, arguments, dtype):
    ours, torchs = (
        getattr(m, name)(torch.full(shape, 7).to(dtype), *arguments) for m in (init, torch.nn.init)
    )
    assert_same_bits(ours, torchs)


def test_bilinear_kernels():
    expected = torch.outer(torch.tensor([0.25, 0.75, 0.75, 0.25]), torch.tensor([0.5, 1, 0.5]))
    assert_same_bits(init.bilinear_(blank(2, 3, 4, 3)), expected.bfloat16().expand(2, 3, 4, 3))


@pytest.mark.parametrize("factor", [2, 3, 4, 5])
def test_bilinear_upsamples_as_interpolate_does(factor):
    image = torch.from_numpy(impl.uniform((1, 1, 6, 6), dtype="float64", seed=0))
    size = 2 * factor - factor % 2
    kernel = init.bilinear_(blank(1, 1, size, size, dtype=torch.float64))
    ours = torch.nn.functional.conv_transpose2d(image, kernel, stride=factor, padding=factor // 2)
    torchs = torch.nn.functional.interpolate(image, scale_factor=factor, mode="bilinear")
    torch.testing.assert_close(*(x[..., factor:-factor, factor:-factor] for x in (ours, torchs)))


@pytest.mark.parametrize(
    "convert", [list, np.array, lambda x: torch.tensor(x, dtype=torch.float64, requires_grad=True)]
)
def test_assign_rounds_once(convert):
    for target in (blank(2), np.empty(2, "bfloat16")):
        assert init.assign_(target, convert([PAST_A_TIE, -3])).tolist() == [1.0078125, -3]


def test_assign_from_its_own_memory():
    square = torch.arange(400.0).view(20, 20)
    assert_same_bits(init.assign_(square, square.T), torch.arange(400.0).view(20, 20).T)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16, torch.uint64, torch.bool])
def test_eye_in_a_dtype_that_torch_may_not_index(dtype):
    with impl.backends.forced("host_copy"):
        elsewhere = init.eye_(torch.empty(2, 3, dtype=dtype))
    assert elsewhere.tolist() == init.eye_(torch.empty(2, 3, dtype=dtype)).tolist() == [[1, 0, 0], [0, 1, 0]]


def test_a_bilinear_filter_too_large_to_keep():
    filters = init.bilinear_(np.empty((2, 1, 80, 80)))
    tent = 1 - abs(np.arange(80) - 39.5) / 40
    np.testing.assert_allclose(filters, np.broadcast_to(np.outer(tent, tent), filters.shape), rtol=1e-14)
