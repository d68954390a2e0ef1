"""MLX, on the CPU."""

from typing import Any

import ml_dtypes
import mlx.core as mx
import mlx.nn as nn
import numpy as np

from conformance.adapter import Conventions, Unsupported
from conformance.adapters.framework import Framework
from conformance.adapters.literals import values_literal

Shape = tuple[int, ...]
Seed = int | None


class Calls:
    def _setup(self) -> None:
        mx.set_default_device(mx.cpu)

    def _seed(self, seed: Seed) -> None:
        if seed is not None:
            mx.random.seed(seed)

    def uniform(self, shape: Shape, *, low: float, high: float, dtype: str, seed: Seed) -> Any:
        self._seed(seed)
        return mx.random.uniform(low, high, shape, getattr(mx, dtype))

    def normal(self, shape: Shape, *, mean: float, std: float, dtype: str, seed: Seed) -> Any:
        self._seed(seed)
        return mx.random.normal(shape, getattr(mx, dtype), mean, std)

    def truncated_normal(
        self, shape: Shape, *, mean: float, std: float, low: float, high: float, dtype: str, seed: Seed
    ) -> Any:
        if (mean, std) != (0, 1):
            raise Unsupported("truncates only the standard normal")
        self._seed(seed)
        return mx.random.truncated_normal(low, high, shape, getattr(mx, dtype))

    def bernoulli(self, shape: Shape, *, p: float, dtype: str, seed: Seed) -> Any:
        self._seed(seed)
        return mx.random.bernoulli(p * 1.0, shape).astype(getattr(mx, dtype))

    def randint(self, shape: Shape, *, low: int, high: int, seed: Seed) -> Any:
        if max(abs(low), abs(high), high - low) > 2**24:
            raise Unsupported("documents that integers past 2^24 are not all reachable")
        self._seed(seed)
        return mx.random.randint(low, high, shape)

    def permutation(self, n: int, *, seed: Seed) -> Any:
        self._seed(seed)
        return mx.random.permutation(n)

    def shuffle(self, x: Any, *, seed: Seed, axis: int = 0) -> Any:
        self._seed(seed)
        return mx.random.permutation(x, axis)

    def multinomial(self, weights: Any, num_samples: int, *, seed: Seed) -> Any:
        self._seed(seed)
        return mx.random.categorical(mx.log(weights), num_samples=num_samples)

    def _initialized(self, name: str, shape: Shape, dtype: str, seed: Seed, **keywords: Any) -> Any:
        self._seed(seed)
        return getattr(nn.init, name)(getattr(mx, dtype))(mx.zeros(shape), **keywords)

    def xavier_uniform_(self, shape: Shape, *, dtype: str, seed: Seed, gain: float = 1.0) -> Any:
        return self._initialized("glorot_uniform", shape, dtype, seed, gain=gain)

    def xavier_normal_(self, shape: Shape, *, dtype: str, seed: Seed, gain: float = 1.0) -> Any:
        return self._initialized("glorot_normal", shape, dtype, seed, gain=gain)

    def kaiming_uniform_(self, shape: Shape, *, dtype: str, seed: Seed, mode: str = "fan_in") -> Any:
        return self._initialized("he_uniform", shape, dtype, seed, mode=mode, gain=2**0.5)

    def kaiming_normal_(self, shape: Shape, *, dtype: str, seed: Seed, mode: str = "fan_in") -> Any:
        return self._initialized("he_normal", shape, dtype, seed, mode=mode, gain=2**0.5)

    def orthogonal_(self, shape: Shape, *, dtype: str, seed: Seed, gain: float = 1.0) -> Any:
        if len(shape) != 2:
            raise Unsupported("orthogonal takes only matrices")
        if max(shape) > 2**11:
            raise Unsupported("orthogonal factors a square of the longer side, which takes too long here")
        self._seed(seed)
        return nn.init.orthogonal(gain, getattr(mx, dtype))(mx.zeros(shape))

    def successive(self, operator: str, shape: Shape, count: int, *, seed: Seed, **keywords: Any) -> Any:
        self._seed(seed)
        return mx.stack([getattr(self, operator)(shape, seed=None, **keywords) for _ in range(count)])

    def cast(self, x: Any, dtype: str, rounding: str = "nearest") -> Any:
        if rounding != "nearest":
            raise Unsupported("astype rounds to nearest")
        return x.astype(getattr(mx, dtype))

    def to_bits(self, x: Any) -> Any:
        return x.view(mx.uint16)

    def from_bits(self, bits: Any, dtype: str) -> Any:
        return bits.view(getattr(mx, dtype))

    def to_numpy(self, x: Any) -> Any:
        return np.array(x.astype(mx.float32))

    def to_string(self, x: Any) -> Any:
        return [str(value).removeprefix("array(").split(",")[0] for value in x]

    def unique(
        self, x: Any, return_index: bool = False, return_inverse: bool = False, return_counts: bool = False
    ) -> Any:
        """MLX pads its results to a size, with counts of zero."""
        size = (mx.unique(x, x.size, return_counts=True)[1] > 0).sum().item()
        return mx.unique(x, size, return_index, return_inverse, return_counts)


class Mlx(Framework):
    calls = Calls()
    conventions = Conventions(merges_nan=False, fan_layout="mlx")

    def __init__(self) -> None:
        self.calls._setup()

    def versions(self) -> dict[str, str]:
        return {"mlx": mx.__version__}

    def load(self, array: np.ndarray) -> Any:
        if array.dtype == ml_dtypes.bfloat16:
            return mx.array(array.view(np.uint16)).view(mx.bfloat16)
        return mx.array(array, getattr(mx, _dtype_name(array)))

    def read(self, tensor: Any) -> np.ndarray:
        if tensor.dtype == mx.bfloat16:
            return np.array(tensor.view(mx.uint16)).view(ml_dtypes.bfloat16)
        return np.array(tensor)

    def literal(self, array: np.ndarray) -> str:
        return f"mx.array(np.array({values_literal(array)}), mx.{_dtype_name(array)})"

    def reading(self, name: str, floating: bool) -> str:
        return f"np.array({name}.astype(mx.float64))" if floating else f"np.array({name})"


def _dtype_name(array: np.ndarray) -> str:
    return "bool_" if array.dtype == bool else array.dtype.name
