"""JAX, on the CPU and on CUDA, in its default configuration."""

import os
from typing import Any

import jax
import jax.numpy as jnp

from conformance.adapter import Conventions, Unavailable, Unsupported
from conformance.adapters.framework import Framework, array_literal

Shape = tuple[int, ...]


class Calls:
    platform = "cpu"

    def _setup(self) -> None:
        jax.config.update("jax_platforms", self.platform)

    def _key(self, seed: Any) -> Any:
        if seed is None:
            raise Unsupported("JAX has no unseeded draws")
        if isinstance(seed, int) and seed >= 2**63:
            raise Unsupported("a seed must fit int64")
        return jax.random.key(seed) if isinstance(seed, int) else seed

    def uniform(self, shape: Shape, *, low: float, high: float, dtype: str, seed: Any) -> Any:
        return jax.random.uniform(self._key(seed), shape, getattr(jnp, dtype), low, high)

    def normal(self, shape: Shape, *, mean: float, std: float, dtype: str, seed: Any) -> Any:
        if (mean, std) == (0, 1):
            return jax.random.normal(self._key(seed), shape, getattr(jnp, dtype))
        return mean + std * jax.random.normal(self._key(seed), shape, getattr(jnp, dtype))

    def truncated_normal(
        self, shape: Shape, *, mean: float, std: float, low: float, high: float, dtype: str, seed: Any
    ) -> Any:
        initializer = jax.nn.initializers.truncated_normal(
            std, lower=(low - mean) / std, upper=(high - mean) / std
        )
        if mean == 0:
            return initializer(self._key(seed), shape, getattr(jnp, dtype))
        return mean + initializer(self._key(seed), shape, getattr(jnp, dtype))

    def bernoulli(self, shape: Shape, *, p: float, dtype: str, seed: Any) -> Any:
        return jax.random.bernoulli(self._key(seed), p * 1.0, shape).astype(getattr(jnp, dtype))

    def gamma(self, shape: Shape, *, alpha: float, beta: float, dtype: str, seed: Any) -> Any:
        return jax.random.gamma(self._key(seed), alpha, shape, getattr(jnp, dtype)) / beta

    def randint(self, shape: Shape, *, low: int, high: int, seed: Any) -> Any:
        if high - low > 2**48:
            raise Unsupported("documents a bias unless the range is far smaller than 2^64")
        if max(abs(low), high) < 2**16:
            return jax.random.randint(self._key(seed), shape, low, high)
        # JAX documents a bias unless the range is small for the type, so a wide one takes int64.
        with jax.enable_x64():
            return jax.random.randint(self._key(seed), shape, low, high)

    def permutation(self, n: int, *, seed: Any) -> Any:
        return jax.random.permutation(self._key(seed), n)

    def shuffle(self, x: Any, *, seed: Any, axis: int = 0) -> Any:
        if x.dtype.itemsize == 8 and (x.astype(f"{x.dtype.kind}4") != x).any():
            raise Unsupported("64-bit types are off by default")
        return jax.random.permutation(self._key(seed), x, axis)

    def multinomial(self, weights: Any, num_samples: int, *, seed: Any, replacement: bool = True) -> Any:
        shape = (num_samples, *weights.shape[:-1])
        return jax.random.categorical(self._key(seed), jnp.log(weights), shape=shape, replace=replacement).T

    def _scaled(self, scale: float, mode: str, law: str, shape: Shape, dtype: str, seed: Any) -> Any:
        """What `glorot_uniform`, `he_normal` and the rest are defined as."""
        initializer = jax.nn.initializers.variance_scaling(scale, mode, law)  # type: ignore[arg-type]
        return initializer(self._key(seed), shape, getattr(jnp, dtype))

    def xavier_uniform_(self, shape: Shape, *, dtype: str, seed: Any, gain: float = 1.0) -> Any:
        return self._scaled(gain**2, "fan_avg", "uniform", shape, dtype, seed)

    def xavier_normal_(self, shape: Shape, *, dtype: str, seed: Any, gain: float = 1.0) -> Any:
        return self._scaled(gain**2, "fan_avg", "truncated_normal", shape, dtype, seed)

    def kaiming_uniform_(self, shape: Shape, *, dtype: str, seed: Any, mode: str = "fan_in") -> Any:
        return self._scaled(2.0, mode, "uniform", shape, dtype, seed)

    def kaiming_normal_(self, shape: Shape, *, dtype: str, seed: Any, mode: str = "fan_in") -> Any:
        return self._scaled(2.0, mode, "truncated_normal", shape, dtype, seed)

    def lecun_uniform_(self, shape: Shape, *, dtype: str, seed: Any) -> Any:
        return self._scaled(1.0, "fan_in", "uniform", shape, dtype, seed)

    def lecun_normal_(self, shape: Shape, *, dtype: str, seed: Any) -> Any:
        return self._scaled(1.0, "fan_in", "truncated_normal", shape, dtype, seed)

    def orthogonal_(self, shape: Shape, *, dtype: str, seed: Any, gain: float = 1.0) -> Any:
        return jax.nn.initializers.orthogonal(gain)(self._key(seed), shape, getattr(jnp, dtype))

    def successive(self, operator: str, shape: Shape, count: int, *, seed: Any, **keywords: Any) -> Any:
        keys = jax.random.split(self._key(seed), count)
        return jnp.stack([getattr(self, operator)(shape, seed=key, **keywords) for key in keys])

    def cast(self, x: Any, dtype: str, rounding: str = "nearest") -> Any:
        if rounding != "nearest":
            raise Unsupported("astype rounds to nearest")
        with jax.enable_x64():
            return jnp.asarray(x).astype(getattr(jnp, dtype))

    def to_bits(self, x: Any) -> Any:
        return jax.lax.bitcast_convert_type(x, jnp.uint16)

    def from_bits(self, bits: Any, dtype: str) -> Any:
        return jax.lax.bitcast_convert_type(bits, getattr(jnp, dtype))

    def to_numpy(self, x: Any) -> Any:
        return jax.device_get(jnp.asarray(x))

    def to_string(self, x: Any) -> Any:
        return [str(value) for value in jnp.asarray(x)]

    def unique(self, x: Any, **keywords: Any) -> Any:
        if keywords.keys() & {"sorted", "index_dtype"}:
            raise Unsupported("unique has no order of first appearance, and no index_dtype")
        if x.dtype.itemsize == 8:
            raise Unsupported("64-bit types are off by default")
        return jnp.unique(x, **keywords)

    def unique_all(self, x: Any) -> Any:
        return jnp.unique_all(x)

    def unique_counts(self, x: Any) -> Any:
        return jnp.unique_counts(x)

    def unique_inverse(self, x: Any) -> Any:
        return jnp.unique_inverse(x)

    def unique_values(self, x: Any) -> Any:
        return jnp.unique_values(x)


class CudaCalls(Calls):
    platform = "cuda"


class Jax(Framework):
    calls = Calls()
    conventions = Conventions(fan_layout="jax", truncates_normal_initializers=True, flushes_subnormals=True)
    dtype_refusal = r"Unsupported dtype \w+"

    def __init__(self) -> None:
        self.calls._setup()

    def versions(self) -> dict[str, str]:
        return {"jax": jax.__version__}

    def literal(self, array: Any) -> str:
        return array_literal(array, "jnp")


class JaxCuda(Jax):
    calls = CudaCalls()

    def __init__(self) -> None:
        # Other processes of the run use the card too.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        super().__init__()
        try:
            self.card = jax.devices()[0].device_kind
        except (RuntimeError, AssertionError) as error:
            raise Unavailable(f"JAX finds no CUDA device. {error}") from None

    def accelerator(self) -> str:
        return self.card
