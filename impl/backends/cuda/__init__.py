"""CUDA tensors, on their own device and its current stream, on Triton."""

from impl.backends.cuda.filling import fill

__all__ = ["fill"]
