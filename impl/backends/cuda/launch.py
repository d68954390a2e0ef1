"""Compiling and launching Triton kernels with declared argument types.

Nothing is specialised on a value, so a new seed, offset or size never compiles again, and a launch skips
Triton's inspection of its arguments. Pointers are passed as addresses.
"""

import subprocess
import warnings
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from triton.compiler import ASTSource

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
        self._loaded: dict[int, Any] = {}

    def compile(self, target: Any = None, fusion: bool = False) -> Any:
        """For the current device, or for a `GPUTarget` that need not be present."""
        signature = {**self.types, **dict.fromkeys(self.function.arg_names[len(self.types) :], "constexpr")}
        hints = {(list(signature).index(name),): [["tt.divisibility", ALIGNMENT]] for name in self._aligned}
        options = {"num_warps": self._warps, "enable_fp_fusion": fusion}
        return triton.compile(ASTSource(self.function, signature, self.constants, hints), target, options)

    def __call__(self, device: Any, programs: int, *arguments: Any) -> None:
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


def driver_starts() -> bool:
    """Triton builds its driver with a C compiler, into its cache. A slim container may have neither."""
    try:
        triton.runtime.driver.active.get_current_target()
    except (RuntimeError, OSError, AssertionError, subprocess.CalledProcessError) as error:
        warnings.warn(
            f"Triton cannot start, so impl serves CUDA tensors by host copy, which is slower: {error}",
            RuntimeWarning,
            stacklevel=1,
        )
        return False
    return True


def current_stream(device: Any) -> int:
    return 0 if INTERPRETED else triton.runtime.driver.active.get_current_stream(device.index)


def _typed(value: Any, declared: Any) -> Any:
    """The interpreter would choose an integer's type by its value."""
    from triton.runtime.interpreter import TensorHandle

    if isinstance(declared, tuple):
        return tuple(map(_typed, value, declared))
    dtype = tl.str_to_ty(declared, None)
    numpy_dtype = np.dtype("u8" if dtype.is_ptr() else dtype.name)
    return tl.tensor(TensorHandle(np.array([value], numpy_dtype), dtype), dtype)
