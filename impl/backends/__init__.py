"""What runs a primitive on each kind of memory. A backend knows nothing of seeds, fans or keywords."""

from impl.backends.selection import forced

__all__ = ["forced"]
