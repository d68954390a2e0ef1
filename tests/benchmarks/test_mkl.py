"""oneMKL does the job that it is timed on. `make bench-mkl` installs it."""

import pytest
import torch

from benchmarks.case import Case
from benchmarks.commits import ROOT
from benchmarks.mkl import Ars5

PREFIX = ROOT / ".envs/mkl"
pytestmark = pytest.mark.skipif(not PREFIX.exists(), reason="oneMKL is not installed")


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
@pytest.mark.parametrize(("operator", "mean", "std"), [("uniform out=", 0.5, 12**-0.5), ("normal", 0, 1)])
def test_it_fills_the_whole_target_with_the_law(operator, mean, std, dtype):
    drawn = Ars5(PREFIX).stopwatch(Case(operator, 300_000, dtype=dtype)).call()
    assert (drawn.shape, drawn.dtype) == ((500, 600), getattr(torch, dtype))
    for part in drawn.double().chunk(10):
        assert (part.mean().item(), part.std().item()) == pytest.approx((mean, std), abs=0.03)


def test_it_sits_out_other_cases():
    cases = Case("bernoulli", 10), Case("uniform out=", 10, layout="sliced")
    assert [Ars5(PREFIX).stopwatch(case) for case in cases] == [None, None]
