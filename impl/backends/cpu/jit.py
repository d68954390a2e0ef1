"""Compiling with Numba, and keeping the result on disk."""

import functools
import hashlib
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba.core import config

_PACKAGE = Path(__file__).parents[2]
_SOURCES = ("formats.py", "maps/*.py", "backends/cpu/**/*.py")


@functools.cache
def cpu_features() -> frozenset[str]:
    """The features of the processor that Numba compiles for, such as "avx512f"."""
    features = config.CPU_FEATURES
    if features is None:
        features = numba.core.codegen.get_host_cpu_features()
    return frozenset(feature[1:] for feature in features.split(",") if feature.startswith("+"))


def kernel(function: Callable[..., Any], signature: Any, variant: Any = None) -> Callable[..., Any]:
    """Compile `function` for one signature, without the GIL. `variant` names what its closure holds.

    The result checks no argument types: arrays must have the declared dtype, rank and layout.
    """
    compiled = _cached(numba.njit, function, signature, variant, nogil=True, error_model="numpy")
    return compiled.get_overload(compiled.signatures[0])


def callback(function: Callable[..., Any], signature: Any, variant: Any) -> Any:
    """Compile `function` to a C function, whose `address` kernels can call."""
    return _cached(numba.cfunc, function, signature, variant)


def _cached(decorator: Any, function: Any, signature: Any, variant: Any, **options: Any) -> Any:
    # Numba's cache misses edits to callees, and processes that add variants to one index at the same time
    # can swap their files. A name of its own for each variant, source and processor avoids both.
    named = types.FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    digest = hashlib.blake2b(repr((variant, signature)).encode() + _environment(), digest_size=10)
    named.__qualname__ = f"{function.__name__}_{digest.hexdigest()}"
    return decorator(signature, cache=_has_cache_folder(named), **options)(named)


def _has_cache_folder(function: Any) -> bool:
    try:
        numba.njit(cache=True)(function)
    except RuntimeError:
        return False
    return True


@functools.cache
def _environment() -> bytes:
    processor = config.CPU_NAME or binding.get_host_cpu_name()
    digest = hashlib.blake2b(repr((processor, sorted(cpu_features()), config.BOUNDSCHECK)).encode())
    for pattern in _SOURCES:
        for path in sorted(_PACKAGE.glob(pattern)):
            digest.update(path.read_bytes())
    return digest.digest()
