"""The files that outlive a run: results, and known failures."""

from conformance.results.hardware import describe_hardware
from conformance.results.result_file import Reproducer, Result, ResultFile, Run, read, write

__all__ = ["Reproducer", "Result", "ResultFile", "Run", "describe_hardware", "read", "write"]
