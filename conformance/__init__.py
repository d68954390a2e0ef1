"""A pytest suite that holds any backend to exact 16-bit laws."""

import importlib
from typing import TYPE_CHECKING

from conformance.adapter import Adapter, Conventions, Unavailable, Unsupported

if TYPE_CHECKING:
    from conformance.auditing import Audit, audit
    from conformance.runner.own_pytest import make_tests

__all__ = ["Adapter", "Audit", "Conventions", "Unavailable", "Unsupported", "audit", "make_tests"]

_LAZY = {"Audit": "auditing", "audit": "auditing", "make_tests": "runner.own_pytest"}


def __getattr__(name: str) -> object:
    # On first use, because a backend's own environment need not have SciPy or pytest.
    if name in _LAZY:
        return getattr(importlib.import_module(f"conformance.{_LAZY[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
