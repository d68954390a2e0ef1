"""Backends that misbehave around the checks, loaded by name in a process of their own."""

import os
import time

import ml_dtypes  # noqa: F401
import numpy as np

import conformance


class DrawThenCast(conformance.Adapter):
    """Passes the must level, as its bound is documented as closed, but rounds past a bound of 0.3."""

    conventions = conformance.Conventions(closed_upper_bound=True)

    def uniform(self, shape, *, low, high, dtype, seed):
        print("drawing", shape)
        return np.random.default_rng(seed).uniform(low, high, shape).astype(dtype)

    def versions(self):
        return {"kernel": "1.2"}


class Strict(DrawThenCast):
    level = "quality"


class OutOfRange(DrawThenCast):
    conventions = conformance.Conventions()


class Excused(OutOfRange):
    known_failures = "../fixtures/known-failures.txt"


class SeededByProcess(DrawThenCast):
    def uniform(self, shape, *, seed, **keywords):
        return super().uniform(shape, seed=seed + os.getpid(), **keywords)


class Troubled(conformance.Adapter):
    """Its trouble depends on the dtype, so the checks that follow can pass."""

    def unique(self, x):
        if x.dtype.name == "bfloat16":
            self.trouble()
        return np.unique(x)


class Aborts(Troubled):
    def trouble(self):
        print("last words", flush=True)
        os.abort()


class Exits(Troubled):
    def trouble(self):
        raise SystemExit(0)


class Hangs(Troubled):
    def trouble(self):
        time.sleep(600)


class Raises(Troubled):
    def trouble(self):
        raise RuntimeError("no kernel")


class ReturnsRubbish(Troubled):
    def unique(self, x):
        return (lambda: None) if x.dtype.name == "bfloat16" else np.unique(x)


class Empty(conformance.Adapter):
    pass


class NoDevice(conformance.Adapter):
    def __init__(self):
        raise conformance.Unavailable("no such card")


class DiesOnLoading(conformance.Adapter):
    def __init__(self):
        os._exit(3)


class BadLevel(conformance.Adapter):
    level = "strict"


class NotAnAdapter:
    pass


class NoFloat16(DrawThenCast):
    def uniform(self, shape, *, low, high, dtype, seed):
        if dtype == "float16":
            raise conformance.Unsupported("no float16 kernel")
        return super().uniform(shape, low=low, high=high, dtype=dtype, seed=seed)


class Mistyped(Empty):
    def normal(self, shape, *, mean, sigma, dtype, seed):
        raise NotImplementedError
