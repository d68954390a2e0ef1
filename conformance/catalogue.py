"""Find the checks, and choose among them by id."""

import functools
import importlib
import inspect
import re
from pathlib import Path

from conformance.check import Check, checks_of


@functools.cache
def all_checks() -> list[Check]:
    files = sorted(Path(__file__).parent.glob("test_*.py"))
    modules = [importlib.import_module(f"conformance.{file.stem}") for file in files]
    functions = [value for module in modules for value in vars(module).values() if inspect.isfunction(value)]
    return [check for function in functions for check in checks_of(function)]


def matches(id: str, pattern: str) -> bool:
    """`*` stands for any text. A pattern also matches what lies under it: `uniform`, `uniform.bounds`."""
    expression = ".*".join(map(re.escape, pattern.split("*")))
    return re.fullmatch(rf"{expression}([.\[].*)?", id) is not None
