"""Correct samplers that differ from the reference in generator, algorithm, rounding law and conventions."""

import math

import numpy as np

from conformance.adapter import Conventions
from tests.conformance.backends.arithmetic import flushed, inner_bounds, step, to, wide
from tests.conformance.backends.distinct import Distinct
from tests.conformance.backends.reference import Reference, Samplers


class _Sequential(Samplers):
    """On one of NumPy's generators, which reaches an offset by drawing up to it."""

    bits = np.random.PCG64

    def rng(self, operator, seed):
        return np.random.Generator(self.bits(None if seed is None else [operator, seed]))

    def unit(self, operator, size, seed, offset=0):
        return self.rng(operator, seed).random(offset + size)[offset:]


class Rejecting(_Sequential):
    """The Mersenne Twister, nearest with rejection, and the ziggurat."""

    bits = np.random.MT19937

    def _kept(self, draw, shape, offset, low, high, closed, dtype):
        first, last = inner_bounds(low, high, closed, dtype)
        size, kept = offset + math.prod(shape), np.empty(0, dtype)
        while len(kept) < size:
            x = to(draw(size), dtype)
            kept = np.concatenate([kept, x[(first <= wide(x)) & (wide(x) <= last)]])
        return kept[offset:size].reshape(shape)

    def uniform(self, shape, *, low, high, dtype, seed, offset=0):
        same = super().uniform((1,), low=low, high=high, dtype=dtype, seed=seed)  # Refuses bad bounds too.
        if low == high:
            return np.full(shape, same[0])
        rng = self.rng(0, seed)
        return self._kept(lambda n: rng.uniform(low, high, n), shape, offset, low, high, False, dtype)

    def normal(self, shape, *, mean, std, dtype, seed, offset=0):
        return self.truncated_normal(
            shape, mean=mean, std=std, low=-np.inf, high=np.inf, dtype=dtype, seed=seed, offset=offset
        )

    def truncated_normal(self, shape, *, mean, std, low, high, dtype, seed, offset=0):
        if not low <= mean <= high:
            return super().truncated_normal(
                shape, mean=mean, std=std, low=low, high=high, dtype=dtype, seed=seed
            )
        rng = self.rng(2, seed)
        return self._kept(lambda n: rng.normal(mean, std, n), shape, offset, low, high, True, dtype)


class RoundingDown(_Sequential):
    """SFC64, rounded down."""

    bits = np.random.SFC64

    def finish(self, x, low, high, closed, dtype):
        x = np.clip(x, *inner_bounds(low, high, closed, dtype))
        nearest = to(x, dtype)
        return np.where(wide(nearest) > x, step(nearest, -1), nearest)


class Float32(_Sequential):
    """24 random bits, float32 arithmetic and Box-Muller, as most accelerators have."""

    def unit(self, operator, size, seed, offset=0):
        return self.rng(operator, seed).random(offset + size, np.float32)[offset:]

    def uniform_values(self, u, low, high, dtype):
        # In halves, which cannot overflow.
        x = 2 * (np.float32(low / 2) + u * np.float32(high / 2 - low / 2))
        return self.finish(x, low, high, False, dtype)

    def normal(self, shape, *, mean, std, dtype, seed, offset=0):
        u, v = self.unit(1, 2 * math.prod(shape), seed, 2 * offset).reshape(-1, 2).T
        z = np.sqrt(-2 * np.log(1 - u)) * np.cos(np.float32(math.tau) * v)
        return to(np.float32(mean) + np.float32(std) * z, dtype).reshape(shape)

    def truncated_normal(self, shape, **keywords):
        return _Centred().truncated_normal(shape, **keywords)


class _Centred(Float32):
    """An inverse CDF must not be given 0."""

    truncated_normal = Samplers.truncated_normal

    def unit(self, operator, size, seed, offset=0):
        return wide(super().unit(operator, size, seed, offset)) + 2.0**-25


class OtherConventions(_Sequential, Distinct):
    """Philox4x64, with every convention the other way."""

    bits = np.random.Philox
    conventions = Conventions(
        closed_upper_bound=True,
        merges_nan=False,
        order="first",
        fan_layout="jax",
        truncates_normal_initializers=True,
        seed_zero_is_random=True,
    )

    def rng(self, operator, seed):
        return super().rng(operator, seed or None)


class ChannelsLast(Samplers):
    """Its convolutions are (out, *kernel, in), and only its own `fans` says so."""

    def fans(self, shape):
        return math.prod(shape[1:]), math.prod(shape[:-1])


class DeclaresChannelsLast(ChannelsLast):
    conventions = Conventions(fan_layout="mlx")


class Flushing(Reference):
    conventions = Conventions(flushes_subnormals=True)

    def exact(self, x):
        return flushed(super().exact(x))

    def finish(self, x, low, high, closed, dtype):
        return super().finish(flushed(x), low, high, closed, dtype)

    def unique(self, x, **keywords):
        return super().unique(flushed(x), **keywords)
