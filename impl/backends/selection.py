"""Which backend serves an array. Each is imported on first use, since Numba and Triton are slow to load."""

import contextlib
import functools
import importlib.util
import subprocess
import warnings
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Literal

from impl.arrays.kinds import is_plain_tensor
from impl.arrays.view import View
from impl.backends.protocol import Backend, CpuBackend
from impl.core.first_use import first_use, import_module
from impl.core.torch_import import import_torch

_forced: ContextVar[Backend | None] = ContextVar("forced_backend", default=None)


def backend_for(view: View) -> Backend:
    """`view` must have elements somewhere."""
    if (backend := _forced.get()) and is_plain_tensor(view.array):
        return backend
    if view.location == "host":
        return cpu_backend()
    return cuda_backend() if view.location == "cuda" and triton_runs_here() else host_copy_backend()


@contextlib.contextmanager
def forced(name: Literal["cuda", "host_copy"]) -> Iterator[None]:
    """Send tensors to one backend wherever they lie, to test it without its device.

    Args:
        name: "host_copy", or "cuda", which needs TRITON_INTERPRET=1 to be set before Triton is imported.

    >>> with impl.backends.forced("host_copy"):
    ...     copied = impl.uniform(4, seed=0, device="cpu")
    >>> torch.equal(copied, impl.uniform(4, seed=0, device="cpu"))
    True
    """
    if name not in ("cuda", "host_copy"):
        raise ValueError(f"name must be 'cuda' or 'host_copy'; got {name!r}")
    if name == "cuda" and not _is_interpreted():
        raise RuntimeError("forcing 'cuda' needs TRITON_INTERPRET=1, set before Triton is imported")
    token = _forced.set(cuda_backend() if name == "cuda" else host_copy_backend())
    try:
        yield
    finally:
        _forced.reset(token)


@functools.cache
@first_use
def cpu_backend() -> CpuBackend:
    from impl.backends.cpu import backend

    return backend


@functools.cache
@first_use
def cuda_backend() -> Backend:
    from impl.backends.cuda import backend

    return backend


@functools.cache
@first_use
def host_copy_backend() -> Backend:
    from impl.backends import host_copy

    return host_copy


@functools.cache
@first_use
def triton_runs_here() -> bool:
    """The kernels hold NVIDIA's assembly, and the interpreter would read device addresses on the host."""
    torch = import_torch()
    cards = map(torch.cuda.get_device_capability, range(torch.cuda.device_count()))
    if torch.version.hip or any(card < (8, 0) for card in cards) or not importlib.util.find_spec("triton"):
        return False
    try:
        if _is_interpreted():
            return False
        # Triton builds its driver with a C compiler, into a cache that it must be able to load code from.
        import_module("triton").runtime.driver.active.get_current_target()
    except (ImportError, RuntimeError, OSError, AssertionError, subprocess.CalledProcessError) as error:
        warnings.warn(
            f"Triton cannot start, so impl serves CUDA tensors by host copy, which is slower: {error}",
            RuntimeWarning,
            stacklevel=1,
        )
        return False
    return True


def _is_interpreted() -> bool:
    return import_module("triton").knobs.runtime.interpret
