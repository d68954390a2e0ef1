"""Faults in seeding, in independence and in the stream."""

import itertools

import numpy as np
from scipy import special

from tests.conformance.backends.arithmetic import to
from tests.conformance.backends.planting import caught_by
from tests.conformance.backends.reference import Reference

EVERY_SAMPLER = [
    "uniform.independence[bfloat16]",
    "normal.independence[float16]",
    "truncated_normal.independence",
    "bernoulli.independence",
    "randint.independence",
]


class _Rearranges(Reference):
    def words(self, operator, size, seed, offset=0):
        return self.rearranged(super().words(operator, size, seed, offset))

    def randint(self, shape, **keywords):
        return self.rearranged(super().randint(shape, **keywords))


@caught_by(dict.fromkeys(EVERY_SAMPLER, "come again"))
class SeedsEveryThreadAlike(_Rearranges):
    def rearranged(self, w):
        return np.resize(w[: len(w) // 3], len(w))


@caught_by(dict.fromkeys(EVERY_SAMPLER, "in a row"))
class LeavesTheEndUnwritten(_Rearranges):
    def rearranged(self, w):
        return np.r_[w[:-100], w[:100] * 0]


@caught_by({"uniform.independence[bfloat16]": "are sorted"})
class SortsOneWarp(_Rearranges):
    def rearranged(self, w):
        w[4096:4128].sort()
        return w


@caught_by({"normal.independence[bfloat16]": "Values 1 apart depend"})
class DrawsAntitheticPairs(_Rearranges):
    def rearranged(self, w):
        w[1::2] = 2**32 - 1 - w[::2]
        return w


@caught_by({"uniform.independence[float16]": "Values 777 apart depend"})
class EchoesAtAnOddLag(_Rearranges):
    def rearranged(self, w):
        return np.where(w % 8 == 0, np.roll(w, 777), w)


@caught_by({"uniform.independence[bfloat16]": "too even"})
class Stratifies(Reference):
    def unit(self, operator, size, seed, offset=0):
        return (self.rng(seed).permutation(size) + 0.5) / size


class _Reseeds(Reference):
    def words(self, operator, size, seed, offset=0):
        return super().words(operator, size, self.used(seed), offset)


@caught_by(
    {
        "seed.width[32]": "come again from [0] in another call, with seed 4294967297",
        "seed.large[lecun_uniform_]": "come again",
        "stream.key[2^32]": "leave the stream",
    }
)
class KeepsHalfTheSeed(_Reseeds):
    def used(self, seed):
        return seed % 2**32


@caught_by({"seed.repeat[normal]": "Two calls with seed 1 disagree"})
class IgnoresTheSeed(_Reseeds):
    def used(self, seed):
        return None


@caught_by(dict.fromkeys(["seed.zero", "seed.zero[cast]"], "Two calls with seed 0 disagree"))
class TakesZeroForNoSeed(_Reseeds):
    def used(self, seed):
        return seed or None


@caught_by({"seed.unseeded": "in another call, with no seed"})
class HasAFixedDefaultSeed(_Reseeds):
    def used(self, seed):
        return seed or 42


@caught_by({"seed.process": "other values in a new process"})
class SaltsTheSeed(_Reseeds):
    salts = itertools.count()

    def __init__(self):
        self.salt = next(self.salts)

    def used(self, seed):
        return seed ^ self.salt


@caught_by(
    {
        "seed.successive[uniform]": "from [0, 0] come again from [1, 0]",
        "stream.calls[normal]": "leave the stream",
    }
)
class NeverAdvances(_Reseeds):
    def used(self, seed):
        return seed[0]


@caught_by(
    {"seed.distinct[uniform]": "from [4] come again from [0]", "seed.distinct[bernoulli]": "come again"}
)
class AddsTheSeedToTheCounter(Reference):
    def words(self, operator, size, seed, offset=0):
        return super().words(operator, size, 0, offset + 4 * seed)


@caught_by({"seed.distinct[normal]": "depend on each other"})
class XorsTheSeedIn(Reference):
    def words(self, operator, size, seed, offset=0):
        return super().words(operator, size, 0, offset) ^ (seed % 16 << 28)


@caught_by({"seed.distinct[normal]": "with seed 0"})
class SetsTheSeedsLowBit(_Reseeds):
    def used(self, seed):
        return seed | 1 if seed < 2 else seed


@caught_by({"seed.distinct[truncated_normal,float16]": "with seed 0, the law is grossly wrong"})
class IsStuckAtSeedZero(Reference):
    def words(self, operator, size, seed, offset=0):
        return super().words(operator, size, seed, offset) * (seed != 0)


@caught_by({"seed.bits[bernoulli]": "come again"})
class PassesTheSeedAsFloat32(_Reseeds):
    def used(self, seed):
        return int(np.float32(seed))


@caught_by({"seed.start[uniform]": "the value at [0]"})
class StartsWithTheSeedItself(Reference):
    def words(self, operator, size, seed, offset=0):
        return np.r_[np.uint64(seed * 48271), super().words(operator, size - 1, seed, offset)]


@caught_by({"seed.repeat[kaiming_uniform_,float16]": "disagree", "seed.wholes[orthogonal_]": "disagree"})
class SeedsNoInitializer(Reference):
    def _scaled(self, *args, seed, **keywords):
        return super()._scaled(*args, seed=None, **keywords)

    def orthogonal_(self, shape, *, seed, **keywords):
        return super().orthogonal_(shape, seed=None, **keywords)


@caught_by({"seed.distinct[xavier_uniform_]": "come again", "seed.wholes[orthogonal_]": "give one result"})
class SeedsEveryInitializerAlike(Reference):
    def _scaled(self, *args, seed, **keywords):
        return super()._scaled(*args, seed=0, **keywords)

    def orthogonal_(self, shape, *, seed, **keywords):
        return super().orthogonal_(shape, seed=0, **keywords)


@caught_by({"seed.successive[uniform]": "from [0, 262144] come again from [1, 0]"})
class AdvancesByAFixedStep(Reference):
    def words(self, operator, size, seed, offset=0):
        return super().words(operator, size, seed[0], seed[1] * 2**18)


@caught_by({"seed.successive[normal]": "are alike, and so on every 20"})
class AdvancesByWholeBlocks(Reference):
    def words(self, operator, size, seed, offset=0):
        return super().words(operator, size, seed[0], seed[1] * (size // 4 * 4))


@caught_by(
    {"seed.fills[normal,threads]": "the threaded draws", "seed.fills[uniform,sliced]": "were they written?"}
)
class FillsCarelessly(Reference):
    def threaded(self, operator, shape, threads, **keywords):
        return np.resize(getattr(self, operator)((shape[0] // threads,), **keywords), shape)

    def strided(self, operator, shape, layout, **keywords):
        memory = np.zeros((shape[0], 2 * shape[1]), keywords["dtype"])
        memory.flat[: shape[0] * shape[1]] = getattr(self, operator)(shape, **keywords).ravel()
        return memory[:, ::2]


@caught_by({"seed.dtype[normal]": "far from those in float32"})
class GivesEachDtypeAStream(Reference):
    def normal(self, shape, *, seed, dtype, **keywords):
        return super().normal(shape, seed=seed + len(dtype), dtype=dtype, **keywords)


@caught_by({"seed.size[normal]": "Draws of shape 15 and 16 start differently"})
class VectorisesFromSixteen(Reference):
    def words(self, operator, size, seed, offset=0):
        return super().words(operator + (size >= 16), size, seed, offset)


@caught_by({"seed.layout[uniform,transposed]": "A transposed target gets other values"})
class FillsInMemoryOrder(Reference):
    def strided(self, operator, shape, layout, **keywords):
        return getattr(self, operator)(shape[::-1], **keywords).T


@caught_by({"seed.threads[bernoulli]": "One thread and three"})
class GivesEachThreadAStream(Reference):
    def threaded(self, operator, shape, threads, **keywords):
        return self.successive(operator, (-(-shape[0] // threads),), threads, **keywords).ravel()[: shape[0]]


@caught_by(
    {
        "seed.shards_differ": "the sharded draws of shape (2, 4101)",
        "seed.far_offset[uniform]": "with seed 1 and offset 16,777,216",
        "seed.shards[uniform,2]": "do not join",
        "seed.offset[normal]": "Offset 1 gives other values",
    }
)
class IgnoresTheOffset(Reference):
    def words(self, operator, size, seed, offset=0):
        return super().words(operator, size, seed)


@caught_by({"stream.offset[2^34-7]": "at position 7,"})
class HasAShortCounter(Reference):
    def words(self, operator, size, seed, offset=0):
        one = super().words
        return np.concatenate([one(operator, 1, seed, at % 2**34) for at in range(offset, offset + size)])


@caught_by({"stream.long[uniform]": "at position 65,536,"})
class RestartsEachTile(Reference):
    def words(self, operator, size, seed, offset=0):
        return np.resize(super().words(operator, 2**16, seed, offset), size)


@caught_by(
    {
        "stream.philox": "is wrong",
        "stream.uniform[bfloat16,0..1]": "leave the stream",
        "stream.truncated_normal[float16,0,1,8..9]": "leave the stream",
        "stream.bernoulli[0.3]": "leave the stream",
        "stream.cast[bfloat16,float32]": "leaves the stream",
    }
)
class StepsTheCounterFirst(Reference):
    def philox(self, counter, key):
        return super().philox(counter + np.uint32([1, 0, 0, 0]), key)

    def words(self, operator, size, seed, offset=0):
        return super().words(operator, size, seed, offset + 4)


@caught_by(
    {"stream.uniform[float32,-5..10]": "leave the stream", "stream.normal[float32,0,1]": "leave the stream"}
)
class RoundsUToFloat32(Reference):
    def unit(self, operator, size, seed, offset=0):
        return to(super().unit(operator, size, seed, offset), "float32").astype(float)


@caught_by({"stream.backends[normal]": "differ from those of impl-cpu"})
class UsesItsOwnInverseCdf(Reference):
    def normal(self, shape, *, mean, std, dtype, seed):
        return to(mean + std * 2**0.5 * special.erfinv(2 * self.unit(1, shape[0], seed) - 1), dtype)
