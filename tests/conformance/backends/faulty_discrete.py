"""Faults in the discrete samplers."""

import numpy as np

from tests.conformance.backends.arithmetic import to, wide
from tests.conformance.backends.planting import caught_by
from tests.conformance.backends.reference import Reference


@caught_by(
    {"bernoulli.law[bfloat16,0.9]": "is drawn", "bernoulli.rate[bfloat16,0.999]": "drawn 0 times"},
    draws=2**22,
)
class RoundsTheRate(Reference):
    def bernoulli(self, shape, *, p, dtype, seed):
        return super().bernoulli(shape, p=float(to(p, dtype)), dtype=dtype, seed=seed)


@caught_by({"bernoulli.certain[bfloat16,1]": "At a rate of 1"})
class ComparesInSixteenBits(Reference):
    def bernoulli(self, shape, *, p, dtype, seed):
        return to(wide(to(self.rng(seed).random(shape), dtype)) < p, dtype)


@caught_by({"randint.law[0..3x2^26]": "Values up to just under"}, draws=2**22)
class TakesAModulus(Reference):
    def randint(self, shape, *, low, high, seed):
        return low + self.rng(seed).integers(2**32, size=shape) % (high - low)


@caught_by({"randint.law[0..3x2^29]": "% 192"})
class ScalesAFloat32(Reference):
    def randint(self, shape, *, low, high, seed):
        return low + (self.rng(seed).random(shape, np.float32).astype(float) * (high - low)).astype(int)


@caught_by({"randint.shape[0..10]": "outside [0, 10)"})
class IncludesHigh(Reference):
    def randint(self, shape, *, low, high, seed):
        return super().randint(shape, low=low, high=high + 1, seed=seed)


@caught_by({"permutation.complete[1000]": "of the 1,000 elements are in the result"})
class DrawsWithReplacement(Reference):
    def permutation(self, n, *, seed):
        return self.rng(seed).integers(n, size=n)


@caught_by({"permutation.orders[3]": "Of 720 seeds", "shuffle.orders[3]": "Of 720 seeds"})
class MakesOnlyCycles(Reference):
    def permutation(self, n, *, seed):
        order = super().permutation(n, seed=seed)
        return np.roll(order, 1)[np.argsort(order)]


@caught_by({"permutation.bias[large]": "tied keys", "shuffle.bias[large]": "tied keys"}, draws=2**22)
class SortsFloat32Keys(Reference):
    def permutation(self, n, *, seed):
        return np.argsort(self.rng(seed).random(n, np.float32), kind="stable")


@caught_by(
    dict.fromkeys(
        ["permutation.bias[large]", "permutation.bias[medium]", "shuffle.bias[medium]"],
        "depends on where it was",
    )
)
class SwapsWithAnyPlace(Reference):
    def permutation(self, n, *, seed):
        order = list(range(n))
        for i, j in enumerate(self.rng(seed).integers(n, size=n).tolist()):
            order[i], order[j] = order[j], order[i]
        return np.array(order)


@caught_by({"shuffle.slices[bfloat16,1]": "torn"})
class ShufflesEachColumn(Reference):
    def shuffle(self, x, *, seed, axis=0):
        return self.rng(seed).permuted(x, axis=axis)


@caught_by({"random_crop.windows": "Of 720 seeds"})
class NeverCropsTheLastWindow(Reference):
    def random_crop(self, x, size, *, seed):
        return super().random_crop(x[:-1], size, seed=seed)


@caught_by(
    {
        "multinomial.shape[bfloat16,1000-equal]": "Values up to",
        "multinomial.law[bfloat16,rising]": "is drawn",
    }
)
class HoldsGumbelsInSixteenBits(Reference):
    def multinomial(self, weights, num_samples, *, seed):
        u = (self.rng(seed).integers(128, size=(num_samples, len(weights)), dtype=np.uint8) + 0.5) / 128
        return np.argmin(-np.log(u) / (wide(weights) + 1e-30), axis=1)


@caught_by({"multinomial.zero[float16]": "Classes of weight 0"})
class AddsAnEpsilon(Reference):
    def multinomial(self, weights, num_samples, *, seed):
        return super().multinomial(wide(weights) + 1e-5, num_samples, seed=seed)


@caught_by({"multinomial.distinct[bfloat16]": "does not give each once"})
class IgnoresReplacement(Reference):
    def multinomial(self, weights, num_samples, *, seed, replacement):
        return super().multinomial(weights, num_samples, seed=seed)


@caught_by({"multinomial.pairs[bfloat16]": "is drawn", "multinomial.order[float16]": "drawn"})
class RanksWeightsTimesUniforms(Reference):
    def multinomial(self, weights, num_samples, *, seed, replacement):
        return np.argsort(-wide(weights) * self.rng(seed).random(weights.shape))[..., :num_samples]


@caught_by(
    {
        "uniform_rows.dense[bfloat16,matrix]": "differ from the dense",
        "uniform_rows.sparse": "at their offsets",
    }
)
class NumbersRowsFromZero(Reference):
    def uniform_rows(self, rows, shape, **keywords):
        return super().uniform_rows(range(len(rows)), shape, **keywords)


@caught_by(dict.fromkeys(["permutation.sizes", "shuffle.sizes"], "place 8 gets one of the first half for 0"))
class LeavesTheTailInOrder(Reference):
    def permutation(self, n, *, seed):
        mixed = n // 8 * 8 or n
        return np.r_[super().permutation(mixed, seed=seed), mixed:n]


@caught_by({"random_crop.sizes": "256 of 256 windows start in the first half"})
class HoldsTheCornerInAByte(Reference):
    def random_crop(self, x, size, *, seed):
        return super().random_crop(x[: 255 + size[0]], size, seed=seed)


@caught_by({"multinomial.classes[float32]": "Of 65,539 classes"})
class HoldsTheClassInSixteenBits(Reference):
    def multinomial(self, weights, num_samples, *, seed):
        return super().multinomial(weights, num_samples, seed=seed).astype(np.uint16)


@caught_by({"multinomial.rare[float32]": "is drawn 0 times"}, draws=2**30)
class SumsTheWeightsInFloat32(Reference):
    """Loses classes that are e^-20 times as likely as the first."""

    def multinomial(self, weights, num_samples, *, seed):
        cdf = np.cumsum(weights, dtype=np.float32)
        return cdf.searchsorted(self.rng(seed).random(num_samples) * float(cdf[-1]))


@caught_by({"uniform_rows.far": "The rows 5 and 67,108,869 are alike"})
class HoldsARowsOffsetIn32Bits(Reference):
    def uniform(self, shape, *, offset, **keywords):
        return super().uniform(shape, offset=offset % 2**32, **keywords)


@caught_by(
    {
        "permutation.sizes": "Among 1,048,581, where one goes depends",
        "shuffle.shapes[65539x3,0]": "where one goes",
    }
)
class MixesOnlyWithinTiles(Reference):
    def permutation(self, n, *, seed):
        return np.lexsort((self.rng(seed).random(n), np.arange(n) // 2**14))


@caught_by(dict.fromkeys(["shuffle.dtypes[int32]", "random_crop.dtypes[float64]"], "one has changed"))
class GathersAsFloat32(Reference):
    def shuffle(self, x, **keywords):
        return to(super().shuffle(to(x, "float32"), **keywords), x.dtype)

    def random_crop(self, x, size, *, seed):
        return to(super().random_crop(to(x, "float32"), size, seed=seed), x.dtype)


@caught_by({"random_crop.windows[square]": "Of 720 seeds", "random_crop.sizes": "on two axes depend"})
class DrawsOneNumberForAllAxes(Reference):
    def random_crop(self, x, size, *, seed):
        corner = (self.rng(seed).random() * (np.subtract(x.shape, size) + 1)).astype(int)
        return x[tuple(map(slice, corner, corner + size))]


@caught_by({"multinomial.many[float32]": "drawn 512 times in 512"})
class SortsALongChoice(Reference):
    def multinomial(self, weights, num_samples, **keywords):
        x = super().multinomial(weights, num_samples, **keywords)
        return np.sort(x) if num_samples > 32 else x


@caught_by({"multinomial.crowded[float16]": "are of other classes"})
class TakesFewFromEachTile(Reference):
    def multinomial(self, weights, num_samples, **keywords):
        return super().multinomial(
            wide(weights) * (np.arange(len(weights)) % 256 < 32), num_samples, **keywords
        )
