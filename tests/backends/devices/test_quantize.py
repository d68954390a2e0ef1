"""Block formats have the CPU's bytes on every backend."""

import numpy as np
import pytest

import impl
from impl.arrays.view import describe
from impl.backends.selection import backend_for
from impl.core.formats import BLOCK_FORMATS
from impl.core.layout import StreamIndexing
from impl.maps.blocks import quantizing_program
from tests.support.blocks import assert_same_bytes, hard_blocks


@pytest.mark.parametrize("shape", [(3, 32), (2, 150_016), (96, 96)], ids=str)
@pytest.mark.parametrize(
    ("format", "keywords"),
    [("mxfp4", {"rounding": "stochastic", "seed": 1, "offset": 2**34 - 64}), ("nvfp4", {})],
)
def test_there_and_back(device, format, keywords, shape):
    if device.forced == "cuda":  # The interpreter is slow, and does not cut rows into pieces.
        shape = shape[0], min(shape[1], 2080)
    x = np.resize(hard_blocks("bfloat16"), shape)
    tensor = device.put(x.T).T if shape == (96, 96) else device.put(x)
    seen, expected = (
        device.run(impl.quantize, tensor, format, **keywords),
        impl.quantize(x, format, **keywords),
    )
    assert_same_bytes(seen, expected)
    assert impl.to_numpy(device.run(seen.dequantize)).tobytes() == expected.dequantize().tobytes()


def test_a_shard_takes_its_own_words(device):
    x, box = impl.normal((3, 4, 96), seed=0), np.s_[1:, 1:3]
    whole = impl.quantize(x, "mxfp4", rounding="stochastic", seed=1)
    elements, scales = (device.put(np.zeros((2, 2, size), np.uint8)) for size in (32, 2))
    program = quantizing_program("bfloat16", BLOCK_FORMATS["mxfp4"], "stochastic", "floor", None)
    source, indexing = describe(device.put(x[box][..., 32:])), StreamIndexing(384 + 96 + 32, (384, 96, 1))
    outputs = [describe(elements), describe(scales)]
    device.run(backend_for, source).fill(program, (1, 4 << 56), indexing, outputs, [source])
    expected = impl.BlockScaled("mxfp4", whole.elements[box][..., 16:], whole.scales[box][..., 1:])
    assert_same_bytes(impl.BlockScaled("mxfp4", elements, scales), expected)
