"""Specialise a method's source for one call: arguments substituted, helpers inlined, dead branches dropped.

This is for the built-in adapters, and asks of them only that no parameter is assigned to.
"""

import ast
import copy
import inspect
import textwrap
import warnings
from typing import Any

_PURE = {function.__name__: function for function in (abs, getattr, int, isinstance, len, list, max, range)}
_UNKNOWN = object()


def literal(value: Any) -> ast.expr:
    if isinstance(value, tuple | list):
        return (ast.Tuple if isinstance(value, tuple) else ast.List)([literal(item) for item in value])
    if isinstance(value, dict):
        return ast.Dict([literal(key) for key in value], [literal(item) for item in value.values()])
    return ast.Constant(value)


def inline(
    owner: object, method: str, args: list[ast.expr], keywords: dict[str, ast.expr]
) -> tuple[list[ast.stmt], ast.expr | None]:
    """The statements of `owner.method(*args, **keywords)`, and the expression that it returns."""
    function = getattr(owner, method)
    signature = inspect.signature(function)
    bound = signature.bind(*args, **keywords)
    bound.apply_defaults()
    scope = {name: _as_expression(value) for name, value in bound.arguments.items()}
    definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert isinstance(definition, ast.FunctionDef)
    body = _Specialiser(owner, scope).block(definition.body)
    if body and isinstance(body[-1], ast.Return):
        return body[:-1], body[-1].value
    return body, None


def _as_expression(value: Any) -> ast.expr:
    if isinstance(value, dict):
        return ast.Dict([literal(key) for key in value], list(value.values()))
    return value if isinstance(value, ast.expr) else literal(value)


def _value(node: ast.expr) -> Any:
    if any(isinstance(part, ast.Name) and part.id not in _PURE for part in ast.walk(node)):
        return _UNKNOWN
    # `1 is None` is fair here, where the 1 was a name.
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        return eval(ast.unparse(node), dict(_PURE))


def _is_self(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id == "self"


class _Specialiser(ast.NodeTransformer):
    def __init__(self, owner: object, scope: dict[str, ast.expr]) -> None:
        self.owner = owner
        self.scope = scope
        self.before: list[ast.stmt] = []

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for statement in statements:
            kept += self._statement(statement)
            if kept and isinstance(kept[-1], ast.Return):
                break
        return kept

    def _statement(self, node: ast.stmt) -> list[ast.stmt]:
        if isinstance(node, ast.If):
            # A guard raises `Unsupported`, so a call that failed got past it.
            test = False if isinstance(node.body[0], ast.Raise) else _value(self.visit(node.test))
            assert test is not _UNKNOWN, f"cannot decide {ast.unparse(node.test)}"
            return self.block(node.body if test else node.orelse)
        if isinstance(node, ast.For | ast.With | ast.Try):
            body, node.body = node.body, []
            self.generic_visit(node)
            before, self.before = self.before, []
            node.body = self.block(body)
            return [*before, node]
        self.generic_visit(node)
        before, self.before = self.before, []
        does_nothing = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        return before if does_nothing else [*before, node]

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return copy.deepcopy(self.scope.get(node.id, node))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if _is_self(node.value) and not callable(value := getattr(self.owner, node.attr)):
            return literal(value)
        return self.generic_visit(node)

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        test = _value(self.visit(copy.deepcopy(node.test)))
        return (
            self.generic_visit(node) if test is _UNKNOWN else self.visit(node.body if test else node.orelse)
        )

    def _fold(self, node: ast.expr) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node, ast.Tuple) and any(isinstance(item, ast.Slice) for item in node.elts):
            return node
        return node if (value := _value(node)) is _UNKNOWN else literal(value)

    visit_BinOp = visit_JoinedStr = visit_Subscript = visit_Tuple = _fold

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        node.keywords = [expanded for keyword in node.keywords for expanded in _expand(keyword)]
        match node:
            case ast.Call(ast.Name("getattr"), [target, ast.Constant(str(name))]):
                return ast.Attribute(target, name)
            case ast.Call(ast.Attribute(target, method)) if _is_self(target):
                keywords = {str(keyword.arg): keyword.value for keyword in node.keywords}
                statements, result = inline(self.owner, method, node.args, keywords)
                self.before += statements
                return result or ast.Constant(None)
        return node


def _expand(keyword: ast.keyword) -> list[ast.keyword]:
    """`**{"a": 1}` as `a=1`."""
    if keyword.arg is None and isinstance(keyword.value, ast.Dict):
        pairs = zip(keyword.value.keys, keyword.value.values, strict=True)
        return [ast.keyword(key.value, value) for key, value in pairs if isinstance(key, ast.Constant)]  # type: ignore[arg-type]
    return [keyword]
