"""A pytest suite that holds any backend to exact 16-bit laws."""

import importlib
from typing import TYPE_CHECKING, Any

from conformance.adapter import Adapter, Conventions, Unavailable, Unsupported

if TYPE_CHECKING:
    from conformance.auditing import Audit, audit

__all__ = ["Adapter", "Audit", "Conventions", "Unavailable", "Unsupported", "audit"]


def __getattr__(name: str) -> Any:
    # On first use, because a backend's own environment need not have SciPy.
    if name in ("Audit", "audit"):
        return getattr(importlib.import_module("conformance.auditing"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
