"""The formats below 16 bits have the CPU's bits on every backend."""

import numpy as np
import pytest

import impl
from tests.support.formats import every_value, hard_inputs


@pytest.mark.parametrize("keywords", [{}, {"rounding": "stochastic", "seed": 1}], ids=str)
def test_casts_to_float8(device, keywords):
    x = hard_inputs("float8_e4m3fn", "float32")
    seen = device.run(impl.cast, device.put(x), "float8_e4m3fn", **keywords)
    assert impl.to_numpy(seen).tobytes() == impl.cast(x, "float8_e4m3fn", **keywords).tobytes()


def test_casts_from_float8(device):
    x = every_value("float8_e4m3fnuz")
    assert impl.to_numpy(device.run(impl.cast, device.put(x))).tobytes() == impl.cast(x).tobytes()


def test_a_draw_into_strided_float8(device):
    array = np.zeros((40, 66), "float8_e4m3fnuz")
    tensor = device.put(array)
    device.run(impl.normal, std=0.01, out=tensor[:, ::2], seed=0)
    impl.normal(std=0.01, out=array[:, ::2], seed=0)
    assert impl.to_numpy(tensor).tobytes() == array.tobytes()
