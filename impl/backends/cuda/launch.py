"""Compiling and launching Triton kernels with declared argument types.

Nothing is specialised on a value, so a new seed, offset or size never compiles again, and a launch skips
Triton's inspection of its arguments. Pointers are passed as addresses.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel

from impl.core.first_use import first_use, import_module

INTERPRETED: bool = triton.knobs.runtime.interpret
ALIGNMENT = 16


class Kernel:
    """`types` gives the leading arguments in order, and `constants` the rest.

    The arguments named in `aligned` are multiples of 16: bytes for a pointer, or else units.
    """

    def __init__(
        self,
        function: Any,
        types: Mapping[str, Any],
        constants: Mapping[str, Any],
        aligned: Collection[str] = (),
        warps: int = 4,
    ) -> None:
        self.function, self.types, self.constants = function, types, constants
        self._aligned, self._warps = aligned, warps
        self._trailing = tuple(constants[name] for name in function.arg_names[len(types) :])
        self._loaded: dict[int, CompiledKernel] = {}

    @first_use
    def compile(self, target: GPUTarget | None = None, fusion: bool = False) -> CompiledKernel:
        """For the current device, or for a `GPUTarget` that need not be present."""
        signature = {**self.types, **dict.fromkeys(self.function.arg_names[len(self.types) :], "constexpr")}
        paths = (
            path for name in self._aligned for path in _leaves(signature[name], list(signature).index(name))
        )
        hints = {path: [["tt.divisibility", ALIGNMENT]] for path in paths}
        options = {"num_warps": self._warps, "enable_fp_fusion": fusion}
        return triton.compile(ASTSource(self.function, signature, self.constants, hints), target, options)

    def __call__(self, device: torch.device, programs: int, *arguments: Any) -> None:
        """Launch on the current stream of `device`."""
        if INTERPRETED:
            with np.errstate(all="ignore"):
                self.function[(programs,)](*map(_typed, arguments, self.types.values()), **self.constants)
        elif device.index != torch.cuda.current_device():
            with torch.cuda.device(device):
                self(device, programs, *arguments)
        else:
            if (compiled := self._loaded.get(device.index)) is None:
                compiled = self._loaded[device.index] = self.compile()
            compiled[programs, 1, 1](*arguments, *self._trailing, stream=current_stream(device))


def current_stream(device: torch.device) -> int:
    return 0 if INTERPRETED else triton.runtime.driver.active.get_current_stream(device.index)


def _leaves(declared: str | tuple[str, ...], position: int) -> list[tuple[int, ...]]:
    """How Triton names an argument, or each member of one that is a tuple."""
    return [(position, i) for i in range(len(declared))] if isinstance(declared, tuple) else [(position,)]


def _typed(value: Any, declared: Any) -> Any:
    """The interpreter would choose an integer's type by its value."""
    if isinstance(declared, tuple):
        return tuple(map(_typed, value, declared))
    dtype = tl.str_to_ty(declared, None)
    numpy_dtype = np.dtype("u8" if dtype.is_ptr() else dtype.name)
    handle = import_module("triton.runtime.interpreter").TensorHandle(np.array([value], numpy_dtype), dtype)
    return tl.tensor(handle, dtype)
