"""Which backend serves an array. Each is a module with the same few primitives, loaded on first use."""

import contextlib
import functools
import importlib.util
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np

from impl.interop import Array, import_torch, refuse_tracing

NAMES = ("cpu", "cuda", "host_copy")
_forced: ContextVar[str | None] = ContextVar("forced_backend", default=None)
forced_backend = _forced.get


@functools.cache
def load(name: str) -> Any:
    return importlib.import_module(f"impl.backends.{name}")


def name_for(array: Array) -> str | None:
    """None for a meta or fake tensor, which has no elements to read or write."""
    if isinstance(array, np.ndarray):
        return "cpu"
    refuse_tracing()
    if array.is_meta:
        return None
    if _intercepts_operators(array.__class__):
        return None if is_hollow(array) else "host_copy"
    if forced := forced_backend():
        return forced
    if array.is_cpu:
        return "cpu"
    return "cuda" if array.is_cuda and _has_triton() else "host_copy"


def is_hollow(tensor: Array) -> bool:
    """Whether it is a meta or a fake tensor."""
    return tensor.is_meta or (
        _intercepts_operators(tensor.__class__) and tensor.untyped_storage().device.type == "meta"
    )


@contextlib.contextmanager
def forced(name: str) -> Iterator[None]:
    """Send tensors to "host_copy" or "cuda" wherever they lie, to test it without its device.

    "cuda" needs Triton's interpreter: set TRITON_INTERPRET=1 before importing Triton.
    """
    if name not in NAMES[1:]:
        raise ValueError(f"name must be 'cuda' or 'host_copy'; got {name!r}")
    if name == "cuda" and not _launcher().INTERPRETED:
        raise RuntimeError("forcing 'cuda' needs TRITON_INTERPRET=1, set before Triton is imported")
    token = _forced.set(name)
    try:
        yield
    finally:
        _forced.reset(token)


@functools.cache
def _intercepts_operators(tensor_type: Any) -> bool:
    """Such a subclass may keep its elements anywhere, so only torch's own copy may write it."""
    return tensor_type.__torch_dispatch__ is not import_torch().Tensor.__torch_dispatch__


@functools.cache
def _has_triton() -> bool:
    """The interpreter would read device addresses on the host, and the kernels hold NVIDIA's assembly."""
    present = importlib.util.find_spec("triton") is not None and import_torch().version.hip is None
    return present and not _launcher().INTERPRETED and _cards_are_recent() and _launcher().driver_starts()


def _cards_are_recent() -> bool:
    cuda = import_torch().cuda
    return all(cuda.get_device_capability(index) >= (8, 0) for index in range(cuda.device_count()))


def _launcher() -> Any:
    return load("cuda.launch")
