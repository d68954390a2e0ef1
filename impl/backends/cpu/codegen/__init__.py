"""Tools for writing kernels in Numba and LLVM, and for keeping them compiled."""
