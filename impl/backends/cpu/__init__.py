"""NumPy arrays and CPU tensors, in place, on Numba."""

from impl.backends.cpu.filling import fill
from impl.backends.cpu.grouping.primitives import distinct, distinct_neighbours, distinct_rows

__all__ = ["distinct", "distinct_neighbours", "distinct_rows", "fill"]
