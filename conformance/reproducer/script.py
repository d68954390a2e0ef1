"""Write the script that repeats a failure's calls and prints what went wrong."""

import ast
import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from conformance.adapter import Adapter
from conformance.adapters.framework import Framework, array_literal
from conformance.adapters.literals import TooLarge, is_floating
from conformance.harness.call import Call
from conformance.reproducer.inline import inline, literal

# For each call's result, or each part of a tuple: is it floating point? None where there was no result.
Kinds = bool | tuple[bool, ...] | None


def kinds_of(result: Any) -> Kinds:
    if isinstance(result, tuple):
        return tuple(map(bool, map(kinds_of, result)))
    return is_floating(result) if isinstance(result, np.ndarray) else None


def write_script(
    adapter: Adapter, calls: Mapping[str, Call], kinds: Mapping[str, Kinds], show: str
) -> str | None:
    """None if an input is too large to write out."""
    writer = _FrameworkWriter(adapter) if isinstance(adapter, Framework) else _Writer(adapter)
    try:
        lines = [line for name, call in calls.items() for line in writer.lines(name, call, kinds.get(name))]
    except TooLarge:
        return None
    body = "\n".join([*writer.setup(), *lines, f"print({show})"])
    body = body.replace("(1e309-1e309)", "np.nan").replace("1e309", "np.inf")
    used = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
    imports = {"ml_dtypes": "import ml_dtypes", "np": "import numpy as np", **writer.imports()}
    return "\n".join([*(line for name, line in imports.items() if name in used), "", body, ""])


class _Writer:
    """For any adapter: the script calls the adapter itself."""

    def __init__(self, adapter: Any) -> None:
        self.adapter = adapter

    def imports(self) -> dict[str, str]:
        cls = type(self.adapter)
        return {cls.__name__: f"from {cls.__module__} import {cls.__name__}"}

    def setup(self) -> list[str]:
        return [f"backend = {type(self.adapter).__name__}()"]

    def literal(self, array: np.ndarray) -> str:
        return array_literal(array)

    def read(self, name: str, floating: bool) -> str:
        return f"{name}.astype(float)" if floating else name

    def expand(self, method: str, args: list[ast.expr], keywords: dict[str, ast.expr]) -> list[ast.stmt]:
        function = ast.Attribute(ast.Name("backend"), method)
        return [ast.Return(ast.Call(function, args, [ast.keyword(*pair) for pair in keywords.items()]))]

    def lines(self, name: str, call: Call, kinds: Kinds) -> list[str]:
        lines: list[str] = []

        def argument(value: Any) -> ast.expr:
            if not isinstance(value, np.ndarray):
                return literal(value.item() if isinstance(value, np.generic) else value)
            variable = f"given{len(lines) or ''}"
            lines.append(f"{variable} = {self.literal(value)}")
            return ast.Name(variable)

        args = [argument(value) for value in call.args]
        passed = call.keywords_for(getattr(self.adapter, call.method))
        keywords = {key: argument(value) for key, value in passed.items()}
        lines += [
            _unparse(_AssignResult(name).visit(node)) for node in self.expand(call.method, args, keywords)
        ]
        if isinstance(kinds, tuple):
            parts = [self.read(f"{name}[{index}]", kind) for index, kind in enumerate(kinds)]
            lines.append(f"{name} = {', '.join(parts)}")
        elif kinds is not None and self.read(name, kinds) != name:
            lines.append(f"{name} = {self.read(name, kinds)}")
        return lines


class _FrameworkWriter(_Writer):
    """For a built-in framework: the script holds the framework's own calls, and nothing of this project."""

    def imports(self) -> dict[str, str]:
        module = inspect.getmodule(type(self.adapter.calls))
        assert module is not None
        nodes = [node for node in ast.parse(inspect.getsource(module)).body if isinstance(node, ast.Import)]
        return {alias.asname or alias.name: ast.unparse(node) for node in nodes for alias in node.names}

    def setup(self) -> list[str]:
        has_setup = hasattr(self.adapter.calls, "_setup")
        return list(map(_unparse, self.expand("_setup", [], {}))) if has_setup else []

    def literal(self, array: np.ndarray) -> str:
        return self.adapter.literal(array)

    def read(self, name: str, floating: bool) -> str:
        return self.adapter.reading(name, floating)

    def expand(self, method: str, args: list[ast.expr], keywords: dict[str, ast.expr]) -> list[ast.stmt]:
        statements, result = inline(self.adapter.calls, method, args, keywords)
        return [*statements, ast.Return(result)] if result else statements


class _AssignResult(ast.NodeTransformer):
    def __init__(self, name: str) -> None:
        self.name = name

    def visit_Return(self, node: ast.Return) -> ast.Assign:
        return ast.Assign([ast.Name(self.name)], node.value or ast.Constant(None))


def _unparse(node: ast.stmt) -> str:
    return ast.unparse(ast.fix_missing_locations(node))
