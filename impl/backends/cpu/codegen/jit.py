"""Compiling with Numba."""

import contextlib
import functools
import hashlib
import inspect
import sys
import types
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba.core import config
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock
from numba.core.typing import Signature

from impl import maps
from impl.backends import cpu
from impl.backends.cpu.codegen.cache import cache_for
from impl.core import formats
from impl.core.first_use import first_use
from impl.core.forks import hold_across_fork

hold_across_fork(global_compiler_lock)  # The user's own code may be compiling too.


@functools.cache
def cpu_features() -> frozenset[str]:
    """The features of the processor that Numba compiles for, such as "avx512f"."""
    features = config.CPU_FEATURES
    if features is None:
        features = numba.core.codegen.get_host_cpu_features()
    return frozenset(feature[1:] for feature in features.split(",") if feature.startswith("+"))


def is_x86() -> bool:
    return binding.get_process_triple().startswith("x86_64")


@first_use
def kernel(
    function: Callable[..., object], signature: Signature, variant: Hashable = None
) -> Callable[..., Any]:
    """Compile `function` for one signature, to run without the GIL. `variant` names what its closure holds.

    The result checks no argument types: arrays must have the declared dtype, rank and layout.
    """
    named = _named(function, signature, variant)
    with _compiler():
        dispatcher = numba.njit(nogil=True, error_model="numpy")(named)
        dispatcher._cache = cache_for(named)
        compiled = dispatcher.compile(signature)
    _dispatchers.append(dispatcher)
    return compiled


@first_use
def c_function(function: Callable[..., object], arguments: int, variant: Hashable = None) -> CFunc:
    """Compile `function` to a C function of that many int64, whose `address` kernels can call."""
    signature = (numba.int64,) * arguments, numba.void
    named = _named(function, signature, variant)
    with _compiler():
        compiled = CFunc(named, signature, locals={}, options={"error_model": "numpy"})
        compiled._cache = cache_for(named)
        compiled.compile()
    return compiled


_dispatchers: list[object] = []
"""Numba unloads a kernel along with its dispatcher."""


def _named(function: Any, signature: object, variant: Hashable) -> Callable[..., object]:
    """A copy whose name holds a digest of the variant, the sources, Numba and the processor."""
    named = types.FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    identity = function.__module__, function.__qualname__, variant, signature
    digest = hashlib.blake2b(repr(identity).encode() + _environment(), digest_size=10)
    named.__qualname__ = f"{function.__name__}_{digest.hexdigest()}"
    return named


@contextlib.contextmanager
def _compiler() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is for debugging the user's own functions: these kernels cannot run as Python."""
    with global_compiler_lock:
        disabled, config.DISABLE_JIT = config.DISABLE_JIT, 0
        try:
            yield
        finally:
            config.DISABLE_JIT = disabled


@functools.cache
def _environment() -> bytes:
    processor = binding.get_process_triple(), config.CPU_NAME or binding.get_host_cpu_name()
    versions = sys.version, numba.__version__, binding.llvm_version_info
    digest = hashlib.blake2b(repr((versions, processor, sorted(cpu_features()), config.BOUNDSCHECK)).encode())
    # By module, so that a file that moves cannot drop out of the digest unnoticed.
    sources = [path for package in (maps, cpu) for path in Path(*package.__path__).rglob("*.py")]
    for path in (Path(inspect.getfile(formats)), *sorted(sources)):
        digest.update(path.read_bytes())
    return digest.digest()
