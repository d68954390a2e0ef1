"""Turning a case into a call that takes no arguments."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np

from benchmarks.case import LIBRARIES, Case
from benchmarks.inputs import Inputs
from benchmarks.operators import OPERATORS

Call = Callable[[], Any]


def libraries(case: Case) -> list[str]:
    """Ours, then the peers that have an equivalent. JAX's arrays have no strides."""
    able = LIBRARIES if case.device == "cpu" else ("impl", "torch")
    strided = case.layout != "contiguous"
    operator = OPERATORS[case.operator]
    return [name for name in able if getattr(operator, name) and not (strided and name == "jax")]


def context(case: Case, library: str) -> contextlib.AbstractContextManager[Any]:
    """What must be entered around the calls."""
    return OPERATORS[case.operator].within() if library == "impl" else contextlib.nullcontext()


def prepare(case: Case, library: str) -> Call:
    operator, inputs = OPERATORS[case.operator], Inputs(case, library)
    function = getattr(operator, library)
    arguments = {name: getattr(inputs, name)() for name in inspect.signature(function).parameters}
    # NumPy and JAX fill a target with a new array, where they have no in-place form.
    fills_by_copy = "out" in operator.needs and "out" not in arguments
    if library == "jax" and operator.jit:
        return _jitted(inputs.jax(), function, arguments, inputs.out() if fills_by_copy else None)
    call = functools.partial(function, *arguments.values())
    if library == "jax":
        return functools.partial(_awaited, inputs.jax().block_until_ready, call)
    if library == "numpy" and fills_by_copy:
        return functools.partial(_stored, inputs.out(), call)
    if library == "numpy" and "dtype" in operator.needs:
        return functools.partial(_cast, inputs.dtype(), call)
    return call


@contextlib.contextmanager
def absence_as_not_implemented() -> Iterator[None]:
    """A past commit may lack an operator, or float8. Any other error stays what it is."""
    try:
        yield
    except AttributeError as error:
        if isinstance(error.obj, ModuleType) and error.obj.__name__.partition(".")[0] == "impl":
            raise NotImplementedError(f"this commit has no {error.name}") from error
        raise
    except TypeError as error:
        if str(error).startswith("dtype must be one of") and "got 'float8" in str(error):
            raise NotImplementedError("this commit has no float8") from error
        raise


def result_bytes(result: Any) -> int:
    return sum(getattr(part, "nbytes", 0) for part in (result if isinstance(result, tuple) else [result]))


def _awaited(wait: Callable[[Any], Any], call: Call) -> Any:
    return wait(call())


def _stored(out: np.ndarray, call: Call) -> np.ndarray:
    out[...] = call()
    return out


def _cast(dtype: np.dtype, call: Call) -> np.ndarray:
    return call().astype(dtype, copy=False)


def _jitted(jax: Any, function: Callable[..., Any], arguments: dict[str, Any], out: Any) -> Call:
    """A donated buffer is JAX's `out=`."""
    traced = {name: value for name, value in arguments.items() if isinstance(value, jax.Array)}
    compiled = jax.jit(
        lambda out, *values: function(**arguments | dict(zip(traced, values, strict=True))),
        donate_argnums=0,
        keep_unused=True,
    )
    values, donates = tuple(traced.values()), out is not None

    def call() -> Any:
        nonlocal out
        result = compiled(out, *values).block_until_ready()
        out = result if donates else None
        return result

    return call
