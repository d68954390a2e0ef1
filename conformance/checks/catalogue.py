"""Find the checks: every marked function of the `test_*.py` files beside this one."""

import functools
import importlib
import inspect
from pathlib import Path

from conformance.harness.check import Check, checks_of


@functools.cache
def all_checks() -> list[Check]:
    files = sorted(Path(__file__).parent.glob("test_*.py"))
    modules = [importlib.import_module(f"{__package__}.{file.stem}") for file in files]
    functions = [value for module in modules for value in vars(module).values() if inspect.isfunction(value)]
    return [check for function in functions for check in checks_of(function)]
