import pytest
import torch

import impl
from impl import init
from tests.init import support
from tests.init.support import FIXED, RANDOM, assert_same_bits, assert_same_model, blank, call, shape_for

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("name", [*RANDOM, *FIXED])
def test_initializers_give_the_cpus_bits(name):
    got = call(name, torch.nn.Parameter(blank(*shape_for(name)).cuda()), seed=3)
    assert_same_bits(got.cpu(), call(name, blank(*shape_for(name)), seed=3))


def test_assign_crosses_devices_in_pieces():
    values = impl.normal((3, 300_000), dtype=torch.float64, seed=0)
    for target, source in [(blank(3, 300_000).cuda(), values), (blank(3, 300_000), values.cuda())]:
        assert_same_bits(init.assign_(target, source).cpu(), impl.cast(values))


def test_models_give_the_cpus_bits():
    def built(device):
        with init.override(seed=1), torch.device(device):
            return support.torch_layers()

    assert_same_model(built("cuda").cpu(), built("cpu"))
    got, expected = (init.initialize(built(device).bfloat16(), seed=2) for device in ("cuda", "cpu"))
    assert_same_model(got.cpu(), expected)
