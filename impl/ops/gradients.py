"""Derivatives of the operators that have one. This imports torch, so it loads on use."""

from collections.abc import Callable
from typing import Any

import torch


class StraightThrough(torch.autograd.Function):
    """A rounding, whose derivative is taken to be 1, as that of `Tensor.to` is."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, rounded: Callable[[torch.Tensor], torch.Tensor]) -> torch.Tensor:
        result = rounded(x).detach()  # A view that is made here could not be changed in place later.
        ctx.dtypes = x.dtype, result.dtype
        return result

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return gradient.to(ctx.dtypes[0]), None

    @staticmethod
    def jvp(ctx: Any, tangent: torch.Tensor, _: None) -> torch.Tensor:
        return tangent.to(ctx.dtypes[1], copy=True)
