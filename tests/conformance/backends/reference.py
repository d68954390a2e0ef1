"""A whole, correct backend that shares no code with `impl` or the oracle. Faults are planted in it."""

import math
import secrets

import gfloat
import ml_dtypes
import numpy as np
import randomgen
from gfloat import formats
from scipy import special

from conformance.adapter import Adapter, Conventions
from tests.conformance.backends.arithmetic import inner_bounds, to, wide
from tests.conformance.backends.distinct import Distinct

GFLOAT = {
    "bfloat16": formats.format_info_bfloat16,
    "float16": formats.format_info_binary16,
    "float32": formats.format_info_binary32,
}
MODES = {"nearest": gfloat.RoundMode.TiesToEven, "toward_zero": gfloat.RoundMode.TowardZero}


class Samplers(Adapter):
    """The samplers and initializers, in terms of `unit` and `finish`."""

    def words(self, operator, size, seed, offset=0):
        seed, call = seed if isinstance(seed, tuple) else (secrets.randbits(64) if seed is None else seed, 0)
        counter = (operator << 120 | call << 64 | offset // 4) - 1  # randomgen steps before each block.
        bits = randomgen.Philox(key=seed, counter=counter % 2**128, number=4, width=32)
        return bits.random_raw(size + offset % 4)[offset % 4 :]

    def unit(self, operator, size, seed, offset=0):
        return (self.words(operator, size, seed, offset) + 0.5) / 2**32

    def finish(self, x, low, high, closed, dtype):
        return to(np.clip(x, *inner_bounds(low, high, closed, dtype)), dtype)

    def uniform(self, shape, *, low, high, dtype, seed, offset=0, diag_num=0, diag_step=0, diag_val=1):
        if not -(largest := float(ml_dtypes.finfo(dtype).max)) <= low <= high <= largest:
            raise ValueError(f"bad bounds {low} and {high}")
        if low == high:
            return to(np.full(shape, low), dtype)
        x = self.uniform_values(self.unit(0, math.prod(shape), seed, offset), low, high, dtype)
        x[: diag_num * (diag_step + 1) : diag_step + 1] = diag_val
        return x.reshape(shape)

    def uniform_values(self, u, low, high, dtype):
        return self.finish(low + u * (high - low), low, high, self.conventions.closed_upper_bound, dtype)

    def normal(self, shape, *, mean, std, dtype, seed, offset=0):
        z = special.ndtri(self.unit(1, math.prod(shape), seed, offset))
        return self.finish(mean + std * z, -np.inf, np.inf, True, dtype).reshape(shape)

    def truncated_normal(self, shape, *, mean, std, low, high, dtype, seed, offset=0):
        u, sign = self.unit(2, math.prod(shape), seed, offset), -1 if low > mean else 1
        a, b = special.ndtr(sign * (np.array([low, high]) - mean) / std)
        x = mean + sign * std * special.ndtri(a + wide(u) * (b - a))
        return self.finish(x, low, high, True, dtype).reshape(shape)

    def bernoulli(self, shape, *, p, dtype, seed, offset=0):
        return to(self.unit(3, math.prod(shape), seed, offset) < p, dtype).reshape(shape)

    def fans(self, shape):
        if self.conventions.fan_layout == "jax":
            return math.prod(shape[:-1]), math.prod(shape[:-2]) * shape[-1]
        return math.prod(shape[1:]), shape[0] * math.prod(shape[2:])

    def _scaled(self, law, shape, variance, **keywords):
        if law == "uniform":
            return self.uniform(shape, low=-math.sqrt(3 * variance), high=math.sqrt(3 * variance), **keywords)
        if law == "normal" and not self.conventions.truncates_normal_initializers:
            return self.normal(shape, mean=0, std=math.sqrt(variance), **keywords)
        std = math.sqrt(variance) / 0.8796256610342398
        return self.truncated_normal(shape, mean=0, std=std, low=-2 * std, high=2 * std, **keywords)

    def _xavier(self, law, shape, gain=1, **keywords):
        return self._scaled(law, shape, 2 * gain**2 / sum(self.fans(shape)), **keywords)

    def _kaiming(self, law, shape, a=0, mode="fan_in", nonlinearity="leaky_relu", **keywords):
        gains = {"tanh": 5 / 3, "relu": 2**0.5, "selu": 0.75, "leaky_relu": math.sqrt(2 / (1 + a**2))}
        gain = gains.get(nonlinearity, 1)
        return self._scaled(law, shape, gain**2 / max(self.fans(shape)[mode == "fan_out"], 1), **keywords)

    def xavier_uniform_(self, shape, **keywords):
        return self._xavier("uniform", shape, **keywords)

    def xavier_normal_(self, shape, **keywords):
        return self._xavier("normal", shape, **keywords)

    def kaiming_uniform_(self, shape, **keywords):
        return self._kaiming("uniform", shape, **keywords)

    def kaiming_normal_(self, shape, **keywords):
        return self._kaiming("normal", shape, **keywords)

    def lecun_uniform_(self, shape, **keywords):
        return self._scaled("uniform", shape, 1 / max(self.fans(shape)[0], 1), **keywords)

    def lecun_normal_(self, shape, **keywords):
        return self._scaled("truncated", shape, 1 / max(self.fans(shape)[0], 1), **keywords)


class Reference(Samplers, Distinct):
    conventions = Conventions(stream=True)

    def philox(self, counter, key):
        counter, key = (int.from_bytes(words.astype("<u4").tobytes(), "little") for words in (counter, key))
        bits = randomgen.Philox(key=key, counter=(counter - 1) % 2**128, number=4, width=32)
        return bits.random_raw(4).astype(np.uint32)

    def rng(self, seed):
        return np.random.default_rng(seed)

    def gamma(self, shape, *, alpha, beta, dtype, seed):
        return self.finish(self.rng(seed).gamma(alpha, 1 / beta, shape), 1e-300, np.inf, True, dtype)

    def randint(self, shape, *, low, high, seed):
        return self.rng(seed).integers(low, high, shape)

    def permutation(self, n, *, seed):
        return self.rng(seed).permutation(n)

    def shuffle(self, x, *, seed, axis=0):
        return x.take(self.permutation(x.shape[axis], seed=seed), axis)

    def random_crop(self, x, size, *, seed):
        corner = self.rng(seed).integers(np.subtract(x.shape, size) + 1)
        return x[tuple(map(slice, corner, corner + size))]

    def multinomial(self, weights, num_samples, *, seed, replacement=True):
        rng, w = self.rng(seed), wide(weights)
        if not replacement:
            return np.argsort(-w / rng.exponential(size=w.shape))[..., :num_samples]
        cdf, u = np.cumsum(w, axis=-1), rng.random((*w.shape[:-1], num_samples))
        if w.ndim == 1:
            return cdf.searchsorted(u * cdf[-1], side="right")
        return np.sum(cdf[:, None] <= (u * cdf[:, -1:])[..., None], axis=-1)

    def uniform_rows(self, rows, shape, **keywords):
        return np.stack(
            [self.uniform(shape[1:], offset=row * math.prod(shape[1:]), **keywords) for row in rows]
        )

    def orthogonal_(self, shape, *, dtype, seed, gain=1):
        rows, columns = shape[0], math.prod(shape[1:])
        q = self.basis(self.rng(seed).normal(size=(max(rows, columns), min(rows, columns))))
        return to(gain * (q if rows >= columns else q.T), dtype).reshape(shape)

    def basis(self, matrix):
        q, r = np.linalg.qr(matrix)
        return q * np.sign(np.diag(r))

    def bilinear_(self, shape, *, dtype):
        half = (shape[-1] + 1) // 2
        tent = 1 - np.abs(np.arange(shape[-1]) - (half - 1 if shape[-1] % 2 else half - 0.5)) / half
        return to(np.broadcast_to(tent * tent[:, None], shape), dtype)

    def strided(self, operator, shape, layout, **keywords):
        return np.asfortranarray(getattr(self, operator)(shape, **keywords))

    def threaded(self, operator, shape, threads, **keywords):
        return getattr(self, operator)(shape, **keywords)

    def sharded(self, operator, shape, shards, **keywords):
        parts = np.array_split(np.arange(shape[0]), shards)
        draw, row = getattr(self, operator), math.prod(shape[1:])
        return np.concatenate([draw((len(p), *shape[1:]), offset=int(p[0]) * row, **keywords) for p in parts])

    def successive(self, operator, shape, count, *, seed, **keywords):
        return np.stack(
            [getattr(self, operator)(shape, seed=(seed, call), **keywords) for call in range(count)]
        )

    def exact(self, x):
        """Integers are cut to 40 bits and a sticky one, which rounds as they do."""
        if x.dtype.kind != "i":
            return wide(x)
        cuts = [(abs(n), max(n.bit_length() - 40, 0)) for n in x.tolist()]
        return np.copysign([float((n >> k | bool(n % 2**k)) << k) for n, k in cuts], x)

    def cast(self, x, dtype, rounding="nearest", seed=None):
        x = self.exact(x)
        with np.errstate(all="ignore"):
            if rounding in MODES:
                # gfloat is slow, and long inputs hold few values.
                bits, inverse = np.unique(x.view(np.uint64), return_inverse=True)
                rounded = gfloat.round_ndarray(GFLOAT[dtype], bits.view(float), MODES[rounding])
                return to(to(rounded, dtype)[inverse], dtype)
            inner = Reference.cast(self, x, dtype, "toward_zero")
            outer = np.nextafter(inner, to(np.copysign(np.inf, x), dtype))
            fraction = (x - wide(inner)) / (wide(outer) - wide(inner))
            up = np.floor(fraction * 2**32) + self.words(4, x.size, seed).reshape(x.shape) >= 2**32
        return np.where(np.isfinite(wide(outer)), np.where(up, outer, inner), to(x, dtype))

    def to_bits(self, x):
        return x.view(np.uint16)

    def from_bits(self, bits, dtype):
        return bits.view(dtype)

    def to_numpy(self, x):
        return x.copy()

    def to_torch(self, x):
        return x.copy()

    def to_string(self, x):
        values = wide(x)
        left = np.isfinite(values) & (values != 0)
        usable = np.where(left, values, 1)
        for digits in range(5):
            power = np.floor(np.log10(np.abs(usable))) - digits
            for whole in np.floor(usable / 10**power), np.ceil(usable / 10**power):
                decimal = np.where(power < 0, whole / 10**-power, whole * 10**power)
                fits = left & (wide(Reference.cast(self, decimal, x.dtype.name)) == usable)
                values[fits], left = decimal[fits], left & ~fits
        return [f"{value:.5g}" for value in values.tolist()]
