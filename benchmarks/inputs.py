"""The arguments of a timed call, each in its library's own type and made before the clock starts."""

import functools
import importlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
import torch

import impl
from benchmarks.case import Case

GPT2_SMALL = 124_439_808
SHORT_ROW = 4
NARROW_ROW = 10
CLASSES = 1000
MX_BLOCK = 32


def _every_pattern(count: int, dtype: torch.dtype, **source: Any) -> torch.Tensor:
    return torch.randint(-(2**15), 2**15, (count,), dtype=torch.int16, **source).view(dtype)


DATA: dict[str, Callable[..., torch.Tensor]] = {
    "weight-like": lambda count, dtype, **source: torch.randn(count, **source).mul_(0.02).to(dtype),
    "constant": lambda count, dtype, device, generator: torch.ones(count, dtype=dtype, device=device),
    "few-valued": lambda count, dtype, **source: torch.randint(16, (count,), dtype=dtype, **source),
    "all-pattern": _every_pattern,
    "sorted": lambda count, dtype, device, generator: torch.linspace(-1, 1, count, device=device).to(dtype),
}


@functools.lru_cache(maxsize=3)
def _values(data: str, count: int, dtype: str, device: str) -> torch.Tensor:
    generator = torch.Generator(device).manual_seed(0)
    return DATA[data](count, getattr(torch, dtype), device=device, generator=generator)


def matrix_shape(elements: int) -> tuple[int, int]:
    """The squarest matrix with exactly this many elements."""
    rows = next(rows for rows in range(math.isqrt(elements), 0, -1) if elements % rows == 0)
    return rows, elements // rows


@dataclass(frozen=True)
class Inputs:
    """A call's parameter names are the methods that supply its arguments."""

    case: Case
    library: str

    def count(self) -> int:
        return self.case.elements

    def shape(self) -> tuple[int, int]:
        return matrix_shape(self.case.elements)

    def dtype(self) -> Any:
        return getattr(torch, self.case.dtype) if self._uses_tensors() else np.dtype(self.case.dtype)

    def device(self) -> torch.device | None:
        return torch.device(self.case.device) if self._uses_tensors() else None

    def jax(self) -> Any:
        return importlib.import_module("jax")

    def rng(self) -> Any:
        if self.library == "jax":
            return self.jax().random.key(0)
        makers = {"impl": impl.Generator, "numpy": np.random.default_rng}
        return makers.get(self.library, torch.Generator(self.case.device).manual_seed)(0)

    def out(self) -> Any:
        return self._native(self._laid_out(self._zeros(self.case.elements)))

    def filters(self) -> Any:
        channels = matrix_shape(max(self.case.elements // 16, 1))
        return self._native(self._zeros((*channels, 4, 4)))

    def x(self) -> Any:
        return self._native(self._laid_out(self._data(self.case.dtype)))

    def float32(self) -> Any:
        return self._native(self._laid_out(self._data("float32")))

    def float64(self) -> Any:
        return self._native(self._laid_out(self._data("float64")))

    def float8(self) -> Any:
        return self._native(self._laid_out(self._data("float8_e4m3fn")))

    def blocks(self) -> Any:
        """Rows of one MX block. The count is rounded up to fill the last."""
        count = -(-self.case.elements // MX_BLOCK) * MX_BLOCK
        return self._native(
            _values(self.case.data, count, self.case.dtype, self.case.device).view(-1, MX_BLOCK)
        )

    def mxfp8(self) -> tuple[Any, Any]:
        packed = impl.quantize(self.blocks(), "mxfp8_e4m3")
        return packed.elements, packed.scales

    def flat(self) -> Any:
        return self._native(self._data(self.case.dtype))

    def array(self) -> np.ndarray:
        return _as_array(self._data(self.case.dtype))

    def bits(self) -> Any:
        return self._native(self._data(self.case.dtype).view(torch.int16))

    def short_rows(self) -> Any:
        values = _values("few-valued", self.case.elements * SHORT_ROW, self.case.dtype, self.case.device)
        return self._native(values.view(-1, SHORT_ROW))

    def row_numbers(self) -> Any:
        return self._native(torch.arange(self.shape()[0]) * 10)

    def narrow_row_numbers(self) -> Any:
        return self._native(torch.arange(0, self.case.elements, NARROW_ROW))

    def class_weights(self) -> Any:
        return self._native(_values("weight-like", CLASSES, self.case.dtype, self.case.device).exp())

    def batch_weights(self) -> Any:
        return self._native(self._data(self.case.dtype).exp().view(self.shape()))

    def layer(self) -> torch.nn.Module:
        return self._materialised(lambda: torch.nn.Linear(*self.shape()))

    def gpt2(self) -> torch.nn.Module:
        """GPT-2 small, or below its size a toy with the same kinds of layer."""
        transformers = importlib.import_module("transformers")
        toy = {"n_layer": 1, "n_embd": 12, "n_positions": 8}
        config = transformers.GPT2Config(**(toy if self.case.elements < GPT2_SMALL else {}))
        return self._materialised(lambda: transformers.GPT2Model(config))

    def _materialised(self, build: Callable[[], torch.nn.Module]) -> torch.nn.Module:
        with torch.device("meta"):
            model = build().to(getattr(torch, self.case.dtype))
        for parameter in model.to_empty(device=self.case.device).parameters():
            parameter.detach().zero_()
        return model

    def _uses_tensors(self) -> bool:
        return self.library == "torch" or (self.library, self.case.container) == ("impl", "tensor")

    def _zeros(self, shape: Any) -> torch.Tensor:
        return torch.zeros(shape, dtype=getattr(torch, self.case.dtype), device=self.case.device)

    def _data(self, dtype: str) -> torch.Tensor:
        return _values(self.case.data, self.case.elements, dtype, self.case.device)

    def _laid_out(self, flat: torch.Tensor) -> torch.Tensor:
        rows, columns = self.shape()
        if self.case.layout == "transposed":
            return flat.view(columns, rows).T
        if self.case.layout == "sliced":
            return flat.new_zeros(rows, 2 * columns)[:, ::2].copy_(flat.view(rows, columns))
        return flat.view(rows, columns)

    def _native(self, tensor: torch.Tensor) -> Any:
        if self._uses_tensors():
            return tensor
        return self.jax().numpy.array(_as_array(tensor)) if self.library == "jax" else _as_array(tensor)


def _as_array(tensor: torch.Tensor) -> np.ndarray:
    if tensor.dtype == torch.float8_e4m3fn:
        return tensor.view(torch.uint8).numpy().view(ml_dtypes.float8_e4m3fn)
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16)
    return tensor.numpy()
