"""Faults that show only at some sizes and shapes."""

import math

import numpy as np

from tests.conformance.backends.arithmetic import to
from tests.conformance.backends.planting import caught_by
from tests.conformance.backends.reference import Reference

OPERATORS = [
    "uniform,float16",
    "normal,float32",
    "truncated_normal,bfloat16",
    "bernoulli,bfloat16",
    "cast,float16",
    "kaiming_normal_,bfloat16",
]


def in_every_operator(family, words, operators=OPERATORS):
    return {f"{family}[{operator}]": words for operator in operators}


class _Spoils(Reference):
    """Changes a finished uniform draw, and so the initializers too."""

    def uniform(self, shape, **keywords):
        x = super().uniform(shape, **keywords)
        self.spoil(x.reshape(-1))
        return x


class _Indexes(Reference):
    """Gives the element at each index of a draw the word of `counter(index)`."""

    def words(self, operator, size, seed, offset=0):
        at = self.counter(np.arange(size))
        return super().words(operator, int(at.max(initial=0)) + 1, seed)[at]


class _IndexesRows(Reference):
    def normal(self, shape, **keywords):
        rows, columns = np.divmod(np.arange(math.prod(shape)), shape[-1])
        at = self.counter(rows, columns, shape[-1])
        return super().normal((int(at.max()) + 1,), **keywords)[at].reshape(shape)


@caught_by(
    {
        "size.empty[normal,bfloat16]": "raised ValueError",
        "size.empty_weights[xavier_normal_,float16]": "raised",
    }
)
class ReducesOverNothing(Reference):
    def finish(self, x, low, high, closed, dtype):
        return super().finish(x, low, max(high, x.max()), closed, dtype)


@caught_by({"size.small[uniform,bfloat16]": "is nan", "size.long[uniform,float32]": "7 of"})
class EndsInNaNs(_Spoils):
    def spoil(self, x):
        x[len(x) // 8 * 8 :] = np.nan


@caught_by(
    {
        "size.small[uniform,float16]": "is 0: were they written?",
        "size.small[uniform,standard]": "hardly changes with the seed",
        "size.small[xavier_uniform_,bfloat16]": "hardly changes with the seed",
    }
)
class SkipsThePartOfAVector(_Spoils):
    def spoil(self, x):
        x[len(x) // 8 * 8 :] = 0


@caught_by({"size.small[uniform,bfloat16]": "were they written?"})
class LaunchesNoBlockForASmallDraw(_Spoils):
    def spoil(self, x):
        x[:] *= len(x) >= 256


@caught_by(in_every_operator("size.small", "are alike for every seed"))
class RestartsTheCounterInTheTail(_Indexes):
    def counter(self, at):
        return at % max(len(at) // 8 * 8, 8)


@caught_by({"size.small[normal,bfloat16]": "a law of its own"})
class GivesAnOddLastValueNoSign(Reference):
    def normal(self, shape, *, mean, **keywords):
        x = super().normal(shape, mean=mean, **keywords).reshape(-1)
        x[len(x) // 2 * 2 :] = mean + np.abs(x[len(x) // 2 * 2 :] - mean)
        return x.reshape(shape)


@caught_by({"size.small[truncated_normal,float16]": "and those after it have a law of their own"})
class HalvesTheWordsAfterTheLastVector(Reference):
    def words(self, operator, size, seed, offset=0):
        words = super().words(operator, size, seed, offset)
        return words >> (np.arange(size) >= max(size // 16 * 16, 16)).astype(words.dtype)


@caught_by({"size.matrices[normal,bfloat16]": "from [0, 0] come again from [1, 0]"})
class ForgetsTheRow(_IndexesRows):
    def counter(self, row, column, width):
        return column


@caught_by({"size.matrices[normal,float16]": "In shape (3, 67037)"})
class GivesEachRow65536Words(_IndexesRows):
    def counter(self, row, column, width):
        return row * min(width, 2**16) + column


@caught_by({"size.matrices[normal,bfloat16]": "are alike, and so on every 518"})
class RoundsTheRowDownToBlocks(_IndexesRows):
    def counter(self, row, column, width):
        return row * (width // 4 * 4) + column


@caught_by({"size.matrices[normal,bfloat16]": "In shape (66037, 3)"})
class HoldsTheRowInSixteenBits(_IndexesRows):
    def counter(self, row, column, width):
        return row % 2**16 * width + column


@caught_by({"size.matrices[normal,bfloat16]": "the matrix and its transpose depend"})
class MixesRowAndColumnAlike(_IndexesRows):
    def counter(self, row, column, width):
        return np.maximum(row, column) ** 2 + np.minimum(row, column)


@caught_by(in_every_operator("size.long", "come again"), draws=2**14)
class WrapsTheCounter(_Indexes):
    def counter(self, at):
        return at % 2**17


@caught_by({"size.long[bernoulli,bfloat16]": "from [0] come again from [33554432]"}, draws=2**22)
class WrapsTheCounterAt25Bits(Reference):
    def bernoulli(self, shape, *, p, dtype, seed):
        ones = np.unpackbits(np.frombuffer(self.rng(seed).bytes(2**22), np.uint8))
        return np.resize(ones * to(1, dtype).view(np.uint16), shape).view(dtype)


@caught_by({"size.long[normal,bfloat16]": "Values 1 apart depend"}, draws=2**16)
class RoundsLargeIndices(_Indexes):
    def counter(self, at):
        return np.where(at < 2**19, at, at & ~1)


@caught_by({"size.long[lecun_uniform_,bfloat16]": "has a law of its own"}, draws=2**16)
class SkipsOneBlock(_Spoils):
    def spoil(self, x):
        x[2**17 :][: 2**11] = 0


@caught_by({"size.long[uniform,float16]": "position 1023 of every 4,096"}, draws=2**18)
class ShrinksTheLastOfEachBlock(Reference):
    def words(self, operator, size, seed, offset=0):
        words = super().words(operator, size, seed, offset)
        words[1023::4096] //= 4
        return words


@caught_by({"size.long[normal,bfloat16]": "is -inf"}, draws=2**16)
class MeetsARareZero(Reference):
    """Once in 2^19 values where a real kernel has 2^25, as the draws here are 64 times shorter."""

    def normal(self, shape, **keywords):
        zero = self.words(1, math.prod(shape), keywords["seed"]) < 2 ** (32 - 19)
        return np.where(
            zero.reshape(shape), to(-np.inf, keywords["dtype"]), super().normal(shape, **keywords)
        )


@caught_by(
    in_every_operator("size.long", "in another call, with seed", OPERATORS[:-1])
    | {"seed.distinct[xavier_normal_]": "values from [0, 4096] come again from [0, 0]"},
    draws=2**14,
)
class AddsTheBlockToTheSeed(Reference):
    def words(self, operator, size, seed, offset=0):
        block = super().words
        return np.concatenate([block(operator, 4096, seed + b) for b in range(size // 4096 + 1)])[:size]


@caught_by({"size.matrices[multinomial,float32]": "come again from [1, 0]"})
class SharesNoiseAmongRows(Reference):
    def multinomial(self, weights, num_samples, *, seed):
        one = super().multinomial
        return np.stack([one(row, num_samples, seed=seed) for row in weights])
