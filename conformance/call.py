"""One call of an adapter's method, as data, and the ways in which it can go wrong."""

import inspect
import traceback
from numbers import Integral
from typing import Any

from conformance.adapter import ALWAYS_PASSED, CIRCUMSTANCES, Adapter, Unsupported


class BackendError(Exception):
    """The backend raised an exception. The text starts with that exception's type."""

    def __init__(self, message: str, trace: str = "") -> None:
        super().__init__(message)
        self.trace = trace


class BackendLost(Exception):
    """The backend crashed or hung. Not a `BackendError`, so no check takes it for a refusal."""


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300]


class Call:
    """`Call("uniform", 8, seed=1)` stands for `adapter.uniform((8,), seed=1)` with the defaults filled in."""

    def __init__(self, method: str, /, *args: Any, **keywords: Any) -> None:
        self.method = method
        self.args = args
        place = 1 if method in (*CIRCUMSTANCES, "uniform_rows") else 0
        if method != "permutation" and args[place:] and isinstance(args[place], Integral):
            self.args = (*args[:place], (int(args[place]),), *args[place + 1 :])
        self.operator: str = args[0] if method in CIRCUMSTANCES else method
        self.keywords = {**ALWAYS_PASSED.get(self.operator, {}), **keywords}

    def __repr__(self) -> str:
        keywords = [f"{name}={value!r}" for name, value in self.keywords.items()]
        return f"{self.method}({', '.join([*map(repr, self.args), *keywords])})"

    def on(self, adapter: Adapter) -> Any:
        for name in (self.method, self.operator):
            if getattr(adapter, name, None) is None:
                raise Unsupported(f"no {name}")
        method = getattr(adapter, self.method)
        parameters = inspect.signature(method).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        if not takes_any and (unknown := [name for name in self.keywords if name not in parameters]):
            raise Unsupported(f"{self.method} takes no {', '.join(unknown)}")
        try:
            return method(*self.args, **self.keywords)
        except Unsupported as error:
            raise Unsupported(str(error) or self.method) from None
        except Exception as error:
            raise BackendError(f"{type(error).__name__}: {error}", traceback.format_exc()) from error
