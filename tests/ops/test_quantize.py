"""Block formats, on few kernels. tests/exhaustive has every format, source and mode."""

import math

import numpy as np
import pytest
import torch

import impl
from impl.maps.blocks import SCALE_ROUNDINGS
from tests.support.blocks import assert_follows_the_rules, assert_same_bytes, hard_blocks
from tests.support.digests import block_digests, pinned

ONES = np.ones((2, 32), np.float32)
NOISY = {"rounding": "stochastic", "seed": 5}


@pytest.mark.parametrize("scale_rounding", SCALE_ROUNDINGS)
def test_each_scale_rule(scale_rounding):
    assert_follows_the_rules(hard_blocks("float32"), "mxfp8_e4m3", ["float32"], scale_rounding=scale_rounding)


def test_stochastic_elements_take_the_words_that_cast_takes():
    assert_follows_the_rules(hard_blocks("bfloat16"), "mxfp4", ["bfloat16"], **NOISY)


@pytest.mark.parametrize("tensor_scale", [None, 2.0**-120, 0.3, 2.0**117])
def test_nvfp4(tensor_scale):
    assert_follows_the_rules(hard_blocks("bfloat16"), "nvfp4", ["bfloat16"], tensor_scale=tensor_scale)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.T,
        lambda x: x[::-1, ::-2],
        lambda x: x[3:, 32:96],
        lambda x: x.reshape(-1, 4160)[:, 32:-32],
        lambda x: x.reshape(13, 32, -1).transpose(2, 0, 1),
        lambda x: np.broadcast_to(x[0, :96], (3, 96)),
        lambda x: x[0, 1:33],
    ],
)
@pytest.mark.parametrize(("format", "keywords"), [("mxfp4", NOISY), ("nvfp4", {})])
def test_strides_change_no_byte(view, format, keywords):
    x = view(np.resize(hard_blocks("bfloat16"), (1664, 320)))
    assert_same_bytes(impl.quantize(x, format, **keywords), impl.quantize(x.copy(), format, **keywords))


def test_an_offset_gives_a_part_of_a_larger_call_and_stored_parts_read_back():
    x = impl.normal((8, 96), dtype=torch.bfloat16, seed=0)
    whole = impl.quantize(x, "mxfp4", **NOISY)
    part = impl.BlockScaled("mxfp4", whole.elements[3:], whole.scales[3:])
    assert_same_bytes(impl.quantize(x[3:], "mxfp4", offset=3 * 96, **NOISY), part)
    corner = impl.BlockScaled("mxfp4", whole.elements[::2, 16:], whole.scales[::2, 1:])
    assert corner.dequantize().equal(whole.dequantize()[::2, 32:])


@pytest.mark.parametrize(
    "x", [np.empty((0, 32)), torch.empty(3, 0), torch.empty(2, 64, device="meta")], ids=str
)
def test_nothing_to_read(x):
    packed = impl.quantize(x, "mxfp4")
    assert packed.shape == packed.dequantize().shape == x.shape
    assert packed.elements.device == x.device


def test_zeros_have_the_least_tensor_scale():
    packed = impl.quantize(np.zeros(16, "bfloat16"), "nvfp4")
    assert (packed.tensor_scale, packed.dequantize(torch.bfloat16).tolist()) == (2.0**-120, [0] * 16)


def test_a_deferred_block_quantizes_real_values():
    x = torch.linspace(-3, 3, 32, dtype=torch.bfloat16)
    with impl.init.deferred():
        values = impl.quantize(x * 2, "nvfp4").dequantize().tolist()
    assert values == impl.quantize(x * 2, "nvfp4").dequantize().tolist()


@pytest.mark.parametrize(
    ("x", "keywords", "error", "message"),
    [
        (ONES, {"format": "mxfp8"}, ValueError, "format must be one of"),
        (ONES[:, :16], {}, ValueError, "multiple of 32"),
        (1.0, {}, ValueError, "multiple of 32"),
        (ONES.astype(int), {}, TypeError, "the dtype of x"),
        (ONES, {"rounding": "nearest"}, ValueError, "need rounding='stochastic'"),
        (ONES, {"scale_rounding": "up"}, ValueError, "scale_rounding must be"),
        (ONES, {"format": "nvfp4", "scale_rounding": "ceil"}, ValueError, "for the MX formats"),
        (ONES, {"tensor_scale": 1}, ValueError, "is for nvfp4"),
        (ONES, {"format": "nvfp4", "tensor_scale": 0}, ValueError, "between"),
        (ONES, {"format": "nvfp4", "tensor_scale": math.inf}, ValueError, "between"),
        (ONES, {"offset": 4}, ValueError, "offset must be a multiple"),
        (torch.ones(32, requires_grad=True), {}, ValueError, "no derivative"),
        (torch.ones(32, device="meta"), {"format": "nvfp4"}, ValueError, "no values"),
    ],
)
def test_a_bad_call_leaves_the_generator_alone(x, keywords, error, message):
    generator = impl.Generator(0)
    with pytest.raises(error, match=message):
        impl.quantize(x, **{"format": "mxfp4", "rounding": "stochastic", **keywords}, generator=generator)
    assert generator.get_state() == impl.Generator(0).get_state()


@pytest.mark.parametrize(
    ("parts", "error", "message"),
    [
        (("mxfp4", np.zeros(32, "u1"), np.zeros(1, "u1")), ValueError, "16 bytes of elements"),
        (("mxfp4", np.zeros(16), np.zeros(1, "u1")), TypeError, "dtype of elements"),
        (("mxfp4", np.zeros(16, "u1"), torch.zeros(1, dtype=torch.uint8)), ValueError, "same library"),
        (("nvfp4", np.zeros(8, "u1"), np.zeros(1, "u1")), ValueError, "needs a tensor_scale"),
    ],
)
def test_parts_that_do_not_fit_are_refused(parts, error, message):
    with pytest.raises(error, match=message):
        impl.BlockScaled(*parts)


def test_the_bytes_never_change():
    assert block_digests(["mxfp8_e4m3"]).items() <= pinned("blocks").items()
