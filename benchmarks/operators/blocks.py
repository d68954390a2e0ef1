"""Block formats. torch has no quantizer, so its side is the rule in its own operators."""

from __future__ import annotations  # A past commit's impl has no BlockScaled.

import torch

import impl
from benchmarks.operators.record import Operator

_E2M1_VALUES = (0, 0.5, 1, 1.5, 2, 3, 4, 6)


def _parts(packed: impl.BlockScaled) -> tuple[object, object]:
    return packed.elements, packed.scales


def _over_mx_scales(blocks: torch.Tensor, emax: int) -> tuple[torch.Tensor, torch.Tensor]:
    scales = (blocks.abs().amax(-1, keepdim=True).view(torch.int16) >> 7).sub_(emax).clamp_(0)
    return blocks / torch.exp2(scales - 127.0), scales.to(torch.uint8)


def _packed_e2m1(x: torch.Tensor) -> torch.Tensor:
    """A value passes each midpoint below it, and one that it equals if that leads to an even pattern."""
    codes, magnitudes = x.signbit().to(torch.uint8) << 3, x.abs()
    for index in range(7):
        midpoint = (_E2M1_VALUES[index] + _E2M1_VALUES[index + 1]) / 2
        codes += magnitudes >= midpoint if index % 2 else magnitudes > midpoint
    return codes[:, ::2] | codes[:, 1::2] << 4


def _mxfp8(blocks: torch.Tensor, noisy: bool = False) -> tuple[torch.Tensor, torch.Tensor]:
    scaled, scales = _over_mx_scales(blocks, emax=8)
    if noisy:
        bits = scaled.view(torch.int32)
        bits.add_(torch.randint_like(bits, 2**20)).bitwise_and_(-(2**20))
    return scaled.clamp_(-448, 448).to(torch.float8_e4m3fn).view(torch.uint8), scales


def _mxfp4(blocks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    scaled, scales = _over_mx_scales(blocks, emax=2)
    return _packed_e2m1(scaled), scales


def _nvfp4(blocks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    halves = blocks.view(-1, 16).float()
    largest = halves.abs().amax(-1, keepdim=True)
    tensor_scale = largest.max() / (448 * 6)
    scales = (largest / 6 / tensor_scale).clamp_(2**-6, 448).to(torch.float8_e4m3fn)
    elements = _packed_e2m1(halves * (1 / tensor_scale / scales.float()))
    return elements.view(-1, 16), scales.view(torch.uint8).view(-1, 2)


def _dequantized(elements: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    return elements.view(torch.float8_e4m3fn).bfloat16() * scales.view(torch.float8_e8m0fnu).bfloat16()


BLOCKS = {
    "quantize to mxfp8": Operator(
        lambda blocks: _parts(impl.quantize(blocks, "mxfp8_e4m3")), lambda blocks: _mxfp8(blocks)
    ),
    "quantize stochastic to mxfp8": Operator(
        lambda blocks: _parts(impl.quantize(blocks, "mxfp8_e4m3", rounding="stochastic")),
        lambda blocks: _mxfp8(blocks, noisy=True),
    ),
    "quantize to mxfp4": Operator(
        lambda blocks: _parts(impl.quantize(blocks, "mxfp4")), lambda blocks: _mxfp4(blocks)
    ),
    "quantize to nvfp4": Operator(
        lambda blocks: _parts(impl.quantize(blocks, "nvfp4")), lambda blocks: _nvfp4(blocks)
    ),
    "dequantize mxfp8": Operator(
        lambda mxfp8: impl.BlockScaled("mxfp8_e4m3", *mxfp8).dequantize(), lambda mxfp8: _dequantized(*mxfp8)
    ),
}
