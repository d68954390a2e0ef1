"""The CUDA backend's primitives. `protocol.Backend` says what each does."""

from impl.backends.cuda.dispatch import fill
from impl.backends.cuda.unique_passes import unique
from impl.backends.unique.portable import unique_consecutive, unique_rows

__all__ = ["fill", "unique", "unique_consecutive", "unique_rows"]
