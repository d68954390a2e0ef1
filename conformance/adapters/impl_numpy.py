"""`impl` on NumPy arrays. Only this module and `impl_torch` import `impl`."""

import contextlib
import functools
import itertools
import math
import os
import sys
from collections.abc import Callable
from importlib import import_module, metadata
from importlib.util import find_spec
from typing import Any
from unittest import mock

import numpy as np

import impl
from conformance.adapter import METHODS, Adapter, Conventions, Unsupported
from conformance.adapters.framework import converting
from impl.maps.philox import philox

Shape = tuple[int, ...]

_MAKE_ARRAYS = "uniform normal truncated_normal bernoulli gamma randint permutation"
_TAKE_ARRAYS = (
    "shuffle random_crop multinomial cast to_bits from_bits to_numpy "
    "unique unique_consecutive unique_all unique_counts unique_inverse unique_values"
)


class Arrays(Adapter):
    conventions = Conventions(stream=True)
    level = "stream"
    device: str | None = None
    libraries: tuple[str, ...] = ("numpy", "ml_dtypes", "numba")

    def versions(self) -> dict[str, str]:
        versions = {name: import_module(name).__version__ for name in self.libraries}
        # A checkout that is not installed has no version.
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions = {"impl": metadata.version("bf16-conformance"), **versions}
        return versions

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name in _MAKE_ARRAYS.split():
            return self._adapted(functools.partial(getattr(impl, name), device=self.device))
        if name in _TAKE_ARRAYS.split():
            return self._adapted(getattr(impl, name))
        if name in METHODS and name.endswith("_"):
            return self._adapted(functools.partial(self._initialize, getattr(impl.init, name)))
        raise AttributeError(name)

    def _adapted(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return converting(function, self.load, self.read)

    def load(self, array: np.ndarray) -> Any:
        return array

    def read(self, result: Any) -> np.ndarray:
        return np.asarray(result)

    def empty(self, shape: Shape, dtype: str) -> Any:
        return self.load(np.zeros(shape, dtype))

    def _initialize(
        self, initializer: Callable[..., Any], shape: Shape, *, dtype: str, **keywords: Any
    ) -> Any:
        return initializer(self.empty(shape, dtype), **keywords)

    @staticmethod
    def fill(operator: str, target: Any, **keywords: Any) -> Any:
        if operator.endswith("_"):
            return getattr(impl.init, operator)(target, **keywords)
        return getattr(impl, operator)(out=target, **keywords)

    def uniform_rows(self, rows: Any, shape: Shape, **keywords: Any) -> np.ndarray:
        return self.read(impl.uniform_rows(rows, shape, device=self.device, **keywords).value)

    def fans(self, shape: Shape) -> tuple[int, int]:
        return impl.init.fans(shape)

    def to_torch(self, x: np.ndarray) -> np.ndarray:
        if find_spec("torch") is None:
            raise Unsupported("torch is not installed")
        return impl.to_numpy(impl.to_torch(self.load(x)))

    def to_string(self, x: np.ndarray) -> list[str]:
        return [impl.to_string(value) for value in self.load(x)]

    def strided(self, operator: str, shape: Shape, layout: str, *, dtype: str, **keywords: Any) -> np.ndarray:
        if layout == "transposed":
            target = self.empty(shape[::-1], dtype).T
        else:
            target = self.empty((*shape[:-1], 2 * shape[-1]), dtype)[..., ::2]
        self.fill(operator, target, **keywords)
        return self.read(target)

    def threaded(self, operator: str, shape: Shape, threads: int, **keywords: Any) -> np.ndarray:
        with contextlib.ExitStack() as stack:
            stack.enter_context(mock.patch.dict(os.environ, OMP_NUM_THREADS=str(threads)))
            if torch := sys.modules.get("torch"):
                stack.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(threads)
            return getattr(self, operator)(shape, **keywords)

    def sharded(self, operator: str, shape: Shape, shards: int, **keywords: Any) -> np.ndarray:
        edges = [shape[0] * rank // shards for rank in range(shards + 1)]
        parts = [
            getattr(self, operator)(
                (stop - start, *shape[1:]), offset=start * math.prod(shape[1:]), **keywords
            )
            for start, stop in itertools.pairwise(edges)
        ]
        return np.concatenate(parts)

    def successive(
        self, operator: str, shape: Shape, count: int, *, seed: Any, **keywords: Any
    ) -> np.ndarray:
        generator = None if seed is None else impl.Generator(seed)
        return np.stack(
            [getattr(self, operator)(shape, generator=generator, **keywords) for _ in range(count)]
        )

    def philox(self, counter: np.ndarray, key: np.ndarray) -> np.ndarray:
        """The rounds that every backend shares. The stream checks cover each backend's own multiply."""

        def multiply(word: Any, factor: int) -> tuple[Any, Any]:
            return divmod((word % 2**32) * factor, 2**32)

        lanes = [list(np.moveaxis(words.astype(np.uint64), -1, 0)) for words in (counter, key)]
        block: Any = philox(lanes[0], lanes[1], multiply)
        return np.stack(block, axis=-1).astype(np.uint32)
