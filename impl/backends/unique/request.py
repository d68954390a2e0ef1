"""What a backend is asked to find, and what it answers."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

Part: TypeAlias = Any
"""An array or a tensor, which the same code handles by what the two have in common; or None."""


class Request(NamedTuple):
    """`dtype` is the input's. `first`, `inverse` and `counts` say which are wanted, all in `index_dtype`."""

    dtype: str
    first: bool = False
    inverse: bool = False
    counts: bool = False
    sorted: bool = True
    index_dtype: str = "int64"

    def for_sorting(self) -> "Request":
        """What to find in sorted order, so that the order of first appearance can follow from it."""
        return self if self.sorted else self._replace(first=True, sorted=True)


class Found(NamedTuple):
    """New, contiguous parts in the input's library and device. Positions count in row-major order.

    `first`, `inverse` and `counts` are None unless requested. Their dtype is known to be wide enough.
    """

    values: Part
    """Each with the bits of its first occurrence. Sorted with the NaN last, or in order of occurrence."""
    first: Part
    """For each value, the position of its first occurrence."""
    inverse: Part
    """In the input's shape, for each element the place of its value in `values`."""
    counts: Part
    has_nan: bool = True
    """Also true where nobody looked."""

    def map(self, convert: Callable[[Part], Part]) -> "Found":
        values, first, inverse, counts = (part if part is None else convert(part) for part in self[:4])
        return Found(values, first, inverse, counts, self.has_nan)
