"""How each framework reads a weight's fans from its shape."""

import math


def fans(shape: tuple[int, ...], layout: str) -> tuple[int, int]:
    if layout == "jax" or (layout == "paddle" and len(shape) == 2):
        *window, inputs, outputs = shape
    else:
        outputs, inputs, *window = shape
    return inputs * math.prod(window), outputs * math.prod(window)
