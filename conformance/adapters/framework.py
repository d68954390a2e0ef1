"""The base of the built-in frameworks' adapters.

A framework's calls are a class of their own, in its own types and just as its users write them, so that
the same source serves as the adapter and, once specialised, as the reproducers.
"""

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from conformance.adapter import Adapter, Unsupported
from conformance.adapters.literals import values_literal


def array_literal(array: np.ndarray, home_of_bfloat16: str = "ml_dtypes") -> str:
    home = home_of_bfloat16 if array.dtype.name == "bfloat16" else "np"
    return f"np.array({values_literal(array)}, dtype={home}.{array.dtype.name})"


def converting(
    function: Callable[..., Any], load: Callable[[np.ndarray], Any], read: Callable[[Any], Any]
) -> Callable[..., Any]:
    """`function`, taking and returning NumPy arrays."""

    def read_all(result: Any) -> Any:
        if isinstance(result, tuple):
            return tuple(map(read_all, result))
        return result if isinstance(result, int | str | list | np.ndarray) else read(result)

    @functools.wraps(function)
    def method(*args: Any, **keywords: Any) -> Any:
        return read_all(function(*(load(a) if isinstance(a, np.ndarray) else a for a in args), **keywords))

    return method


class Framework(Adapter):
    calls: Any
    dtype_refusal: str | None = None
    """A pattern for the error with which the framework says that it has no kernel for a dtype."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        function = converting(getattr(self.calls, name), self.load, self.read)

        @functools.wraps(function)
        def method(*args: Any, **keywords: Any) -> Any:
            try:
                return function(*args, **keywords)
            except Exception as error:
                if self.dtype_refusal and (found := re.search(self.dtype_refusal, str(error))):
                    raise Unsupported(f"refuses the dtype: {found[0]}") from None
                raise

        return method

    def load(self, array: np.ndarray) -> Any:
        return array

    def read(self, tensor: Any) -> np.ndarray:
        return np.asarray(tensor)

    def literal(self, array: np.ndarray) -> str:
        """Source for what `load` returns."""
        return array_literal(array)

    def reading(self, name: str, floating: bool) -> str:
        """Source for the tensor `name` as a NumPy array, of float64 if it is floating point."""
        return f"np.asarray({name}).astype(float)" if floating else f"np.asarray({name})"
