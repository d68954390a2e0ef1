"""Compiled kernels on disk, one file each, which is trusted only if its checksum holds.

Numba's own files have none, and a damaged one is loaded as machine code. Its index also misses edits to
callees, and processes that add to it at the same time can swap their entries.
"""

import contextlib
import hashlib
import os
import pickle
import secrets
from collections.abc import Callable
from pathlib import Path

from numba.core import caching, serialize

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_for(function: Callable[..., object]) -> caching.FunctionCache | caching.NullCache:
    """`function.__qualname__` must name everything that its machine code depends on."""
    try:
        return _CheckedCache(function)
    except RuntimeError:  # No folder can be written.
        return caching.NullCache()


class _CheckedCache(caching.FunctionCache):
    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFile(Path(self.cache_path, f"{function.__qualname__}.kernel"))

    def _index_key(self, signature: object, codegen: object) -> None:
        return None

    def save_overload(self, signature: object, compiled: object) -> None:
        with contextlib.suppress(OSError):  # A full disk costs only the next process's time.
            super().save_overload(signature, compiled)


class _CheckedFile:
    def __init__(self, path: Path) -> None:
        self._path = path

    def load(self, key: None) -> object:
        """None has the kernel compiled again, and the file replaced."""
        try:
            stored = self._path.read_bytes()
        except OSError:
            return None
        checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        return pickle.loads(payload) if checksum == self._checksum(payload) else None

    def save(self, key: None, kernel: object) -> None:
        payload, partial = serialize.dumps(kernel), self._path.with_suffix(f".{secrets.token_hex(8)}")
        try:
            partial.write_bytes(self._checksum(payload) + payload)
            os.replace(partial, self._path)
        finally:
            partial.unlink(missing_ok=True)

    def _checksum(self, payload: bytes) -> bytes:
        return hashlib.sha256(self._path.name.encode() + payload).digest()
