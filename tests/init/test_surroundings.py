"""Modes of NumPy and torch that the caller has switched on."""

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode

import impl
from impl import init


@pytest.mark.parametrize(
    "fill",
    [
        lambda x: init.orthogonal_(x, 1e-310, seed=0),
        lambda x: init.trunc_normal_(x, -1e-320, 1e-310, 0, 1, seed=0),
        lambda x: init.trunc_normal_(x, -1e-3, 1e-3, 0, 1, seed=0),
    ],
)
@pytest.mark.parametrize("dtype", ["bfloat16", "float64"])
def test_numpys_error_state_changes_nothing(fill, dtype):
    with np.errstate(all="raise"):
        strict = fill(np.empty((5, 3), dtype))
    assert strict.tobytes() == fill(np.empty((5, 3), dtype)).tobytes()


@pytest.mark.parametrize(
    ("fill", "shape"),
    [
        (init.eye_, (4, 4)),
        (init.dirac_, (2, 2, 3)),
        (lambda x: init.sparse_(x, 0.5, seed=0), (4, 4)),
        (lambda x: init.orthogonal_(x, seed=0), (4, 4)),
        (lambda x: impl.uniform(out=x, diag_num=4, diag_step=4, seed=0), (4, 4)),
    ],
)
def test_fake_mode_leaves_no_real_tensor_half_written(fill, shape):
    real = torch.full(shape, 7.0)
    with FakeTensorMode(allow_non_fake_inputs=True):
        with pytest.raises(ValueError, match="real tensor inside FakeTensorMode"):
            fill(real)
        fake = torch.empty(shape)
        assert fill(fake) is fake
    assert (real == 7).all()
