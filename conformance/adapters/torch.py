"""PyTorch, on the CPU and on CUDA."""

from typing import Any, ClassVar

import numpy as np
import torch

from conformance.adapter import Conventions, Unsupported
from conformance.adapters.framework import Framework
from conformance.adapters.literals import has_negative_nan, values_literal
from conformance.adapters.tensors import cuda_device_name, to_array, to_tensor

Shape = tuple[int, ...]
Seed = int | None


class Calls:
    placement: ClassVar[dict[str, Any]] = {}

    def _seed(self, seed: Seed) -> None:
        if seed is not None:
            torch.manual_seed(seed)

    def _empty(self, shape: Shape, dtype: str) -> Any:
        return torch.empty(shape, dtype=getattr(torch, dtype), **self.placement)

    def _fill(self, operator: str, target: Any, *, seed: Seed, **keywords: Any) -> Any:
        self._seed(seed)
        if operator == "uniform":
            return target.uniform_(keywords["low"], keywords["high"])
        if operator == "normal":
            return target.normal_(keywords["mean"], keywords["std"])
        if operator == "bernoulli":
            return target.bernoulli_(keywords["p"])
        if operator == "truncated_normal":
            return torch.nn.init.trunc_normal_(
                target, keywords["mean"], keywords["std"], keywords["low"], keywords["high"]
            )
        return getattr(torch.nn.init, operator)(target, **keywords)

    def uniform(self, shape: Shape, *, low: float, high: float, dtype: str, seed: Seed) -> Any:
        return self._fill("uniform", self._empty(shape, dtype), low=low, high=high, seed=seed)

    def normal(self, shape: Shape, *, mean: float, std: float, dtype: str, seed: Seed) -> Any:
        return self._fill("normal", self._empty(shape, dtype), mean=mean, std=std, seed=seed)

    def truncated_normal(
        self, shape: Shape, *, mean: float, std: float, low: float, high: float, dtype: str, seed: Seed
    ) -> Any:
        if high - low == float("inf") and not low <= mean <= high:
            raise Unsupported(
                "is meant for windows that hold the mean, and refuses an infinite one that does not"
            )
        return self._fill(
            "truncated_normal", self._empty(shape, dtype), mean=mean, std=std, low=low, high=high, seed=seed
        )

    def bernoulli(self, shape: Shape, *, p: float, dtype: str, seed: Seed) -> Any:
        return self._fill("bernoulli", self._empty(shape, dtype), p=p, seed=seed)

    def gamma(self, shape: Shape, *, alpha: float, beta: float, dtype: str, seed: Seed) -> Any:
        self._seed(seed)
        # Parameters in the dtype would be rounded to it, and so describe another law.
        law = torch.distributions.Gamma(torch.tensor(alpha * 1.0, **self.placement), beta)
        return law.sample(shape).to(getattr(torch, dtype))

    def randint(self, shape: Shape, *, low: int, high: int, seed: Seed) -> Any:
        if high >= 2**63:
            raise Unsupported("high must fit int64")
        self._seed(seed)
        return torch.randint(low, high, shape, **self.placement)

    def permutation(self, n: int, *, seed: Seed) -> Any:
        self._seed(seed)
        return torch.randperm(n, **self.placement)

    def multinomial(self, weights: Any, num_samples: int, *, seed: Seed, replacement: bool = True) -> Any:
        self._seed(seed)
        return torch.multinomial(weights, num_samples, replacement=replacement)

    def xavier_uniform_(self, shape: Shape, *, dtype: str, **keywords: Any) -> Any:
        return self._fill("xavier_uniform_", self._empty(shape, dtype), **keywords)

    def xavier_normal_(self, shape: Shape, *, dtype: str, **keywords: Any) -> Any:
        return self._fill("xavier_normal_", self._empty(shape, dtype), **keywords)

    def kaiming_uniform_(self, shape: Shape, *, dtype: str, **keywords: Any) -> Any:
        return self._fill("kaiming_uniform_", self._empty(shape, dtype), **keywords)

    def kaiming_normal_(self, shape: Shape, *, dtype: str, **keywords: Any) -> Any:
        return self._fill("kaiming_normal_", self._empty(shape, dtype), **keywords)

    def orthogonal_(self, shape: Shape, *, dtype: str, **keywords: Any) -> Any:
        return self._fill("orthogonal_", self._empty(shape, dtype), **keywords)

    def fans(self, shape: Shape) -> Any:
        return torch.nn.init._calculate_fan_in_and_fan_out(torch.empty(shape))

    def strided(self, operator: str, shape: Shape, layout: str, *, dtype: str, **keywords: Any) -> Any:
        if layout == "transposed":
            target = self._empty(shape[::-1], dtype).T
        else:
            target = self._empty((*shape[:-1], 2 * shape[-1]), dtype)[..., ::2]
        return self._fill(operator, target, **keywords)

    def threaded(self, operator: str, shape: Shape, threads: int, **keywords: Any) -> Any:
        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        drawn = getattr(self, operator)(shape, **keywords)
        torch.set_num_threads(before)
        return drawn

    def sharded(self, operator: str, shape: Shape, shards: int, **keywords: Any) -> Any:
        raise Unsupported(
            "documents random operators as unsupported on a CPU mesh, and a CUDA one needs cards"
        )

    def successive(self, operator: str, shape: Shape, count: int, *, seed: Seed, **keywords: Any) -> Any:
        self._seed(seed)
        return torch.stack([getattr(self, operator)(shape, seed=None, **keywords) for _ in range(count)])

    def cast(self, x: Any, dtype: str, rounding: str = "nearest") -> Any:
        if rounding != "nearest":
            raise Unsupported("Tensor.to rounds to nearest")
        return x.to(getattr(torch, dtype))

    def to_bits(self, x: Any) -> Any:
        return x.view(torch.uint16)

    def from_bits(self, bits: Any, dtype: str) -> Any:
        return bits.view(getattr(torch, dtype))

    def to_numpy(self, x: Any) -> Any:
        return x.float().cpu().numpy()

    def to_string(self, x: Any) -> Any:
        return [str(value).removeprefix("tensor(").split(",")[0].rstrip(")") for value in x]

    def unique(
        self, x: Any, return_inverse: bool = False, return_counts: bool = False, axis: int | None = None
    ) -> Any:
        return torch.unique(x, return_inverse=return_inverse, return_counts=return_counts, dim=axis)

    def unique_consecutive(
        self, x: Any, return_inverse: bool = False, return_counts: bool = False, axis: int | None = None
    ) -> Any:
        return torch.unique_consecutive(
            x, return_inverse=return_inverse, return_counts=return_counts, dim=axis
        )


class CudaCalls(Calls):
    placement: ClassVar[dict[str, Any]] = {"device": "cuda"}


class Torch(Framework):
    calls = Calls()
    conventions = Conventions(merges_nan=False)
    dtype_refusal = r"\S+ not implemented for '\w+'"

    def versions(self) -> dict[str, str]:
        return {"torch": torch.__version__}

    def load(self, array: np.ndarray) -> Any:
        return to_tensor(array, self.calls.placement.get("device", "cpu"))

    def read(self, tensor: Any) -> np.ndarray:
        return to_array(tensor)

    def literal(self, array: np.ndarray) -> str:
        move = ".cuda()" if self.calls.placement else ""
        if array.dtype.name == "bfloat16" and has_negative_nan(array):
            # torch's conversion to bfloat16 drops a NaN's sign, and its CUDA sort looks at that sign.
            bits = values_literal(array.view(np.int16))
            return f"torch.tensor({bits}, dtype=torch.int16).view(torch.bfloat16){move}"
        return f"torch.tensor({values_literal(array)}, dtype=torch.{array.dtype.name}){move}"

    def reading(self, name: str, floating: bool) -> str:
        return (
            name + (".cpu()" if self.calls.placement else "") + (".double()" if floating else "") + ".numpy()"
        )


class TorchCuda(Torch):
    calls = CudaCalls()

    def __init__(self) -> None:
        self.card = cuda_device_name()

    def accelerator(self) -> str:
        return self.card
