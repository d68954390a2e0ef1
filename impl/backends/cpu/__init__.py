"""NumPy arrays and CPU tensors, in place, on Numba."""

from impl.backends.cpu.filling import fill

__all__ = ["fill"]
