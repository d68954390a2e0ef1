"""TensorFlow, with Keras's initializers."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from conformance.adapter import Conventions, Unsupported
from conformance.adapters.framework import Framework
from conformance.adapters.literals import values_literal

Shape = tuple[int, ...]
Seed = int | None


class Calls:
    def _setup(self) -> None:
        tf.config.set_visible_devices([], "GPU")

    def _seed(self, seed: Seed) -> None:
        if seed is not None:
            tf.random.set_seed(seed)

    def uniform(self, shape: Shape, *, low: float, high: float, dtype: str, seed: Seed) -> Any:
        self._seed(seed)
        return tf.random.uniform(shape, low, high, getattr(tf, dtype))

    def normal(self, shape: Shape, *, mean: float, std: float, dtype: str, seed: Seed) -> Any:
        self._seed(seed)
        return tf.random.normal(shape, mean, std, getattr(tf, dtype))

    def truncated_normal(
        self, shape: Shape, *, mean: float, std: float, low: float, high: float, dtype: str, seed: Seed
    ) -> Any:
        if (low, high) == (mean - 2 * std, mean + 2 * std):
            self._seed(seed)
            return tf.random.truncated_normal(shape, mean, std, getattr(tf, dtype))
        if dtype == "bfloat16" or seed is None:
            raise Unsupported("in bfloat16, or unseeded, the cut is always at two sigmas")
        if -low == high == float("inf"):
            raise Unsupported("refuses a window with no finite bound")
        parameters = tf.constant([mean, std, low, high], getattr(tf, dtype))
        return tf.random.stateless_parameterized_truncated_normal(shape, [seed, 0], *parameters)

    def bernoulli(self, shape: Shape, *, p: float, dtype: str, seed: Seed) -> Any:
        """The elements that dropout drops."""
        if p == 1:
            raise Unsupported("a dropout rate must be under 1")
        self._seed(seed)
        dropped = tf.nn.dropout(tf.ones(shape, getattr(tf, dtype)), p * 1.0) == 0
        return tf.cast(dropped, getattr(tf, dtype))

    def gamma(self, shape: Shape, *, alpha: float, beta: float, dtype: str, seed: Seed) -> Any:
        if dtype == "float16" and alpha < 1:
            raise Unsupported("documents a lump at the smallest normal value when alpha is small")
        self._seed(seed)
        if dtype == "bfloat16":
            return tf.cast(tf.random.gamma(shape, alpha, beta), tf.bfloat16)
        return tf.random.gamma(shape, alpha, beta, getattr(tf, dtype))

    def randint(self, shape: Shape, *, low: int, high: int, seed: Seed) -> Any:
        if high - low > 2**48:
            raise Unsupported("documents a bias unless the range is far smaller than 2^64")
        self._seed(seed)
        return tf.random.uniform(shape, low, high, tf.int64)

    def permutation(self, n: int, *, seed: Seed) -> Any:
        self._seed(seed)
        return tf.random.shuffle(tf.range(n))

    def shuffle(self, x: Any, *, seed: Seed) -> Any:
        self._seed(seed)
        return tf.random.shuffle(x)

    def random_crop(self, x: Any, size: Shape, *, seed: Seed) -> Any:
        self._seed(seed)
        return tf.image.random_crop(x, size)

    def multinomial(self, weights: Any, num_samples: int, *, seed: Seed) -> Any:
        self._seed(seed)
        logits = tf.reshape(tf.math.log(weights), (-1, weights.shape[-1]))
        return tf.reshape(tf.random.categorical(logits, num_samples), (*weights.shape[:-1], num_samples))

    def _scaled(self, scale: float, mode: str, law: str, shape: Shape, dtype: str, seed: Seed) -> Any:
        """What `GlorotUniform`, `HeNormal` and the rest are defined as."""
        return keras.initializers.VarianceScaling(scale, mode, law, seed=seed)(shape, dtype)

    def xavier_uniform_(self, shape: Shape, *, dtype: str, seed: Seed, gain: float = 1.0) -> Any:
        return self._scaled(gain**2, "fan_avg", "uniform", shape, dtype, seed)

    def xavier_normal_(self, shape: Shape, *, dtype: str, seed: Seed, gain: float = 1.0) -> Any:
        return self._scaled(gain**2, "fan_avg", "truncated_normal", shape, dtype, seed)

    def kaiming_uniform_(self, shape: Shape, *, dtype: str, seed: Seed, mode: str = "fan_in") -> Any:
        return self._scaled(2.0, mode, "uniform", shape, dtype, seed)

    def kaiming_normal_(self, shape: Shape, *, dtype: str, seed: Seed, mode: str = "fan_in") -> Any:
        return self._scaled(2.0, mode, "truncated_normal", shape, dtype, seed)

    def lecun_uniform_(self, shape: Shape, *, dtype: str, seed: Seed) -> Any:
        return self._scaled(1.0, "fan_in", "uniform", shape, dtype, seed)

    def lecun_normal_(self, shape: Shape, *, dtype: str, seed: Seed) -> Any:
        return self._scaled(1.0, "fan_in", "truncated_normal", shape, dtype, seed)

    def orthogonal_(self, shape: Shape, *, dtype: str, seed: Seed, gain: float = 1.0) -> Any:
        return keras.initializers.Orthogonal(gain, seed=seed)(shape, dtype)

    def successive(self, operator: str, shape: Shape, count: int, *, seed: Seed, **keywords: Any) -> Any:
        self._seed(seed)
        return tf.stack([getattr(self, operator)(shape, seed=None, **keywords) for _ in range(count)])

    def cast(self, x: Any, dtype: str, rounding: str = "nearest") -> Any:
        if rounding != "nearest":
            raise Unsupported("tf.cast rounds to nearest")
        return tf.cast(x, getattr(tf, dtype))

    def to_bits(self, x: Any) -> Any:
        return tf.bitcast(x, tf.uint16)

    def from_bits(self, bits: Any, dtype: str) -> Any:
        return tf.bitcast(bits, getattr(tf, dtype))

    def to_numpy(self, x: Any) -> Any:
        return x.numpy()

    def to_string(self, x: Any) -> Any:
        return [str(value).removeprefix("tf.Tensor(").split(",")[0] for value in x]

    def unique(
        self, x: Any, return_inverse: bool = False, return_counts: bool = False, axis: int | None = None
    ) -> Any:
        if axis is None:
            values, inverse, counts = tf.unique_with_counts(tf.reshape(x, [-1]))
        else:
            values, inverse, counts = tf.raw_ops.UniqueWithCountsV2(x=x, axis=[axis])
        if return_inverse:
            inverse = tf.reshape(inverse, x.shape if axis is None else [-1])
            return (values, inverse, counts) if return_counts else (values, inverse)
        return (values, counts) if return_counts else values


class TensorFlow(Framework):
    calls = Calls()
    conventions = Conventions(
        merges_nan=False,
        order="first",
        fan_layout="jax",
        truncates_normal_initializers=True,
        flushes_subnormals=True,
    )
    dtype_refusal = r"Value for attr '\w+' of \w+ is not in the list of allowed values"

    def __init__(self) -> None:
        self.calls._setup()

    def versions(self) -> dict[str, str]:
        return {"tensorflow": tf.__version__, "keras": keras.__version__}

    def load(self, array: Any) -> Any:
        return tf.constant(array)

    def read(self, tensor: Any) -> np.ndarray:
        return np.asarray(tensor.numpy())

    def literal(self, array: Any) -> str:
        return f"tf.constant(np.array({values_literal(array)}, tf.{array.dtype.name}.as_numpy_dtype))"
