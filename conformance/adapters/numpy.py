"""NumPy with ml_dtypes. It has no 16-bit samplers, so its users draw in float64 and cast."""

from typing import Any

import ml_dtypes
import numpy as np

from conformance.adapter import Conventions, Unsupported
from conformance.adapters.framework import Framework

Shape = tuple[int, ...]


class Calls:
    def _dtype(self, name: str) -> Any:
        return ml_dtypes.bfloat16 if name == "bfloat16" else getattr(np, name)

    def uniform(self, shape: Shape, *, low: float, high: float, dtype: str, seed: Any) -> Any:
        return np.random.default_rng(seed).uniform(low, high, shape).astype(self._dtype(dtype))

    def normal(self, shape: Shape, *, mean: float, std: float, dtype: str, seed: Any) -> Any:
        return np.random.default_rng(seed).normal(mean, std, shape).astype(self._dtype(dtype))

    def bernoulli(self, shape: Shape, *, p: float, dtype: str, seed: Any) -> Any:
        return np.random.default_rng(seed).binomial(1, p, shape).astype(self._dtype(dtype))

    def gamma(self, shape: Shape, *, alpha: float, beta: float, dtype: str, seed: Any) -> Any:
        return np.random.default_rng(seed).gamma(alpha, 1 / beta, shape).astype(self._dtype(dtype))

    def randint(self, shape: Shape, *, low: int, high: int, seed: Any) -> Any:
        return np.random.default_rng(seed).integers(low, high, shape)

    def permutation(self, n: int, *, seed: Any) -> Any:
        return np.random.default_rng(seed).permutation(n)

    def shuffle(self, x: Any, *, seed: Any, axis: int = 0) -> Any:
        return np.random.default_rng(seed).permutation(x, axis=axis)

    def multinomial(self, weights: Any, num_samples: int, *, seed: Any, replacement: bool = True) -> Any:
        rng = np.random.default_rng(seed)
        p = weights.astype(float)
        return np.apply_along_axis(lambda w: rng.choice(len(w), num_samples, replacement, w / w.sum()), -1, p)

    def successive(self, operator: str, shape: Shape, count: int, *, seed: Any, **keywords: Any) -> Any:
        rng = np.random.default_rng(seed)
        return np.stack([getattr(self, operator)(shape, seed=rng, **keywords) for _ in range(count)])

    def cast(self, x: Any, dtype: str, rounding: str = "nearest") -> Any:
        if rounding != "nearest":
            raise Unsupported("astype rounds to nearest")
        return x.astype(self._dtype(dtype))

    def to_bits(self, x: Any) -> Any:
        return x.view(np.uint16)

    def from_bits(self, bits: Any, dtype: str) -> Any:
        return bits.view(self._dtype(dtype))

    def to_numpy(self, x: Any) -> Any:
        return np.asarray(x)

    def to_string(self, x: Any) -> Any:
        return [str(value) for value in x]

    def unique(self, x: Any, **keywords: Any) -> Any:
        if keywords.keys() & {"sorted", "index_dtype"}:
            raise Unsupported("unique has no order of first appearance, and no index_dtype")
        return np.unique(x, **keywords)

    def unique_all(self, x: Any) -> Any:
        return np.unique_all(x)

    def unique_counts(self, x: Any) -> Any:
        return np.unique_counts(x)

    def unique_inverse(self, x: Any) -> Any:
        return np.unique_inverse(x)

    def unique_values(self, x: Any) -> Any:
        return np.unique_values(x)


class NumPy(Framework):
    calls = Calls()
    conventions = Conventions(closed_upper_bound=True)

    def versions(self) -> dict[str, str]:
        return {"numpy": np.__version__, "ml_dtypes": ml_dtypes.__version__}

    def reading(self, name: str, floating: bool) -> str:
        return f"{name}.astype(float)" if floating else name
