"""What outlives a run: its results, their distinct faults, and known failures."""

from conformance.results.faults import Fault, distinct_faults
from conformance.results.provenance import current_commit, current_date, describe_hardware
from conformance.results.result_file import Reproducer, Result, ResultFile, Run, read, write

__all__ = [
    "Fault",
    "Reproducer",
    "Result",
    "ResultFile",
    "Run",
    "current_commit",
    "current_date",
    "describe_hardware",
    "distinct_faults",
    "read",
    "write",
]
