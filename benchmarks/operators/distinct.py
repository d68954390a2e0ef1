"""`unique` and its relatives."""

from typing import Any

import numpy as np
import torch

import impl
from benchmarks.operators.record import Function, Operator


def _numpy_unique(x: np.ndarray, **options: Any) -> Any:
    """Through float32, where NumPy's sort is vectorised and places NaNs; it is neither for bfloat16."""
    found = np.unique(x.astype(np.float32, copy=False), **options)
    return (found[0].astype(x.dtype), *found[1:]) if isinstance(found, tuple) else found.astype(x.dtype)


def _torch_unique(x: torch.Tensor, return_index: bool = False, **options: bool) -> Any:
    if not return_index:
        return torch.unique(x, **options)
    # torch returns no index, so its users reduce positions over the inverse.
    values, inverse, *counts = torch.unique(x, **options | {"return_inverse": True})
    positions = torch.arange(x.numel(), device=x.device)
    first = inverse.new_empty(len(values)).scatter_reduce_(
        0, inverse.ravel(), positions, "amin", include_self=False
    )
    return values, first, *[inverse] * ("return_inverse" in options), *counts


def _flat(ours: Function, *results: str) -> Operator:
    options = {f"return_{result}": True for result in results}
    return Operator(
        ours,
        lambda x: _torch_unique(x, **options),
        lambda x: _numpy_unique(x, **options),
        lambda jax, x: jax.numpy.unique(x, **options),
        jit=False,
    )


def _numpy_in_order(x: np.ndarray) -> np.ndarray:
    values, first = _numpy_unique(x, return_index=True)
    return values[first.argsort()]


def _torch_in_order(x: torch.Tensor) -> torch.Tensor:
    values, first = _torch_unique(x, return_index=True)
    return values[first.argsort()]


DISTINCT = {
    "unique": _flat(lambda x: impl.unique(x)),
    "unique with counts": _flat(lambda x: impl.unique(x, return_counts=True), "counts"),
    "unique with inverse": _flat(lambda x: impl.unique(x, return_inverse=True), "inverse"),
    "unique with inverse and counts": _flat(
        lambda x: impl.unique(x, return_inverse=True, return_counts=True), "inverse", "counts"
    ),
    "unique with index": _flat(lambda x: impl.unique(x, return_index=True), "index"),
    "unique sorted=False": Operator(lambda x: impl.unique(x, sorted=False), _torch_in_order, _numpy_in_order),
    # Its elements are rows.
    "unique of short rows": Operator(
        lambda short_rows: impl.unique(short_rows, axis=0),
        lambda short_rows: torch.unique(short_rows, dim=0),
        lambda short_rows: _numpy_unique(short_rows, axis=0),
        lambda jax, short_rows: jax.numpy.unique(short_rows, axis=0),
        jit=False,
        largest=10**6,
    ),
    "unique_consecutive": Operator(
        lambda flat: impl.unique_consecutive(flat),
        lambda flat: torch.unique_consecutive(flat),
        lambda flat: flat[np.concatenate(([True], flat[1:] != flat[:-1]))],
    ),
    "unique_values": _flat(lambda x: impl.unique_values(x)),
    "unique_counts": _flat(lambda x: impl.unique_counts(x), "counts"),
    "unique_inverse": _flat(lambda x: impl.unique_inverse(x), "inverse"),
    "unique_all": _flat(lambda x: impl.unique_all(x), "index", "inverse", "counts"),
}
