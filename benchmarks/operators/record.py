"""One job, as each library's own users would write it."""

import contextlib
import functools
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Function = Callable[..., Any]


@dataclass(frozen=True)
class Operator:
    """Each function's parameters name what it needs from `Inputs`.

    NumPy's result is cast to the dtype, or stored in `out`, if ours takes one.
    """

    impl: Function
    torch: Function | None = None
    numpy: Function | None = None
    jax: Function | None = None
    jit: bool = True
    """False where the result's shape depends on the data, which JAX cannot compile."""
    largest: float = math.inf
    """The most elements worth timing: beyond it the cost is constant, or far from linear."""
    within: Callable[[], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext

    @functools.cached_property
    def needs(self) -> set[str]:
        return set(inspect.signature(self.impl).parameters)
