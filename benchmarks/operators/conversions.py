"""Rounding, views and printing."""

import ml_dtypes
import torch

import impl
from benchmarks.operators.record import Operator


def _stochastic(x: torch.Tensor, dropped: int = 16) -> torch.Tensor:
    """The usual recipe: add random bits to a float32, and mask them off."""
    noisy = torch.randint_like(x, 2**dropped, dtype=torch.int32).add_(x.view(torch.int32))
    return noisy.bitwise_and_(-(2**dropped)).view(torch.float32)


CONVERSIONS = {
    "cast": Operator(
        lambda float32, dtype: impl.cast(float32, dtype),
        lambda float32, dtype: float32.to(dtype),
        lambda float32: float32,
        lambda float32, dtype: float32.astype(dtype),
    ),
    "cast out=": Operator(
        lambda float32, out: impl.cast(float32, out=out),
        lambda float32, out: out.copy_(float32),
        lambda float32: float32,
        lambda float32, dtype: float32.astype(dtype),
    ),
    "cast from float64": Operator(
        lambda float64, dtype: impl.cast(float64, dtype),
        lambda float64, dtype: float64.to(dtype),
        lambda float64: float64,
    ),
    "cast to float32": Operator(
        lambda x: impl.cast(x, "float32"),
        lambda x: x.float(),
        lambda x: x.astype("float32"),
        lambda x: x.astype("float32"),
    ),
    "cast toward zero": Operator(
        lambda float32: impl.cast(float32, "bfloat16", "toward_zero"),
        lambda float32: (float32.view(torch.int32) & -(2**16)).view(torch.float32).bfloat16(),
    ),
    "cast stochastic": Operator(
        lambda float32: impl.cast(float32, "bfloat16", "stochastic"),
        lambda float32: _stochastic(float32).bfloat16(),
    ),
    "cast stochastic out=": Operator(
        lambda float32, out: impl.cast(float32, rounding="stochastic", out=out),
        lambda float32, out: out.copy_(_stochastic(float32)),
    ),
    "cast to float8": Operator(
        lambda float32: impl.cast(float32, "float8_e4m3fn"),
        lambda float32: float32.to(torch.float8_e4m3fn),
        lambda float32: float32.astype("float8_e4m3fn"),
        lambda float32: float32.astype("float8_e4m3fn"),
    ),
    "cast from float8": Operator(
        lambda float8: impl.cast(float8, "bfloat16"),
        lambda float8: float8.bfloat16(),
        lambda float8: float8.astype("bfloat16"),
        lambda float8: float8.astype("bfloat16"),
    ),
    "cast stochastic to float8": Operator(
        lambda float32: impl.cast(float32, "float8_e4m3fn", "stochastic"),
        lambda float32: _stochastic(float32, dropped=20).to(torch.float8_e4m3fn),
    ),
    # As in a training loop, where torch's threads have just written the input and are still spinning.
    "mul_ then cast": Operator(
        lambda float32, out: impl.cast(float32.mul_(1), out=out),
        lambda float32, out: out.copy_(float32.mul_(1)),
    ),
    "mul_ then stochastic cast": Operator(
        lambda float32, out: impl.cast(float32.mul_(1), rounding="stochastic", out=out),
        lambda float32, out: out.copy_(_stochastic(float32.mul_(1))),
    ),
    "to_bits": Operator(lambda x: impl.to_bits(x), lambda x: x.view(torch.uint16), largest=10**3),
    "from_bits": Operator(
        lambda bits: impl.from_bits(bits), lambda bits: bits.view(torch.bfloat16), largest=10**3
    ),
    "to_torch": Operator(
        lambda array: impl.to_torch(array),
        lambda array: torch.from_numpy(array.view("int16")).view(torch.bfloat16),
        largest=10**3,
    ),
    "to_numpy": Operator(
        lambda x: impl.to_numpy(x),
        lambda x: x.view(torch.int16).numpy().view(ml_dtypes.bfloat16),
        largest=10**3,
    ),
    "to_string": Operator(lambda x: impl.to_string(x), lambda x: str(x), lambda x: str(x)),
}
