import numpy as np
import pytest
from scipy import stats

import impl
from impl.core.dtypes import INTEGERS
from tests.ops.random import reference

# Just under 2**22 and 2**54, a substream that is usually skipped carries into some of the results.
COUNTS = [1, 2, 3, 1000, 2**22 - 3, 2**22 + 1, 3 * 2**26, 2**32 - 1, 2**32, 2**32 + 1, 2**54 - 3, 2**54 + 1]


@pytest.mark.parametrize("count", [*COUNTS, 2**63, 3 * 2**62, 2**64 - 1, 2**64])
def test_values_are_the_high_part_of_the_whole_product(count):
    low, high = 2**63 - count, 2**63
    assert impl.randint(20_000, low=low, high=high, seed=3).tolist() == reference.randint(
        20_000, low, high, 3
    )


@pytest.mark.parametrize("dtype", INTEGERS)
def test_each_dtype_serves_its_whole_range_and_no_more(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max + 1
    drawn = impl.randint(999, low=low, high=high, dtype=dtype, seed=1)
    assert drawn.dtype == dtype
    assert drawn.tolist() == reference.randint(999, low, high, 1)
    with pytest.raises(ValueError, match=f"high={high + 1} does not fit {dtype}"):
        impl.randint(1, high=high + 1, dtype=dtype)
    with pytest.raises(ValueError, match=f"low={low - 1} does not fit {dtype}"):
        impl.randint(1, low=low - 1, high=0, dtype=dtype)


@pytest.mark.parametrize("third", [1, 2**26, 2**30, 2**61])
def test_no_third_and_no_residue_is_favoured(third):
    drawn = impl.randint(2**21, high=3 * third, seed=0)
    for classes in (drawn // third, drawn % 3):
        assert stats.chisquare(np.bincount(classes, minlength=3)).pvalue > 1e-6
