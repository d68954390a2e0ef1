"""What a backend is asked to find, and what it answers. `cpu.distinct` states the contract."""

from typing import NamedTuple

from impl.interop import Array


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
    """A part that was not wanted is None. `has_nan` is also true where nobody looked."""

    values: Array
    first: Array
    inverse: Array
    counts: Array
    has_nan: bool = True
