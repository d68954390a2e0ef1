"""`unique` and `unique_consecutive`, on integer keys."""

import math
from typing import NamedTuple

import numpy as np

from conformance.oracle.formats import FORMATS

NAN = np.iinfo(np.int64).max


class Unique(NamedTuple):
    values: np.ndarray
    index: np.ndarray  # type: ignore[assignment]
    inverse: np.ndarray
    counts: np.ndarray


def keys_of(x: np.ndarray, axis: int | None) -> np.ndarray:
    """One row of integers for each element or slice. They order as the values do, NaNs last and alike."""
    slices = x.reshape(-1) if axis is None else np.moveaxis(x, axis, 0)
    rows = np.ascontiguousarray(slices).reshape(len(slices), math.prod(slices.shape[1:]))
    if not (format := FORMATS.get(x.dtype.name)):
        return rows.astype(np.int64)
    ordinals = format.ordinals(rows)
    return np.where(np.abs(ordinals) > format.top + 1, NAN, ordinals)


def has_nan(x: np.ndarray, axis: int | None) -> np.ndarray:
    return (keys_of(x, axis) == NAN).any(axis=1) & (x.dtype.name in FORMATS)


def ascending(keys: np.ndarray) -> np.ndarray:
    return np.lexsort(keys.T[::-1])


def unique(
    x: np.ndarray, axis: int | None = None, *, equal_nan: bool = True, order: str = "sorted"
) -> Unique:
    """`order` is "sorted", "first" (by first appearance) or "consecutive" (only neighbours merge)."""
    keys = keys_of(x, axis)
    walk = np.arange(len(keys)) if order == "consecutive" else ascending(keys)
    new = np.ones(len(keys), bool)
    new[1:] = (keys[walk[1:]] != keys[walk[:-1]]).any(axis=1)
    if not equal_nan:
        new |= has_nan(x, axis)[walk]
    index, inverse = walk[new], np.empty(len(keys), np.int64)
    inverse[walk] = np.cumsum(new) - 1
    if order == "first":
        index, inverse = np.sort(index), np.argsort(np.argsort(index))[inverse]
    counts = np.bincount(inverse, minlength=len(index))
    return Unique(x.take(index, axis), index, inverse.reshape(x.shape if axis is None else -1), counts)
