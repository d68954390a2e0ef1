"""The samplers as docs/samplers.md defines them, slowly, with nothing from impl."""

import bisect
import functools
import itertools
import math

import numpy as np
import randomgen

RANDINT, PERMUTATION, RANDOM_CROP, MULTINOMIAL, GAMMA = range(5, 10)


def substream(seed, operator, number, count, call=0):
    counter = (operator << 56 | call) << 64 | number << 56
    # randomgen steps its counter before the first block.
    source = randomgen.Philox(key=seed, counter=counter - 1, number=4, width=32)
    return source.random_raw(count)


def numbers(seed, operator, substreams, count):
    """Each element's words in the first substreams, as one integer."""
    columns = [substream(seed, operator, number, count).tolist() for number in range(substreams)]
    return [
        functools.reduce(lambda high, low: high << 32 | low, words) for words in zip(*columns, strict=True)
    ]


def uniforms(seed, operator, count):
    return [((bits >> 12) + 0.5) / 2**52 for bits in numbers(seed, operator, 2, count)]


def randint(count, low, high, seed):
    return [low + (bits * (high - low) >> 128) for bits in numbers(seed, RANDINT, 4, count)]


def permutation(n, seed, mask=2**32 - 1, substreams=4):
    columns = [substream(seed, PERMUTATION, number, n) & mask for number in range(substreams)]
    return np.lexsort(columns[::-1])


def random_crop(x, size, seed):
    batch, whole = x.shape[: x.ndim - len(size)], x.shape[x.ndim - len(size) :]
    draws = iter(numbers(seed, RANDOM_CROP, 4, math.prod(batch) * len(size)))
    result = np.empty((*batch, *size), x.dtype)
    for item in np.ndindex(batch):
        starts = [next(draws) * (room - length + 1) >> 128 for room, length in zip(whole, size, strict=True)]
        result[item] = x[item][tuple(slice(a, a + length) for a, length in zip(starts, size, strict=True))]
    return result


def log(x):
    m, e = math.frexp(x)
    if m < math.sqrt(0.5):
        m, e = 2 * m, e - 1
    s, p = (m - 1) / (m + 1), 2 / 19
    for k in range(17, 0, -2):
        p = p * (s * s) + 2 / k
    return e * 0.6931471805599453 + s * p


def with_replacement(rows, samples, seed):
    draws, result = iter(uniforms(seed, MULTINOMIAL, len(rows) * samples)), []
    for weights in rows:
        top = max(map(_exponent, weights))
        sums = list(
            itertools.accumulate(math.ldexp(w, 52 - top) * (_exponent(w) > top - 1023) for w in weights)
        )
        result.append([bisect.bisect_right(sums, next(draws) * sums[-1]) for _ in range(samples)])
    return result


def _exponent(weight):
    return math.frexp(max(weight, 2.0**-1022))[1] - 1


def without_replacement(rows, samples, seed):
    draws, result = iter(uniforms(seed, MULTINOMIAL, len(rows) * len(rows[0]))), []
    for weights in rows:
        times = []
        for j, weight in enumerate(weights):
            u = next(draws)
            if weight:
                m, e = math.frexp(weight)
                quotient, power = math.frexp(-log(u) / m)
                times.append((power - e, quotient, j))
        result.append([j for *_, j in sorted(times)[:samples]])
    return result


def gamma(count, alpha, beta, seed):
    """With libm's functions, and the acceptance test as Marsaglia and Tsang give it."""
    words = functools.cache(lambda number: substream(seed, GAMMA, number, count).tolist())
    d = alpha + (alpha < 1) - 1 / 3

    def cube(i):
        for attempt in range(84):
            a, b, c = ((words(2 + 3 * attempt + k)[i] + 0.5) / 2**32 for k in range(3))
            z = math.sqrt(-2 * math.log(a)) * math.sin(math.pi * (b - 0.5))
            v = (1 + z / (3 * math.sqrt(d))) ** 3
            if v > 0 and (d >= 2**40 or math.log(c) < z * z / 2 + d - d * v + d * math.log(v)):
                return v
        raise AssertionError("every attempt was rejected")

    return [
        (-math.log(u) if alpha == 1 else d * cube(i) * (u ** (1 / alpha) if alpha < 1 else 1)) / beta
        for i, u in enumerate(uniforms(seed, GAMMA, count))
    ]
