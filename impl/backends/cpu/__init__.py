"""NumPy arrays and CPU tensors, in place, on Numba."""
