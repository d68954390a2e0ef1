"""`make models`: every architecture gets its constructor's weights, or is refused for a stated cause."""

import contextlib
import math

import pytest
import torch

from impl import init
from tests.init import oracle
from tests.init.support import assert_as_constructed, assert_same_bits, materialised, on_meta

pytest.importorskip("diffusers", reason="`make models` installs diffusers and peft")
pytest.importorskip("peft", reason="`make models` installs diffusers and peft")

from tests.exhaustive.architectures import ARCHITECTURES

REFUSED = {("transformers/recurrent_gemma", "bfloat16"): "infinite or NaN"}
"""What `deferred` refuses, with the cause that its error must name."""


BROKEN_ON_META = {"torch/orthogonal": TypeError}
"""On the meta device torch leaves out a buffer, so the module's own initializer raises this."""


@contextlib.contextmanager
def default_dtype(dtype):
    try:
        torch.set_default_dtype(getattr(torch, dtype))
        yield
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_architecture(name, dtype, record_property):
    build = default_dtype(dtype)(ARCHITECTURES[name])
    if cause := REFUSED.get((name, dtype)):
        with pytest.raises(init.InitializationError, match=cause):
            assert_as_constructed(build)
        expected, random_names = oracle.constructed(build, seed=1)
    else:
        expected, random_names = assert_as_constructed(build)
    record_property("deferred", "refused" if cause else "matches")
    with default_dtype(dtype):
        record_property("guess", guess(name, oracle.named_tensors(expected), random_names))


def guess(architecture, expected, random_names):
    """Without a record the streams are others, so a random tensor is held to the constructor's law."""
    build = ARCHITECTURES[architecture]
    try:
        model = materialised(on_meta(build))
    except (RuntimeError, NotImplementedError):  # Its constructor needs values.
        model = materialised(build())
    try:
        init.initialize(model, seed=1)
    except BROKEN_ON_META.get(architecture, init.InitializationError) as error:
        if "infinite or NaN" not in str(error):
            assert all(x.isnan().all() for x in model.parameters() if x.is_floating_point())
        return "refused"
    for name, tensor in oracle.named_tensors(model).items():
        if name in random_names:
            assert_same_law(tensor.detach().double(), expected[name].detach().double(), name)
        else:
            assert_same_bits(tensor, expected[name], name)
    return "matches"


def assert_same_law(got, expected, name):
    """Two samples' distribution functions lie this far apart less than once in 10**9 times."""
    assert got.shape == expected.shape, name
    assert got.isfinite().all(), name
    bound = math.sqrt(math.log(2e9) / max(got.numel(), 1))
    ours, theirs = (x.flatten().sort().values for x in (got, expected))
    points = torch.cat([ours, theirs])
    gaps = torch.searchsorted(ours, points, right=True) - torch.searchsorted(theirs, points, right=True)
    assert (gaps.abs() <= bound * got.numel()).all(), name
