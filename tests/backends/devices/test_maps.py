"""Named parameters, several inputs and outputs, quotients and square roots, on every backend."""

import numpy as np
import pytest

import impl
from tests.support.maps import LAYOUTS, expected_results, run_in_place


@pytest.mark.parametrize("random", [True, False])
@pytest.mark.parametrize("layouts", LAYOUTS.values(), ids=LAYOUTS)
def test_a_map_of_several_operands(device, layouts, random):
    x, y = (impl.uniform((68, 36), low=0.5, high=9, dtype="float32", seed=seed) for seed in (1, 2))
    results = device.run(run_in_place, x, y, layouts, random, device.put)
    for seen, expected in zip(results, expected_results(x, y, random), strict=True):
        np.testing.assert_array_equal(seen, expected)
