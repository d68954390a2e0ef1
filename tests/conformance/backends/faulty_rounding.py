"""Faults in `cast` at some sizes and from some types, and in stochastic rounding."""

import numpy as np

from tests.conformance.backends.arithmetic import to, wide
from tests.conformance.backends.planting import caught_by
from tests.conformance.backends.reference import Reference


class _AddsNoise(Reference):
    """The usual recipe for bfloat16, which is right for finite values if its noise is."""

    def noise(self, x, seed):
        return self.rng(seed).integers(2**16, size=x.shape, dtype=np.uint32)

    def cast(self, x, dtype, rounding, seed):
        bits = to(x, "float32").view(np.uint32) + self.noise(x, seed)
        return np.asarray(bits >> 16).astype(np.uint16).view(dtype)


@caught_by({"cast.small_steps[bfloat16]": "is drawn 0 times", "cast.unbiased[bfloat16,1/65536]": "is biased"})
class RoundsWithTenRandomBits(_AddsNoise):
    def noise(self, x, seed):
        return super().noise(x, seed) >> 6 << 6


@caught_by({"cast.exact[bfloat16]": "bfloat16 holds 1.0"})
class DrawsNoiseUpToAWholeStep(_AddsNoise):
    def noise(self, x, seed):
        return super().noise(x, seed) + 1


@caught_by({"seed.distinct[cast]": "come again", "seed.unseeded[cast]": "come again"})
class UsesTheSameNoiseOnEveryCall(_AddsNoise):
    def noise(self, x, seed):
        return super().noise(x, 0)


@caught_by({"size.matrices[cast,bfloat16]": "come again from [1, 0]"})
class UsesTheSameNoiseForEveryRow(_AddsNoise):
    def noise(self, x, seed):
        return super().noise(x[0], seed)


@caught_by({"cast.rate[bfloat16,float32]": "Rounding -1.00"})
class RoundsNegativesToNearest(Reference):
    def cast(self, x, dtype, rounding, seed):
        return np.where(x < 0, super().cast(x, dtype), super().cast(x, dtype, rounding, seed))


@caught_by({"cast.subnormal_rate[float16]": "is biased"})
class AddsNoiseAtAFixedBit(Reference):
    def cast(self, x, dtype, rounding, seed):
        noise = self.rng(seed).integers(2**13, size=x.shape, dtype=np.uint32)
        return to(((x.view(np.uint32) + noise) >> 13 << 13).view(np.float32), dtype)


@caught_by({"cast.mixed[float16]": "Beside values of other sizes"})
class ScalesNoiseByTheFirstValue(Reference):
    def cast(self, x, dtype, rounding, seed):
        step = wide(np.spacing(np.abs(super().cast(x.flat[:1], dtype, "toward_zero"))))
        return to(x + step * self.rng(seed).uniform(-0.5, 0.5, x.shape), dtype)


@caught_by({"cast.shapes[float16,nearest]": "at flat position"})
class TruncatesTheTail(Reference):
    def cast(self, x, dtype):
        in_tail = np.arange(x.size).reshape(x.shape) >= x.size // 8 * 8
        return np.where(in_tail, super().cast(x, dtype, "toward_zero"), super().cast(x, dtype))


@caught_by(
    {"cast.shapes[bfloat16,nearest]": "column-major", "round_trip.shapes[float16,cast]": "column-major"}
)
class ReadsInMemoryOrder(Reference):
    def cast(self, x, dtype):
        return super().cast(x.ravel("K").reshape(x.shape), dtype)


@caught_by({"cast.long[bfloat16]": "position 131,072 holds 0"}, draws=2**14)
class LaunchesTooFewBlocks(Reference):
    def cast(self, x, dtype):
        return super().cast(np.where(np.arange(x.size) < 2**17, x, 0), dtype)


@caught_by(
    {"cast.sources[bfloat16,int64]": "are wrong: the int64", "cast.sources[bfloat16,float64]": "are wrong"}
)
class CastsThroughFloat16(Reference):
    def exact(self, x):
        return wide(to(x, "float16"))


@caught_by(
    {
        "cast.input[stochastic]": "cast changed its input",
        "unique.input[float16]": "unique changed its input",
        "multinomial.input[replacing]": "multinomial changed its input",
    }
)
class WorksInPlace(Reference):
    def cast(self, x, dtype, **options):
        x[:] = super().cast(x, dtype, **options)
        return to(x, dtype)

    def unique(self, x):
        x.sort()
        return super().unique(x)

    def multinomial(self, weights, num_samples, *, seed):
        weights /= weights.sum()
        return super().multinomial(weights, num_samples, seed=seed)
