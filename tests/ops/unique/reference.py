"""What `unique` must give, by NumPy on exact stand-ins, and inputs that stress it."""

import numpy as np
import torch

import impl
from impl.core.dtypes import FLOATS, NUMPY_DTYPES


def bits(x):
    x = impl.to_numpy(x)
    return x.view(f"u{x.itemsize}")


def exact(x):
    """Floats in float64, which holds them all; integers as they are."""
    with np.errstate(invalid="ignore"):
        return x.astype(np.float64) if x.dtype.name in FLOATS else x


def expected(x, axis=None, equal_nan=True, sorted=True):
    if axis is None:
        items = x.reshape(-1)
        _, first, inverse, counts = np.unique(exact(items), True, True, True, equal_nan=equal_nan)
    else:
        items = np.moveaxis(x, axis, 0)
        rows = exact(items).reshape(len(items), -1)
        # Ranks put NaNs last and make them equal, which NumPy's own rows do not.
        ranks = np.unique(rows, return_inverse=True)[1].reshape(rows.shape)
        apart = (rows != rows).any(1) * (not equal_nan) * np.arange(len(rows))
        _, first, inverse, counts = np.unique(np.column_stack([ranks, apart]), True, True, True, axis=0)
    if not sorted:
        order = first.argsort()
        first, inverse, counts = first[order], order.argsort()[inverse], counts[order]
    if axis is None:
        return items[first], first, inverse.reshape(x.shape), counts
    return np.moveaxis(items[first], 0, axis), first, inverse.reshape(-1), counts


def assert_same(results, wanted, like, index_dtype="int64"):
    results = results if isinstance(results, tuple) else (results,)
    assert len(results) == len(wanted)
    for part in results:
        assert type(part) is (torch.Tensor if torch.is_tensor(like) else np.ndarray)
    assert results[0].dtype == like.dtype
    np.testing.assert_array_equal(bits(results[0]), bits(wanted[0]), strict=True)
    for part, right in zip(results[1:], wanted[1:], strict=True):
        np.testing.assert_array_equal(impl.to_numpy(part), right.astype(index_dtype), strict=True)


def check(x, flags=((True, True, True),), tensor=False, index_dtype="int64", **options):
    values, *extras = expected(x, **options)
    given = impl.to_torch(x) if tensor else x
    for wanted in flags:
        results = impl.unique(given, *wanted, index_dtype=index_dtype, **options)
        chosen = [extra for extra, is_wanted in zip(extras, wanted, strict=True) if is_wanted]
        assert_same(results, [values, *chosen], given, index_dtype)


def awkward(dtype):
    """Both zeros, subnormals, infinities, NaNs of both signs; for integers, the ends and their neighbours."""
    dtype = NUMPY_DTYPES[dtype]
    if dtype.kind == "b":
        return np.array([False, True])
    sign = 1 << 8 * dtype.itemsize - 1
    magnitudes = [0, 1, 2, sign - 2, sign - 1]
    if dtype.name in FLOATS:
        one, infinity = bits(np.array([1, np.inf], dtype)).tolist()
        magnitudes += [one, one + 1, infinity - 1, infinity, infinity + 1]
    return np.array(magnitudes + [sign | m for m in magnitudes], f"u{dtype.itemsize}").view(dtype)


def drawn(dtype, shape, pool_size, seed=0):
    """Draws from the awkward values and `pool_size` random patterns."""
    rng, pool = np.random.default_rng(seed), awkward(dtype)
    if dtype != "bool":
        pool = np.concatenate([pool, np.frombuffer(rng.bytes(pool_size * pool.itemsize), pool.dtype)])
    return np.asarray(pool[rng.integers(len(pool), size=shape)])
