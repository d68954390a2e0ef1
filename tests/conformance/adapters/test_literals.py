import ml_dtypes
import numpy as np
import pytest
import torch

from conformance.adapters.framework import array_literal
from conformance.adapters.torch import Torch
from conformance.checks.support.require import unlike
from conformance.oracle.formats import FORMATS, widen


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
def test_a_spelled_array_keeps_every_value_and_sign(dtype):
    x = FORMATS[dtype].array([[np.nan, -np.nan, 0.1], [-0.0, np.inf, -np.inf]])
    names, adapter = {"np": np, "ml_dtypes": ml_dtypes, "torch": torch}, Torch()
    for spelled in eval(array_literal(x), names), adapter.read(eval(adapter.literal(x), names)):
        assert not unlike(spelled, x).any()
        assert np.signbit(widen(spelled)).tolist() == [[False, True, False], [True, False, True]]
