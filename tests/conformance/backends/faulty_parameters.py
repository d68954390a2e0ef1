"""Faults in the path that a kernel takes only for some parameters."""

import numpy as np

from tests.conformance.backends.faulty_laws import Unpinned
from tests.conformance.backends.planting import caught_by


@caught_by({"uniform.parameters[float16]": "With low=-2.0, high=0.0"})
class TakesAZeroBoundForNone(Unpinned):
    def uniform(self, shape, *, low, high, **keywords):
        return super().uniform(shape, low=low, high=(high or 1) if low < -1 else high, **keywords)


@caught_by({"normal.parameters[bfloat16]": "With mean=1.0, std=1.0"})
class SkipsTheShiftWithTheScale(Unpinned):
    def normal(self, shape, *, mean, std, **keywords):
        return super().normal(shape, mean=mean * (std != 1), std=std, **keywords)


@caught_by(
    {
        "truncated_normal.parameters[float32]": "low=2.0, high=inf",
        "truncated_normal.far[float16,0,1,8..9]": "grossly wrong",
    }
)
class GivesUpOnTails(Unpinned):
    def truncated_normal(self, shape, *, mean, std, low, high, dtype, seed):
        if (low - mean) / std >= 2:
            return self.finish(np.full(shape, low), low, high, True, dtype)
        return super().truncated_normal(shape, mean=mean, std=std, low=low, high=high, dtype=dtype, seed=seed)


@caught_by({"truncated_normal.shape[float16,0,1,0..inf]": "grossly wrong"}, draws=2**20)
class ClampsOneInAHundred(Unpinned):
    def unit(self, operator, size, seed, offset=0):
        return np.maximum(super().unit(operator, size, seed, offset) * 1.01 - 0.01, 0)


@caught_by({"gamma.parameters[float16]": "With alpha=1.0, beta=8.0"})
class ForgetsTheRateOfAnExponential(Unpinned):
    def gamma(self, shape, *, alpha, beta, **keywords):
        return super().gamma(shape, alpha=alpha, beta=1 if alpha == 1 else beta, **keywords)


@caught_by({"bernoulli.parameters[float32]": "With p=0.984375"})
class ForgetsToInvertAMask(Unpinned):
    def bernoulli(self, shape, *, p, **keywords):
        return super().bernoulli(shape, p=1 - p if (1 - p).as_integer_ratio()[0] == 1 else p, **keywords)


@caught_by({"randint.parameters": "With low=0, high=256"})
class HoldsTheSpanInAByte(Unpinned):
    def randint(self, shape, *, low, high, seed):
        return super().randint(shape, low=low, high=high - (high - low == 256), seed=seed)


@caught_by({"init.parameters[kaiming,uniform]": "mode=fan_out, a=0.5"})
class PassesOnlyOneOption(Unpinned):
    def _kaiming(self, law, shape, a=0, mode="fan_in", **keywords):
        return super()._kaiming(law, shape, a * (mode == "fan_in"), mode, **keywords)


@caught_by({"seed.bits[gamma]": "come again"})
class PassesTheSeedAsADouble(Unpinned):
    def gamma(self, shape, *, seed, **keywords):
        return super().gamma(shape, seed=int(float(seed)), **keywords)


@caught_by({"truncated_normal.parameters[bfloat16]": "With mean=1.0, std=1.0, low=-1.0, high=2.0"})
class KeepsItsConstantsWhileTheBoundsStay(Unpinned):
    bounds = kept = None

    def truncated_normal(self, shape, *, mean, std, low, high, **keywords):
        if (low, high) != self.bounds:
            self.bounds, self.kept = (low, high), {"mean": mean, "std": std}
        return super().truncated_normal(shape, low=low, high=high, **self.kept, **keywords)
