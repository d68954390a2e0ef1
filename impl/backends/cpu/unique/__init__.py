"""Finding equal elements in host memory. Kernels read patterns as integers, so flush-to-zero is harmless."""
