"""The set functions of the Python array API standard. Values are sorted, and every NaN is its own."""

from __future__ import annotations

from typing import Generic, NamedTuple, cast

from impl.core.types import Array, ArrayLike, ArrayT
from impl.ops.unique.operators import unique


class UniqueAllResult(NamedTuple, Generic[ArrayT]):
    values: ArrayT
    indices: ArrayT
    inverse_indices: ArrayT
    counts: ArrayT


class UniqueCountsResult(NamedTuple, Generic[ArrayT]):
    values: ArrayT
    counts: ArrayT


class UniqueInverseResult(NamedTuple, Generic[ArrayT]):
    values: ArrayT
    inverse_indices: ArrayT


def unique_all(x: ArrayLike, /) -> UniqueAllResult[Array]:
    """The distinct values, their first positions, each element's place among them, and their counts.

    Args:
        x: An array, a tensor or a nested list, of any real dtype.

    >>> impl.unique_all([2, 1, 2]).indices.tolist()
    [1, 0]
    """
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult[Array]:
    """The distinct values and their counts.

    Args:
        x: An array, a tensor or a nested list, of any real dtype.

    >>> impl.unique_counts([2, 1, 2]).counts.tolist()
    [1, 2]
    """
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult[Array]:
    """The distinct values, and each element's place among them.

    Args:
        x: An array, a tensor or a nested list, of any real dtype.

    >>> impl.unique_inverse([2, 1, 2]).inverse_indices.tolist()
    [1, 0, 1]
    """
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: ArrayLike, /) -> Array:
    """The distinct values.

    Args:
        x: An array, a tensor or a nested list, of any real dtype.

    >>> impl.unique_values([2, 1, 2]).tolist()
    [1, 2]
    """
    return cast(Array, unique(x, equal_nan=False))
