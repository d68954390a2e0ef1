"""Maps of several operands on host memory: `devices/test_maps.py` holds the other backends to the same."""

import numpy as np
import pytest

import impl
from impl.maps.lanes import Lane, sqrt
from tests.support.maps import LAYOUTS, expected_results, run_in_place


@pytest.mark.parametrize("random", [True, False])
@pytest.mark.parametrize("shape", [(3, 5), (68, 36), (301, 2101)])
@pytest.mark.parametrize("layouts", LAYOUTS.values(), ids=LAYOUTS)
def test_a_map_of_several_operands(layouts, shape, random):
    x, y = (impl.uniform(shape, low=0.5, high=9, dtype="float32", seed=seed) for seed in (1, 2))
    results = run_in_place(x, y, layouts, random, impl.to_torch)
    for seen, expected in zip(results, expected_results(x, y, random), strict=True):
        np.testing.assert_array_equal(seen, expected)


def test_integers_neither_divide_nor_have_roots():
    integer = Lane(None, "u32", None)
    for operation in (sqrt, lambda x: x / x):
        with pytest.raises(TypeError, match="only f32"):
            operation(integer)
