import numpy as np
import pytest

import impl
from conformance import Adapter, Conventions
from conformance.verdict import run_checks


def kernel(shape, *, low, high, dtype, seed):
    return np.random.default_rng(seed).uniform(low, high, shape).astype(dtype)


class PassesOn(Adapter):
    def uniform(self, shape, **keywords):
        return kernel(shape, **keywords)


class Swallows(Adapter):
    def uniform(self, shape, *, low, high, dtype, seed, **_):
        return kernel(shape, low=low, high=high, dtype=dtype, seed=seed)


class NamesAndIgnores(Swallows):
    def uniform(self, shape, *, offset=0, diag_num=0, diag_step=0, diag_val=1, **keywords):
        return super().uniform(shape, **keywords)


class Misuses(Swallows):
    def uniform(self, shape, *, seed, **keywords):
        return super().uniform(shape, seed=seed + len(keywords), **keywords)


class ClaimsTheStream(Swallows):
    conventions = Conventions(stream=True)


class HasATypo(Adapter):
    def uniform(self, shape, **keywords):
        return kernel(shape, sede=1, **keywords)


@pytest.mark.parametrize(
    ("adapter", "outcome", "words"),
    [
        (PassesOn, "unsupported", "uniform takes no"),
        (Swallows, "unsupported", "uniform ignores"),
        (NamesAndIgnores, "fail", "position"),
        (Misuses, "fail", "position"),
        (ClaimsTheStream, "fail", "position"),
        (HasATypo, "fail", "sede"),
    ],
)
def test_a_catch_all_promises_no_keyword(adapter, outcome, words):
    verdicts = run_checks(adapter(), "uniform.diagonal", "seed.offset[uniform]")
    assert [(verdict.outcome, words in verdict.message) for verdict in verdicts] == [(outcome, True)] * 3


class AnswersAsImpl(Adapter):
    uniform = staticmethod(impl.uniform)
    uniform_rows = staticmethod(impl.uniform_rows)
    to_string = staticmethod(impl.to_string)


def test_an_adapter_may_return_what_impl_returns():
    verdicts = run_checks(AnswersAsImpl(), "print", "uniform_rows")
    assert {verdict.outcome for verdict in verdicts} == {"pass"}


class DefaultsAsTorch(Adapter):
    def multinomial(self, weights, num_samples, *, seed, replacement=False):
        return impl.multinomial(weights, num_samples, replacement, seed=seed)


def test_a_methods_own_default_of_replacement_is_not_under_test():
    assert {verdict.outcome for verdict in run_checks(DefaultsAsTorch(), "multinomial.zero")} == {"pass"}
