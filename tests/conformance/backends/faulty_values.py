"""Faults in rounding, conversion, printing and `unique`."""

import numpy as np

from tests.conformance.backends.arithmetic import flushed, to, wide
from tests.conformance.backends.planting import caught_by
from tests.conformance.backends.reference import Reference


@caught_by(
    {
        "cast.once[bfloat16,float64]": "are wrong: the float64",
        "cast.once[bfloat16,int64]": "are wrong: the int64",
    }
)
class CastsThroughFloat32(Reference):
    def exact(self, x):
        return wide(to(x, "float32"))


@caught_by({"cast.nearest[bfloat16,float32]": "the float32 1.00390625 gives 1.0078125, not 1.0"})
class RoundsTiesAway(Reference):
    def cast(self, x, dtype):
        return ((x.view(np.uint32) + 0x8000) >> 16).astype(np.uint16).view(dtype)


@caught_by(
    {
        "cast.toward_zero[float16,float32]": "are wrong",
        "cast.unbiased[bfloat16,1/3]": "is drawn",
    }
)
class IgnoresTheRounding(Reference):
    def cast(self, x, dtype, **options):
        return super().cast(x, dtype)


@caught_by({"cast.not_finite[bfloat16,stochastic]": "the float32 nan (0x7fffffff) gives -0.0, not nan"})
class AddsAndMasks(Reference):
    def cast(self, x, dtype, rounding, seed):
        noise = self.rng(seed).integers(2**16, size=len(x), dtype=np.uint32)
        return ((x.view(np.uint32) + noise) >> 16).astype(np.uint16).view(dtype)


@caught_by({"cast.unbiased[bfloat16,1/1024]": "is drawn"})
class RoundsWithEightRandomBits(Reference):
    def words(self, operator, size, seed, offset=0):
        return super().words(operator, size, seed, offset) >> 24 << 24


@caught_by({"cast.neighbours[float16]": "not 1.0 or 1.0009765625"})
class DithersByARelativeAmount(Reference):
    def cast(self, x, dtype, rounding, seed):
        return to(x * (1 + self.rng(seed).uniform(-1, 1, len(x)) / 2**11), dtype)


@caught_by(
    {
        "cast.underflow[bfloat16]": "gives 0.0",
        "round_trip.subnormals[bfloat16]": "254 of 254 are wrong",
        "unique.subnormals[bfloat16]": "not [0]",
        "unique.patterns[bfloat16,values]": "the values should be",
    }
)
class FlushesSubnormals(Reference):
    def exact(self, x):
        return flushed(wide(x))

    def unique(self, x, **keywords):
        return super().unique(flushed(x), **keywords)


@caught_by({"round_trip.float32[float16]": "the float32 inf gives 65504.0"})
class Saturates(Reference):
    def cast(self, x, dtype):
        return super().cast(np.minimum(wide(x), 65504) if dtype == "float16" else x, dtype)


@caught_by(
    {"round_trip.bits[bfloat16]": "nan (0x7f81) gives", "round_trip.torch[bfloat16]": "nan (0x7f81) gives"}
)
class CopiesThroughFloat32(Reference):
    def to_bits(self, x):
        return self.to_torch(x).view(np.uint16)

    def to_torch(self, x):
        return to(wide(x), x.dtype)


@caught_by(
    {
        "round_trip.numpy[bfloat16]": "the bfloat16 1.0 gives 16256, not 1.0",
        "print.number[bfloat16]": "1.0 prints as 16256",
    }
)
class ShowsTheBits(Reference):
    def to_numpy(self, x):
        return x.view(np.uint16)

    def to_string(self, x):
        return list(map(str, self.to_numpy(x)))


@caught_by(
    {
        "print.shortest[bfloat16]": "0.10009765625 prints as 0.1001, where 0.1 would do",
        "round_trip.text[float16]": "reads back as another value",
    }
)
class PrintsFourDecimals(Reference):
    def to_string(self, x):
        return [f"{value:.4f}" for value in wide(x).tolist()]


@caught_by({"unique.basic[bfloat16,values]": "raised RuntimeError: no kernel"})
class HasNoSixteenBitKernel(Reference):
    def unique(self, x):
        raise RuntimeError("no kernel")


@caught_by(
    {
        "unique.zeros[bfloat16]": "Of [0, -0], the values should be [0], not [0, -0].",
        "unique.basic[float16,values]": "should be [-inf, -2, -1, 3, inf]",
        "unique.nan[bfloat16]": "the values should be",
        "unique.long[rows]": "the values should number",
    }
)
class ComparesBits(Reference):
    def key(self, row):
        return tuple(np.array(row).view(np.uint64).tolist())


@caught_by(
    {
        "unique.equal_nan[bfloat16,True]": "Of [nan, nan], the values should be [nan], not [nan, nan].",
        "unique.axis_equal_nan[bfloat16,True]": "the values should be",
        "unique.order[bfloat16]": "should be [3, nan, 1, 2]",
        "unique.index_dtype[bfloat16,int32]": "is int64, not int32",
    }
)
class IgnoresItsOptions(Reference):
    def unique(self, x, *, equal_nan=None, sorted=None, index_dtype=None, **keywords):
        return super().unique(x, equal_nan=sorted is not None, **keywords)


@caught_by(
    {"unique.axis_specials[bfloat16]": "Of [1, nan, 1], the values should be [1, nan], not [1, nan, 1]."}
)
class SortsPastNoNan(Reference):
    def unique(self, x, axis):
        return self.unique_consecutive(
            x[sorted(range(len(x)), key=lambda at: wide(x[at]).tolist())], axis=axis
        )


@caught_by({"unique.axis[bfloat16,rows]": "the values should be"})
class ComparesOnlyTheFirstColumn(Reference):
    def key(self, row):
        return super().key(row[:1])


@caught_by({"unique.dtypes[int64]": "the values should be"})
class ComparesIntegersAsFloats(Reference):
    def key(self, row):
        return super().key(map(float, row))


@caught_by(
    {
        "unique.basic[bfloat16,index]": "the index should be [1, 4, 2, 0, 3], not [1, 4, 6, 5, 3]",
        "unique.first_bits[bfloat16]": "first came as 0x8000",
    }
)
class KeepsTheLastOccurrence(Reference):
    def unique(self, x, return_index=False):
        values, index = super().unique(x[::-1], return_index=True)
        return (values, len(x) - 1 - index) if return_index else values


@caught_by({"unique.large[bfloat16,constant]": "has wrong counts"})
class CountsInSixteenBits(Reference):
    def unique(self, x, **keywords):
        values, inverse, counts = super().unique(x, **keywords)
        return values, inverse, counts.astype(np.uint16)


@caught_by({"unique.basic[bfloat16,inverse-counts]": "the inverse should be"})
class NumbersTheInverseByAppearance(Reference):
    def unique(self, x, **keywords):
        values, _, counts = super().unique(x, **keywords)
        return values, super().unique(x, sorted=False, **keywords)[1], counts


@caught_by(
    {
        "unique.inverse_shape[bfloat16]": "has shape (6,)",
        "unique.array_api[float16,inverse]": "has shape (6,)",
    }
)
class FlattensTheInverse(Reference):
    def unique(self, x, **keywords):
        return super().unique(x.ravel(), **keywords)


@caught_by({"unique.shapes[bfloat16,empty]": "raised IndexError"})
class ReadsTheFirstElement(Reference):
    def unique(self, x, **keywords):
        return super().unique(np.append(x, x.flat[0])[:-1], **keywords)


@caught_by({"unique.consecutive[bfloat16,runs]": "should be [1, 2, 1, 0, 3]"})
class MergesDistantRuns(Reference):
    def unique_consecutive(self, x, **keywords):
        return self.unique(x, sorted=False, **keywords)


@caught_by({"unique.counts[float16,counts]": "Of 16,777,221 ones"}, draws=2**22)
class CountsInFloat32(Reference):
    def unique(self, x, return_counts):
        values, counts = super().unique(x, return_counts=True)
        return values, counts.astype(np.float32).astype(int)


@caught_by({"unique.sizes[bfloat16,unique]": "the values should"})
class DropsTheLastOfAnOddSize(Reference):
    def unique(self, x, **keywords):
        return super().unique(np.r_[x[:-1], x[:1]] if len(x) % 2 else x, **keywords)


@caught_by({"unique.flags[bfloat16,index-counts]": "the index should be"})
class ReturnsCountsBeforeTheIndex(Reference):
    def unique(self, x, **keywords):
        values, *parts = super().unique(x, **keywords)
        return values, *parts[::-1]


@caught_by({"unique.many": "wrong inverse"})
class HoldsTheInverseInSixteenBits(Reference):
    def unique(self, x, **keywords):
        values, inverse = np.unique(x, **keywords)
        return values, inverse.astype(np.uint16)


@caught_by({"unique.empty_axis[bfloat16]": "Of no rows", "unique.dtypes[bool]": "not the input's bool"})
class WorksOnAPaddedCopy(Reference):
    def unique(self, x, **keywords):
        return super().unique(x.astype(np.float32) if len(x) else np.zeros((1, *x.shape[1:])), **keywords)


@caught_by({"unique.long[consecutive]": "the values should number"}, draws=2**16)
class StartsARunInEachChunk(Reference):
    def unique_consecutive(self, x, **keywords):
        one = super().unique_consecutive
        chunks = [one(x[start : start + 2**12], **keywords) for start in range(0, len(x), 2**12)]
        return tuple(map(np.concatenate, zip(*chunks, strict=True)))


@caught_by({"unique.axis_options[unsorted]": "the values should be"})
class AlwaysSortsSlices(Reference):
    def unique(self, x, *, sorted, **keywords):
        return super().unique(x, **keywords)
