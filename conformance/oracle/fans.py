"""How each framework reads a weight's fans from its shape."""

import math

from conformance.adapter import FanLayout


def axes(rank: int, layout: FanLayout) -> tuple[int, int]:
    """The axis of the inputs and that of the outputs. The others are the kernel's."""
    if layout == "jax" or (layout == "paddle" and rank == 2):
        return rank - 2, rank - 1
    return (rank - 1 if layout == "mlx" else 1), 0


def fans(shape: tuple[int, ...], inputs: int, outputs: int) -> tuple[int, int]:
    kernel = math.prod(size for axis, size in enumerate(shape) if axis not in (inputs, outputs))
    return shape[inputs] * kernel, shape[outputs] * kernel
