"""The suite's must and quality statistics, for samples from anywhere."""

from conformance.auditing.api import audit
from conformance.auditing.result import Audit

__all__ = ["Audit", "audit"]
