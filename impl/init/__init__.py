"""`torch.nn.init` for arrays, tensors, parameters and DTensors, and whole models through it."""

from impl.init.deterministic import assign_, bilinear_, constant_, dirac_, eye_, ones_, zeros_
from impl.init.distributions import normal_, trunc_normal_, uniform_
from impl.init.matrices import orthogonal_, sparse_
from impl.init.models import InitializationError, deferred, initialize, override, reset
from impl.init.scales import calculate_gain, fans
from impl.init.variance import (
    kaiming_normal_,
    kaiming_uniform_,
    lecun_normal_,
    lecun_uniform_,
    variance_scaling_,
    xavier_normal_,
    xavier_uniform_,
)

__all__ = [
    "InitializationError",
    "assign_",
    "bilinear_",
    "calculate_gain",
    "constant_",
    "deferred",
    "dirac_",
    "eye_",
    "fans",
    "initialize",
    "kaiming_normal_",
    "kaiming_uniform_",
    "lecun_normal_",
    "lecun_uniform_",
    "normal_",
    "ones_",
    "orthogonal_",
    "override",
    "reset",
    "sparse_",
    "trunc_normal_",
    "uniform_",
    "variance_scaling_",
    "xavier_normal_",
    "xavier_uniform_",
    "zeros_",
]
