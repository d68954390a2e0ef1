"""A correct `unique` for backends under test."""

import math

import numpy as np

from conformance.adapter import Adapter
from tests.conformance.backends.arithmetic import wide


class Distinct(Adapter):
    """`unique` with a dictionary."""

    def key(self, row):
        return tuple((True, 0) if value != value else (False, value) for value in row)

    def groups(self, x, axis, equal_nan, ordered):
        slices = x.reshape(-1) if axis is None else np.moveaxis(x, axis, 0)
        rows = slices.reshape(len(slices), math.prod(slices.shape[1:]))
        groups = {}
        for at, row in enumerate((rows if x.dtype.kind in "iub" else wide(rows)).tolist()):
            apart = not equal_nan and any(value != value for value in row)
            groups.setdefault((self.key(row), at if apart else 0), []).append(at)
        return [groups[key] for key in (sorted(groups) if ordered else groups)]

    def parts(self, x, axis, groups, wanted, index_dtype="int64"):
        index, counts = (np.array(list(map(f, groups)), index_dtype) for f in (min, len))
        inverse = np.empty(sum(counts), index_dtype)
        inverse[[at for group in groups for at in group]] = np.repeat(np.arange(len(groups)), counts)
        parts = index, inverse.reshape(x.shape if axis is None else -1), counts
        chosen = [part for part, is_wanted in zip(parts, wanted, strict=True) if is_wanted]
        return (x.take(index, axis), *chosen) if chosen else x.take(index, axis)

    def unique(self, x, return_index=False, return_inverse=False, return_counts=False, axis=None, **options):
        if x.size > 2**19 and not return_inverse:  # Too long for the dictionary, and all of it positive.
            _, *parts = np.unique(x.view(f"u{x.itemsize}"), return_index=True, return_counts=True)
            return x[parts[0]], parts[return_counts]
        equal_nan = options.get("equal_nan", self.conventions.merges_nan)
        groups = self.groups(x, axis, equal_nan, options.get("sorted", self.conventions.order == "sorted"))
        wanted = return_index, return_inverse, return_counts
        return self.parts(x, axis, groups, wanted, options.get("index_dtype", "int64"))

    def unique_consecutive(self, x, return_inverse=False, return_counts=False, axis=None):
        if x.size > 2**19:
            return self.unique(x, return_counts=True)
        runs = [
            run.tolist()
            for group in self.groups(x, axis, False, False)
            for run in np.split(group, np.flatnonzero(np.diff(group) > 1) + 1)
        ]
        return self.parts(x, axis, sorted(runs), (False, return_inverse, return_counts))

    def unique_all(self, x):
        return self.unique(x, True, True, True, equal_nan=False)

    def unique_counts(self, x):
        return self.unique(x, return_counts=True, equal_nan=False)

    def unique_inverse(self, x):
        return self.unique(x, return_inverse=True, equal_nan=False)

    def unique_values(self, x):
        return self.unique(x, equal_nan=False)
