"""PyTorch's experimental stateless generators, `torch.func._random`, on the CPU."""

from typing import Any, ClassVar

import torch

from conformance.adapter import Unavailable, Unsupported
from conformance.adapters.torch import Shape, Torch

if torch.__version__ < "2.15":
    raise Unavailable(f"the adapter for torch.func._random needs torch 2.15, and this is {torch.__version__}")

import torch.func._random as stateless


class Calls:
    placement: ClassVar[dict[str, Any]] = {}

    def _key(self, seed: Any) -> Any:
        if seed is None:
            raise Unsupported("a stateless generator has no unseeded draws")
        return stateless.key(seed) if isinstance(seed, int) else seed

    def uniform(self, shape: Shape, *, low: float, high: float, dtype: str, seed: Any) -> Any:
        return stateless.uniform(self._key(seed), shape, low=low, high=high, dtype=getattr(torch, dtype))

    def normal(self, shape: Shape, *, mean: float, std: float, dtype: str, seed: Any) -> Any:
        return stateless.normal(self._key(seed), shape, mean=mean, std=std, dtype=getattr(torch, dtype))

    def randint(self, shape: Shape, *, low: int, high: int, seed: Any) -> Any:
        if high - low > 2**48:
            raise Unsupported("documents a bias unless the range is far smaller than 2^64")
        return stateless.randint(self._key(seed), shape, low=low, high=high, dtype=torch.int64)  # type: ignore[attr-defined]

    def strided(
        self, operator: str, shape: Shape, layout: str, *, dtype: str, seed: Any, **keywords: Any
    ) -> Any:
        if layout == "transposed":
            target = torch.empty(shape[::-1], dtype=getattr(torch, dtype)).T
        else:
            target = torch.empty((*shape[:-1], 2 * shape[-1]), dtype=getattr(torch, dtype))[..., ::2]
        return getattr(stateless, f"{operator}_")(self._key(seed), target, **keywords)

    def threaded(self, operator: str, shape: Shape, threads: int, **keywords: Any) -> Any:
        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        drawn = getattr(self, operator)(shape, **keywords)
        torch.set_num_threads(before)
        return drawn

    def successive(self, operator: str, shape: Shape, count: int, *, seed: Any, **keywords: Any) -> Any:
        keys = stateless.split(self._key(seed), count)
        return torch.stack([getattr(self, operator)(shape, seed=key, **keywords) for key in keys])


class TorchStateless(Torch):
    calls: Any = Calls()
