"""A boolean whose byte is not 0 or 1 is true, on the CPU and on each other backend."""

import numpy as np
import pytest

import impl

BYTES = np.array([0, 1, 2, 255, 0, 128], np.uint8)
READERS = {
    "cast": lambda x: impl.cast(x, "float16"),
    "cast to float64": lambda x: impl.cast(x, "float64", "toward_zero"),
    "stochastic cast": lambda x: impl.cast(x, rounding="stochastic", seed=1),
    "assign_": lambda x: impl.init.assign_(impl.cast(x), x),
    "multinomial": lambda x: impl.multinomial(x[:6], 100, seed=1),
    "unique": lambda x: impl.unique(x, True, True, True),
    "unique of rows": lambda x: impl.unique(x.reshape(-1, 1), return_counts=True, axis=0),
    "unique_consecutive": lambda x: impl.unique_consecutive(x, True, True),
    "to_string": impl.to_string,
}


def listed(result):
    if isinstance(result, str):
        return result
    return list(map(listed, result)) if isinstance(result, tuple) else impl.to_numpy(result).tolist()


@pytest.mark.parametrize("repeats", [1, 700])
@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_any_byte_but_zero_is_true(device, read, repeats):
    odd = np.tile(BYTES, repeats)
    expected = listed(read(odd != 0))
    assert listed(read(odd.view(bool))) == expected
    assert listed(read(impl.to_torch(odd.view(bool)))) == expected
    assert listed(device.run(read, device.put(odd).view(impl.to_torch(odd != 0).dtype))) == expected


def test_the_reference_is_what_booleans_mean():
    assert impl.cast(BYTES != 0).tolist() == [0, 1, 1, 1, 0, 1]
    assert impl.unique(BYTES != 0).tolist() == [False, True]
