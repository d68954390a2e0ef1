import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from impl.core.dtypes import WIDE_FLOATS
from impl.core.formats import FORMATS
from tests.support.rounding import as_float64, rounded


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_ordinals_count_the_values(dtype):
    fmt = FORMATS[dtype]
    values = as_float64(np.arange(fmt.infinity, dtype=np.uint16).view(dtype)).tolist()
    assert [fmt.value(ordinal) for ordinal in range(fmt.infinity)] == values
    assert [fmt.ordinal(-value) for value in values] == list(range(0, -fmt.infinity, -1))


@pytest.mark.parametrize("dtype", WIDE_FLOATS)
@given(x=st.floats(allow_nan=False))
def test_encode_rounds_once(dtype, x):
    fmt = FORMATS[dtype]
    assert float(np.array(fmt.encode(x), f"u{fmt.width // 8}").view(dtype)) == rounded(x, dtype, "nearest")


@pytest.mark.parametrize("dtype", WIDE_FLOATS)
@given(x=st.floats(-65504, 65504))
def test_floor_and_ceiling_are_neighbours(dtype, x):
    fmt = FORMATS[dtype]
    below, above = fmt.ordinal(x, math.floor), fmt.ordinal(x, math.ceil)
    assert fmt.value(below) <= x <= fmt.value(above)
    assert above - below == (fmt.value(below) != x)
