"""Paddle, on the CPU."""

from typing import Any

import ml_dtypes
import numpy as np
import paddle

from conformance.adapter import Conventions, Unsupported
from conformance.adapters.framework import Framework
from conformance.adapters.literals import values_literal

Shape = tuple[int, ...]
Seed = int | None


class Calls:
    def _setup(self) -> None:
        paddle.set_device("cpu")

    def _seed(self, seed: Seed) -> None:
        if seed is not None:
            paddle.seed(seed)

    def _parameter(self, name: str, shape: Shape, dtype: str, seed: Seed, **keywords: Any) -> Any:
        self._seed(seed)
        initializer = getattr(paddle.nn.initializer, name)(**keywords)
        return paddle.create_parameter(shape, dtype, default_initializer=initializer)

    def uniform(self, shape: Shape, *, low: float, high: float, dtype: str, seed: Seed) -> Any:
        self._seed(seed)
        return paddle.uniform(shape, dtype, low, high)

    def normal(self, shape: Shape, *, mean: float, std: float, dtype: str, seed: Seed) -> Any:
        if (mean, std) == (0, 1):
            self._seed(seed)
            return paddle.randn(shape, dtype)
        return self._parameter("Normal", shape, dtype, seed, mean=mean * 1.0, std=std * 1.0)

    def truncated_normal(
        self, shape: Shape, *, mean: float, std: float, low: float, high: float, dtype: str, seed: Seed
    ) -> Any:
        if not low - 2 * std <= mean <= high + 2 * std:
            raise Unsupported("documents a wrong law for a window over two sigmas from the mean")
        return self._parameter("TruncatedNormal", shape, dtype, seed, mean=mean, std=std, a=low, b=high)

    def bernoulli(self, shape: Shape, *, p: float, dtype: str, seed: Seed) -> Any:
        """The elements that dropout drops."""
        self._seed(seed)
        kept = paddle.nn.functional.dropout(paddle.ones(shape, dtype), p)
        return (kept.astype("float32") == 0).astype(dtype)

    def gamma(self, shape: Shape, *, alpha: float, beta: float, dtype: str, seed: Seed) -> Any:
        self._seed(seed)
        return (paddle.standard_gamma(paddle.full(shape, alpha, "float32")) / beta).astype(dtype)

    def randint(self, shape: Shape, *, low: int, high: int, seed: Seed) -> Any:
        if max(abs(low), high) >= 2**31:
            raise Unsupported("bounds must fit int32")
        self._seed(seed)
        return paddle.randint(low, high, shape)

    def permutation(self, n: int, *, seed: Seed) -> Any:
        if n == 0:
            raise Unsupported("documents that n is positive")
        self._seed(seed)
        return paddle.randperm(n)

    def multinomial(self, weights: Any, num_samples: int, *, seed: Seed, replacement: bool = True) -> Any:
        self._seed(seed)
        return paddle.multinomial(weights, num_samples, replacement)

    def xavier_uniform_(self, shape: Shape, *, dtype: str, seed: Seed, gain: float = 1.0) -> Any:
        return self._parameter("XavierUniform", shape, dtype, seed, gain=gain)

    def xavier_normal_(self, shape: Shape, *, dtype: str, seed: Seed, gain: float = 1.0) -> Any:
        return self._parameter("XavierNormal", shape, dtype, seed, gain=gain)

    def kaiming_uniform_(self, shape: Shape, *, dtype: str, seed: Seed, mode: str = "fan_in") -> Any:
        return self._parameter("KaimingUniform", shape, dtype, seed, mode=mode)

    def kaiming_normal_(self, shape: Shape, *, dtype: str, seed: Seed, mode: str = "fan_in") -> Any:
        return self._parameter("KaimingNormal", shape, dtype, seed, mode=mode)

    def orthogonal_(self, shape: Shape, *, dtype: str, seed: Seed, gain: float = 1.0) -> Any:
        return self._parameter("Orthogonal", shape, dtype, seed, gain=gain)

    def bilinear_(self, shape: Shape, *, dtype: str) -> Any:
        if shape[-1] % 4 > 1:
            raise Unsupported("documents only the sizes 2 * factor - factor % 2")
        return self._parameter("Bilinear", shape, dtype, None)

    def successive(self, operator: str, shape: Shape, count: int, *, seed: Seed, **keywords: Any) -> Any:
        self._seed(seed)
        return paddle.stack([getattr(self, operator)(shape, seed=None, **keywords) for _ in range(count)])

    def cast(self, x: Any, dtype: str, rounding: str = "nearest") -> Any:
        if rounding != "nearest":
            raise Unsupported("astype rounds to nearest")
        return x.astype(dtype)

    def to_bits(self, x: Any) -> Any:
        return x.view("int16").numpy().view(np.uint16)

    def from_bits(self, bits: Any, dtype: str) -> Any:
        return bits.view(dtype)

    def to_numpy(self, x: Any) -> Any:
        return x.numpy()

    def to_string(self, x: Any) -> Any:
        return [str(value).split()[-1].rstrip(".)") for value in x]

    def unique(
        self,
        x: Any,
        return_index: bool = False,
        return_inverse: bool = False,
        return_counts: bool = False,
        axis: int | None = None,
        index_dtype: str = "int64",
    ) -> Any:
        return paddle.unique(x, return_index, return_inverse, return_counts, axis, index_dtype)

    def unique_consecutive(
        self, x: Any, return_inverse: bool = False, return_counts: bool = False, axis: int | None = None
    ) -> Any:
        return paddle.unique_consecutive(x, return_inverse, return_counts, axis)


class Paddle(Framework):
    calls = Calls()
    conventions = Conventions(merges_nan=False, fan_layout="paddle")
    dtype_refusal = (
        r"kernel `\w+` is not registered. Selected wrong DataType `\w+`|incompatible array data type"
    )

    def __init__(self) -> None:
        self.calls._setup()

    def versions(self) -> dict[str, str]:
        return {"paddle": paddle.__version__}

    def load(self, array: np.ndarray) -> Any:
        # Paddle has no uint16, and takes a NumPy array of that type for bfloat16's bits.
        if array.dtype == np.uint16:
            return paddle.to_tensor(array.view(np.int16))
        return paddle.to_tensor(array.view(np.uint16) if array.dtype == ml_dtypes.bfloat16 else array)

    def read(self, tensor: Any) -> np.ndarray:
        array = tensor.numpy()
        return array.view(ml_dtypes.bfloat16) if tensor.dtype == paddle.bfloat16 else array

    def literal(self, array: np.ndarray) -> str:
        if array.dtype == ml_dtypes.bfloat16:
            return f"paddle.to_tensor(np.array({values_literal(array)}, np.float32)).astype('bfloat16')"
        view = ".view(np.int16)" if array.dtype == np.uint16 else ""
        return f"paddle.to_tensor(np.array({values_literal(array)}, np.{array.dtype.name}){view})"

    def reading(self, name: str, floating: bool) -> str:
        return f"{name}.astype('float64').numpy()" if floating else f"np.asarray({name})"
