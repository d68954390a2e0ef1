"""Faults in the laws of the continuous samplers."""

import numpy as np
from scipy import special

from conformance.adapter import Conventions
from tests.conformance.backends.arithmetic import step, to, wide
from tests.conformance.backends.correct import RoundingDown
from tests.conformance.backends.planting import caught_by
from tests.conformance.backends.reference import Reference


class Unpinned(Reference):
    """Claims no stream, so any legitimate law would do."""

    conventions = Conventions()


@caught_by(
    {
        "uniform.range[bfloat16,0..1]": "outside [0, 1)",
        "uniform.range[bfloat16,100..101]": "run from 100 to 101",
        "uniform.bounds[bfloat16,-0.0366..0.0366]": "outside [-0.0366, 0.0366)",
        "uniform.law[bfloat16,0..1]": "fits is nearest unclamped.",
        "uniform.law[float16,0..1]": "fits is nearest unclamped.",
        "uniform.no_value[bfloat16]": "yet the call returned 1.",
        "truncated_normal.bounds[bfloat16,0,0.02,-0.04..0.04]": "outside [-0.04, 0.04]",
        "truncated_normal.law[bfloat16,0,0.02,-0.04..0.04]": "fits is nearest unclamped.",
        "init.bounds[kaiming-fan_out]": "are outside",
        "init.law[kaiming-fan_out,uniform]": "fits is nearest unclamped.",
    }
)
class DrawsThenCasts(Unpinned):
    def finish(self, x, low, high, closed, dtype):
        return to(x, dtype)


@caught_by(
    {
        "uniform.ends[bfloat16,0..1]": "The value 0 is drawn",
        "uniform.law[bfloat16,0..1]": "fits is nearest with the top wrapped to the bottom.",
    }
)
class WrapsTheTop(Unpinned):
    def uniform_values(self, u, low, high, dtype):
        x = to(low + u * (high - low), dtype)
        return np.where(wide(x) >= high, to(low, dtype), x)


@caught_by(
    {
        "uniform.resolution[bfloat16,0..1]": "There are 128 distinct values",
        "uniform.bias[bfloat16,0..1]": "standard errors below",
        "uniform.law[bfloat16,0..1]": "fits is a coarse grid of 128 points.",
        "normal.tails[bfloat16,0,1]": "thin or missing",
        "normal.resolution[bfloat16,0,1]": "There are 128 distinct values",
        "normal.bias[bfloat16,0,1]": "The mean",
        "normal.law[bfloat16,0,1]": "a coarse grid of 128",
        "truncated_normal.tails[bfloat16,0,0.02,-2..2]": "too heavy. The value -2 is drawn",
        "bernoulli.rate[bfloat16,0.001]": "is drawn",
    },
    draws=2**21,
)
class SevenBits(Unpinned):
    def unit(self, operator, size, seed, offset=0):
        return np.floor(super().unit(operator, size, seed, offset) * 128) / 128 + (operator == 1) / 512


@caught_by({"uniform.law[bfloat16,0..1]": "fits is a coarse grid of 65,536 points."}, draws=2**22)
class SixteenBits(Unpinned):
    def uniform_values(self, u, low, high, dtype):
        return to(np.floor(u * 2**16) / 2**16, dtype)


@caught_by({"uniform.resolution[bfloat16,0..1]": "The value 0.00634766 is drawn 0 times"}, draws=2**21)
class LosesOneValue(Unpinned):
    def uniform_values(self, u, low, high, dtype):
        x = super().uniform_values(u, low, high, dtype)
        return np.where(wide(x) == 13 / 2048, step(x, 1), x)


@caught_by(
    {
        "uniform.law[bfloat16,-1..1]": "fits is truncation toward zero.",
        "uniform.law[float16,-1..1]": "fits is truncation toward zero.",
        "normal.law[bfloat16,0,1]": "fits is truncation toward zero.",
    },
    draws=2**22,
)
class Truncates(Unpinned):
    def finish(self, x, low, high, closed, dtype):
        nearest = to(x, dtype)
        return (nearest.view(np.uint16) - (np.abs(wide(nearest)) > np.abs(x))).view(dtype)


@caught_by({"uniform.law[bfloat16,100..101]": "fits is round down, not the stream's nearest with clamp."})
class LeavesItsOwnLaw(RoundingDown):
    conventions = Conventions(stream=True)


@caught_by({"uniform.finite[float16,-60000..60000]": "262,144 of 262,144 values are NaN or infinite"})
class OverflowsTheSpan(Unpinned):
    def uniform_values(self, u, low, high, dtype):
        return to(low + u * wide(to(high - low, dtype)), dtype)


@caught_by(
    {"uniform.law[bfloat16,0.1..0.3]": "nearest with clamp, on bounds rounded to bfloat16."}, draws=2**22
)
class RoundsItsBounds(Unpinned):
    def uniform_values(self, u, low, high, dtype):
        return super().uniform_values(u, float(to(low, dtype)), float(to(high, dtype)), dtype)


@caught_by({"normal.law[bfloat16,0,0.02]": "fits is rounding twice, before and after scaling."})
class RoundsTwice(Unpinned):
    def normal(self, shape, *, mean, std, dtype, seed):
        return to(mean + std * wide(super().normal(shape, mean=0, std=1, dtype=dtype, seed=seed)), dtype)


@caught_by(
    {
        "uniform.law[bfloat16,0..2e-38]": "The value 0 is drawn",
        "uniform.subnormals[bfloat16,0..2e-38]": "The value 0 is drawn",
        "normal.subnormals[bfloat16,0,1e-38]": "grossly wrong",
    }
)
class FlushesToZero(Unpinned):
    def finish(self, x, low, high, closed, dtype):
        return super().finish(np.where(np.abs(x) < 2.0**-126, 0, x), low, high, closed, dtype)


@caught_by(
    {
        "uniform.shape[bfloat16,0..1]": "grossly wrong",
        "uniform.shape[float32,0..1]": "grossly wrong",
        "normal.shape[float16,0,1]": "grossly wrong",
        "truncated_normal.shape[bfloat16,0,1,-2..2]": "grossly wrong",
    }
)
class Skewed(Unpinned):
    def unit(self, operator, size, seed, offset=0):
        return super().unit(operator, size, seed, offset) ** 1.1


@caught_by(
    {
        "normal.finite[bfloat16,0,1]": "NaN or infinite",
        "truncated_normal.finite[bfloat16,0,1,0..inf]": "NaN or infinite",
    }
)
class TakesTheLogOfZero(Unpinned):
    def unit(self, operator, size, seed, offset=0):
        return wide(to(super().unit(operator, size, seed, offset), "float16"))

    def finish(self, x, low, high, closed, dtype):
        return to(x, dtype)


@caught_by({"normal.law[bfloat16,0,1]": "No known law fits."}, draws=2**20)
class AddsTwelveUniforms(Unpinned):
    def normal(self, shape, *, mean, std, dtype, seed):
        return to(
            mean + std * (sum(self.rng([seed, k]).random(shape, np.float32) for k in range(12)) - 6), dtype
        )


@caught_by(
    {
        "truncated_normal.ends[bfloat16,0,1,-2..2]": "is drawn",
        "truncated_normal.law[bfloat16,0,1,-2..2]": "No known law fits.",
    }
)
class ClipsInsteadOfTruncating(Unpinned):
    def truncated_normal(self, shape, *, mean, std, low, high, dtype, seed):
        return self.finish(self.rng(seed).normal(mean, std, shape), low, high, True, dtype)


@caught_by({"truncated_normal.range[bfloat16,0,1,-2..2]": "outside [-2, 2]"})
class RedrawsOnlyOnce(Unpinned):
    def truncated_normal(self, shape, *, mean, std, low, high, dtype, seed):
        first, second = self.rng(seed).normal(mean, std, (2, *shape))
        return to(np.where((low <= first) & (first <= high), first, second), dtype)


@caught_by({"truncated_normal.law[bfloat16,0,1,8..9]": "is drawn"})
class LosesTheFarTail(Unpinned):
    def truncated_normal(self, shape, *, mean, std, low, high, dtype, seed):
        u = self.rng(seed).uniform(special.ndtr(low), special.ndtr(high), shape)
        return self.finish(special.ndtri(u), low, high, True, dtype)


@caught_by(
    {
        "uniform.form[cube]": "The result is float32",
        "uniform.finite[bfloat16,0..1]": "not bfloat16",
    }
)
class ReturnsFloat32(Unpinned):
    def uniform(self, shape, **keywords):
        return to(super().uniform(shape, **keywords), "float32")


@caught_by({"uniform.diagonal[bfloat16]": "position 7 holds -0.1"})
class MiscountsTheDiagonal(Unpinned):
    def uniform(self, shape, *, diag_step=1, **keywords):
        return super().uniform(shape, diag_step=diag_step - 1, **keywords)


@caught_by(
    {
        "uniform.errors[reversed]": "no range of float16",
        "uniform.point[bfloat16]": "Both bounds are 0.1",
    }
)
class MendsBadBounds(Unpinned):
    def uniform(self, shape, *, low, high, **keywords):
        return super().uniform(shape, low=low, high=high if high > low else low + 1, **keywords)


@caught_by({"gamma.shape[bfloat16,7.5,3]": "grossly wrong"})
class TakesTheRateForAScale(Unpinned):
    def gamma(self, shape, *, beta, **keywords):
        return super().gamma(shape, beta=1 / beta, **keywords)


@caught_by(
    {"gamma.law[bfloat16,7.5,3]": "rounding twice", "gamma.range[float16,0.01,1]": "NaN or infinite"},
    draws=2**22,
)
class GammaInSixteenBits(Unpinned):
    def gamma(self, shape, *, alpha, beta, dtype, seed):
        unit = wide(to(self.rng(seed).gamma(alpha, size=shape), dtype))
        return to(np.where(unit == 0, np.nan, unit / beta), dtype)


@caught_by({"gamma.positive[float16,0.01,1]": "values are 0"})
class LetsGammaUnderflow(Unpinned):
    def gamma(self, shape, *, alpha, beta, dtype, seed):
        return to(self.rng(seed).gamma(alpha, 1 / beta, shape), dtype)
