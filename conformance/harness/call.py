"""One call of an adapter's method, as data, and the ways in which it can go wrong."""

import inspect
import traceback
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from conformance.adapter import METHODS, VARIANTS, Adapter, Unsupported

# Few samplers have these, and the checks give them values that must change the result.
EXTRAS = ("offset", "diag_num", "diag_step", "diag_val")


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
        place = 1 if method in (*VARIANTS, "uniform_rows") else 0
        if method != "permutation" and args[place:] and isinstance(args[place], Integral):
            self.args = (*args[:place], (int(args[place]),), *args[place + 1 :])
        self.operator: str = args[0] if method in VARIANTS else method
        self.keywords: dict[str, Any] = {**METHODS[self.operator].always, **keywords}

    def __repr__(self) -> str:
        keywords = [f"{name}={value!r}" for name, value in self.keywords.items()]
        return f"{self.method}({', '.join([*map(repr, self.args), *keywords])})"

    def keywords_for(self, method: Callable[..., Any]) -> dict[str, Any]:
        """Frameworks differ in the default of `replacement`, so a method that names it is always told."""
        if self.method == "multinomial" and "replacement" in inspect.signature(method).parameters:
            return {"replacement": True, **self.keywords}
        return self.keywords

    def on(self, adapter: Adapter) -> Any:
        for name in (self.method, self.operator):
            if getattr(adapter, name, None) is None:
                raise Unsupported(f"no {name}")
        method = getattr(adapter, self.method)
        parameters = inspect.signature(method).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        keywords = self.keywords_for(method)
        unnamed = [name for name in self.keywords if name not in parameters]
        if unnamed and not takes_any:
            raise Unsupported(f"{self.method} takes no {', '.join(unnamed)}")
        # `**keywords` promises nothing, except in a backend that claims to be `impl`'s equal.
        doubtful = [] if adapter.conventions.stream else unnamed
        result = self._attempt(method, keywords, doubtful)
        if extras := [name for name in doubtful if name in EXTRAS]:
            others = {name: value for name, value in self.keywords.items() if name not in extras}
            seen = np.array(result)  # The method may reuse its buffer.
            if np.array_equal(seen, self._attempt(method, others, doubtful)):
                raise Unsupported(f"{self.method} ignores {', '.join(extras)}")
            return seen
        return result

    def _attempt(self, method: Callable[..., Any], keywords: dict[str, Any], doubtful: list[str]) -> Any:
        try:
            return self._read(method, method(*self.args, **keywords))
        except Unsupported as error:
            raise Unsupported(str(error) or self.method) from None
        except Exception as error:
            for name in doubtful:
                if isinstance(error, TypeError) and f"unexpected keyword argument {name!r}" in str(error):
                    raise Unsupported(f"{self.method} takes no {name}") from None
            raise BackendError(f"{type(error).__name__}: {error}", traceback.format_exc()) from error

    def _read(self, method: Callable[..., Any], result: Any) -> Any:
        """Two of `impl`'s own operators return no array, and an adapter may answer as they do."""
        if self.method == "to_string" and isinstance(result, str):
            return [method(value) for value in self.args[0]]
        return getattr(result, "value", result) if self.method == "uniform_rows" else result


class Batch:
    """Calls that return arrays, made in one trip to the backend's process."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self.calls = calls

    def on(self, adapter: Adapter) -> list[np.ndarray]:
        *others, last = self.calls
        # The method may reuse its buffer.
        return [*(np.array(call.on(adapter)) for call in others), last.on(adapter)]


class Aftermath:
    """A call that answers with its first argument, as the backend left it."""

    def __init__(self, call: Call) -> None:
        self.call = call

    def on(self, adapter: Adapter) -> np.ndarray:
        self.call.on(adapter)
        return self.call.args[0]


Request = Call | Batch | Aftermath
