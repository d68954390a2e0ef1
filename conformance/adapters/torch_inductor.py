"""PyTorch under `torch.compile`, on the CPU: the operators for which Inductor writes kernels of its own."""

import shutil
from typing import Any, ClassVar

import torch
import torch._dynamo
import torch._inductor.config

from conformance.adapter import Unavailable, Unsupported
from conformance.adapters.torch import Seed, Shape, Torch


class Calls:
    placement: ClassVar[dict[str, Any]] = {}

    def _seed(self, seed: Seed) -> None:
        if seed is not None:
            torch.manual_seed(seed)

    def _compiled(self, function: Any) -> Any:
        """`fullgraph` makes it an error to run eagerly, and one kernel serves most shapes."""
        return torch.compile(function, fullgraph=True, dynamic=True)

    def uniform(self, shape: Shape, *, low: float, high: float, dtype: str, seed: Seed) -> Any:
        if (low, high) != (0, 1):
            raise Unsupported("compiles only rand: uniform_ calls the eager kernel, which is torch's")
        self._seed(seed)
        return self._compiled(lambda size: torch.rand(size, dtype=getattr(torch, dtype)))(shape)

    def normal(self, shape: Shape, *, mean: float, std: float, dtype: str, seed: Seed) -> Any:
        if (mean, std) != (0, 1):
            raise Unsupported("compiles only randn: normal_ calls the eager kernel, which is torch's")
        self._seed(seed)
        return self._compiled(lambda size: torch.randn(size, dtype=getattr(torch, dtype)))(shape)

    def bernoulli(self, shape: Shape, *, p: float, dtype: str, seed: Seed) -> Any:
        """The elements that dropout drops."""
        self._seed(seed)
        dropout = self._compiled(lambda ones: torch.nn.functional.dropout(ones, p * 1.0))
        return (dropout(torch.ones(shape, dtype=getattr(torch, dtype))) == 0).to(getattr(torch, dtype))

    def randint(self, shape: Shape, *, low: int, high: int, seed: Seed) -> Any:
        if high >= 2**63:
            raise Unsupported("high must fit int64")
        self._seed(seed)
        return self._compiled(lambda size: torch.randint(low, high, size))(shape)

    def successive(self, operator: str, shape: Shape, count: int, *, seed: Seed, **keywords: Any) -> Any:
        self._seed(seed)
        return torch.stack([getattr(self, operator)(shape, seed=None, **keywords) for _ in range(count)])

    def cast(self, x: Any, dtype: str, rounding: str = "nearest") -> Any:
        if rounding != "nearest":
            raise Unsupported("Tensor.to rounds to nearest")
        return self._compiled(lambda wide: wide.to(getattr(torch, dtype)))(x)


class TorchInductor(Torch):
    calls: Any = Calls()

    def __init__(self) -> None:
        if not shutil.which(compiler := torch._inductor.config.cpp.cxx[-1]):
            raise Unavailable(f"Inductor needs a C++ compiler, and {compiler} is not on PATH")
        # The checks ask for more dtypes, ranks and parameters than a program does.
        torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = 10_000
