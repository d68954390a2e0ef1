"""The suite's must and quality statistics, for samples from anywhere."""

from conformance.auditing.samples import Audit, audit

__all__ = ["Audit", "audit"]
