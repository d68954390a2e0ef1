"""CUDA tensors, on their own device and its current stream, on Triton."""
