"""A pytest suite that holds any backend to exact 16-bit laws."""

from conformance.adapter import Adapter, Conventions, Unavailable, Unsupported

__all__ = ["Adapter", "Conventions", "Unavailable", "Unsupported"]
