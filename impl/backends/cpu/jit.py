"""Compiling with Numba, and keeping the result on disk."""

import contextlib
import functools
import hashlib
import os
import pickle
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba.core import config
from numba.core.compiler_lock import global_compiler_lock as _compiling

_PACKAGE = Path(__file__).parents[2]
_SOURCES = ("formats.py", "maps/*.py", "backends/cpu/**/*.py")

# A child forked while another thread compiles would wait for Numba's lock for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_compiling.acquire, after_in_parent=_compiling.release, after_in_child=_compiling.release
    )


@functools.cache
def cpu_features() -> frozenset[str]:
    """The features of the processor that Numba compiles for, such as "avx512f"."""
    features = config.CPU_FEATURES
    if features is None:
        features = numba.core.codegen.get_host_cpu_features()
    return frozenset(feature[1:] for feature in features.split(",") if feature.startswith("+"))


def is_x86() -> bool:
    return binding.get_process_triple().startswith("x86_64")


def kernel(
    function: Callable[..., Any], signature: Any, variant: Any = None, nogil: bool = True
) -> Callable[..., Any]:
    """Compile `function` for one signature. `variant` names what its closure holds.

    The result checks no argument types: arrays must have the declared dtype, rank and layout.
    """
    compiled = _cached(numba.njit, function, signature, variant, nogil=nogil, error_model="numpy")
    return compiled.get_overload(compiled.signatures[0])


def callback(function: Callable[..., Any], signature: Any, variant: Any) -> Any:
    """Compile `function` to a C function, whose `address` kernels can call."""
    return _cached(numba.cfunc, function, signature, variant, error_model="numpy")


def _cached(decorator: Any, function: Any, signature: Any, variant: Any, **options: Any) -> Any:
    # Numba's cache misses edits to callees, and processes that add variants to one index at the same time
    # can swap their files. A name of its own for each variant, source, Numba and processor avoids both.
    named = types.FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    digest = hashlib.blake2b(repr((variant, signature)).encode() + _environment(), digest_size=10)
    named.__qualname__ = f"{function.__name__}_{digest.hexdigest()}"
    with _compiler():
        if _has_cache_folder(named):
            # Numba lets the errors of a full disk, and of an unreadable or cut-off file, through.
            with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
                return decorator(signature, cache=True, **options)(named)
        return decorator(signature, **options)(named)


@contextlib.contextmanager
def _compiler() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is for debugging the user's own functions: these kernels cannot run as Python."""
    with _compiling:
        disabled, config.DISABLE_JIT = config.DISABLE_JIT, 0
        try:
            yield
        finally:
            config.DISABLE_JIT = disabled


def _has_cache_folder(function: Any) -> bool:
    try:
        numba.njit(cache=True)(function)
    except RuntimeError:
        return False
    return True


@functools.cache
def _environment() -> bytes:
    processor = config.CPU_NAME or binding.get_host_cpu_name()
    settings = numba.__version__, processor, sorted(cpu_features()), config.BOUNDSCHECK
    digest = hashlib.blake2b(repr(settings).encode())
    for pattern in _SOURCES:
        for path in sorted(_PACKAGE.glob(pattern)):
            digest.update(path.read_bytes())
    return digest.digest()
