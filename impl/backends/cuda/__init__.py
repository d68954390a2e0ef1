"""CUDA tensors, on their own device and its current stream, on Triton."""

from impl.backends.cuda.filling import fill
from impl.backends.cuda.grouping import distinct

__all__ = ["distinct", "fill"]
