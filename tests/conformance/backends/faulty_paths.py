"""Faults in a path that is rarely taken: a far index, a last block, a sparse mask, an unusual source."""

import numpy as np

from tests.conformance.backends.arithmetic import to, wide
from tests.conformance.backends.faulty_laws import Unpinned
from tests.conformance.backends.planting import caught_by


@caught_by({"uniform.diagonal[bfloat16]": "4,100 positions"}, draws=2**22)
class EndsTheDiagonalWhereFloat32StopsCounting(Unpinned):
    def uniform(self, shape, *, low, high, dtype, seed, diag_num=0, diag_step=0, diag_val=1):
        x = np.full(shape, to(low, dtype))  # Quick, and this check does not look at the law.
        x.reshape(-1)[: min(diag_num * (diag_step + 1), 2**24) : diag_step + 1] = diag_val
        return x


@caught_by({"uniform_rows.far": "are alike"})
class KeepsTheLeadingBitsOfARow(Unpinned):
    def uniform_rows(self, rows, shape, **keywords):
        return super().uniform_rows([row | 3 if row > 2**31 else row for row in rows], shape, **keywords)


@caught_by({"bernoulli.independence": "At a rate of 0.01"}, draws=2**21)
class NeverSkipsZeroPlacesInASparseMask(Unpinned):
    def bernoulli(self, shape, *, p, dtype, seed):
        mask = self.rng(seed).random(shape, np.float32) < p
        if p < 0.05:
            mask[1:] &= ~mask[:-1]
        return mask.astype(dtype)


@caught_by({"randint.shape[0..3x2^29]": "% 3"})
class ScalesOneWordToTheRange(Unpinned):
    def randint(self, shape, *, low, high, seed):
        return low + (self.rng(seed).random(shape) * 2**32 // 1 * (high - low) / 2**32).astype(np.int64)


@caught_by({"randint.parameters": "With low=-1610612736"})
class SaturatesTheSpanOfInt32Bounds(Unpinned):
    def randint(self, shape, *, low, high, seed):
        fits = low >= -(2**31) and high < 2**31
        return super().randint(shape, low=low, high=min(high, low + 2**31) if fits else high, seed=seed)


@caught_by({"permutation.sizes": "was that part shuffled?", "shuffle.sizes": "was that part shuffled?"})
class LeavesOneBucketInOrder(Unpinned):
    def permutation(self, n, *, seed):
        order = super().permutation(n, seed=seed)
        order[2**16 : 2**16 + 2**11].sort()
        return order


@caught_by({"multinomial.classes[float16]": "64 draws give [0]"})
class StopsBeforeTheLastClassOfALongRow(Unpinned):
    def multinomial(self, weights, num_samples, **keywords):
        w = wide(weights).copy()
        w[..., -1] *= 1e-30 if w.shape[-1] > 256 else 1
        return super().multinomial(w, num_samples, **keywords)


@caught_by({"multinomial.distinct[float32]": "a class of weight 0 is drawn"})
class LosesAFaintClassInTheSum(Unpinned):
    def multinomial(self, weights, num_samples, **keywords):
        w = np.diff(np.cumsum(weights, axis=-1, dtype=np.float32), prepend=0) + 1e-30
        w[..., 0] += 1e-20
        return super().multinomial(w, num_samples, **keywords)


@caught_by({"init.haar[float32]": "np.diag(x) > 0"})
class FixesOnlyTheSignsOfASquareMatrix(Unpinned):
    def basis(self, matrix):
        return super().basis(matrix) if len(set(matrix.shape)) == 1 else np.linalg.qr(matrix)[0]


@caught_by({"cast.rate[bfloat16,float16]": "is biased", "cast.subnormal_rate[float16]": "is biased"})
class DrawsNoNoiseFor16BitInputs(Unpinned):
    def cast(self, x, dtype, rounding="nearest", seed=None):
        return super().cast(x, dtype, "toward_zero" if x.itemsize == 2 else rounding, seed)


@caught_by({"unique.consecutive[bfloat16,long-rows]": "values"})
class ComparesOnlyTheStartsOfRows(Unpinned):
    def unique_consecutive(self, x, axis=None, **keywords):
        x = x.copy()
        x[..., 256:] = 0
        return super().unique_consecutive(x, axis=axis, **keywords)
