"""oneMKL's ARS-5 generator, an optional peer for `uniform` and `normal`, through its C interface."""

import ctypes
import functools
from pathlib import Path

import torch

from benchmarks.case import Case
from benchmarks.inputs import Inputs
from benchmarks.timing import Stopwatch

_ARS5, _SEQUENTIAL = 15 << 20, 1
# Each law's function and its method: the standard one, and the inverse of the distribution function.
_LAWS = {"uniform": ("vsRngUniform", 0), "normal": ("vsRngGaussian", 2)}
_BLOCK = 2**17
"""Float32 values made at a time for a 16-bit target, few enough that the cast finds them in the cache."""


class Ars5:
    """One stream, which oneMKL draws on one thread."""

    def __init__(self, prefix: Path) -> None:
        found = sorted(prefix.glob("lib/libmkl_rt.so*"))
        if not found:
            raise ValueError(f"{prefix} has no lib/libmkl_rt.so; `pip install mkl` puts it in an environment")
        self._library = ctypes.CDLL(str(found[0].resolve()))
        self._library.MKL_Set_Threading_Layer(_SEQUENTIAL)  # A second OpenMP would disturb torch's.
        self._stream = ctypes.c_void_p()
        _check(self._library.vslNewStream(ctypes.byref(self._stream), _ARS5, 0))
        self._block = torch.zeros(_BLOCK)

    def version(self) -> str:
        text = ctypes.create_string_buffer(256)
        self._library.MKL_Get_Version_String(text, len(text))
        return text.value.decode().partition("Version ")[2].partition("-")[0]

    def fill(self, law: str, out: torch.Tensor) -> torch.Tensor:
        """A contiguous tensor, with uniform values in [0, 1) or standard normal ones."""
        if out.dtype == torch.float32:
            return self._draw(law, out)
        for part in out.view(-1).split(_BLOCK):
            part.copy_(self._draw(law, self._block[: part.numel()]))
        return out

    def stopwatch(self, case: Case) -> Stopwatch | None:
        """None for a case that it has no call for."""
        law, inputs = case.operator.removesuffix(" out="), Inputs(case, "torch")
        if law not in _LAWS or case.layout != "contiguous":
            return None
        if law != case.operator:
            return Stopwatch(functools.partial(self.fill, law, inputs.out()), case.device)
        shape, dtype = inputs.shape(), inputs.dtype()
        return Stopwatch(lambda: self.fill(law, torch.empty(shape, dtype=dtype)), case.device)

    def _draw(self, law: str, out: torch.Tensor) -> torch.Tensor:
        name, method = _LAWS[law]
        address, parameters = ctypes.c_void_p(out.data_ptr()), (ctypes.c_float(0), ctypes.c_float(1))
        _check(getattr(self._library, name)(method, self._stream, out.numel(), address, *parameters))
        return out


def _check(status: int) -> None:
    if status:
        raise OSError(f"oneMKL returned status {status}")
