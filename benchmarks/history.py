"""asv's benchmarks: a class for each operator, with its time and peak memory by library and size."""

import hashlib
import inspect
import re
from typing import Any

# Loaded before asv forks, so that no process imports them again.
import jax  # noqa: F401
import numba  # noqa: F401

from benchmarks import calls, memory
from benchmarks.case import Case, size_name
from benchmarks.operators import IN_PLACE, MODELS, OPERATORS

SIZES = {size_name(size): size for size in (2**10, 2**16, 2**22, 2**26)}


class _Benchmark:
    operator: str
    param_names = ("library", "elements")
    rounds = 1
    repeat = (2, 50, 0.3)
    warmup_time = 0.03
    _prepared: Case | None = None

    def setup(self, library: str, elements: str) -> None:
        """asv repeats this before every call, and starts a process for each library and size."""
        case = Case(self.operator, SIZES[elements])
        if self._prepared == case:
            return
        with calls.absence_as_not_implemented():
            self._call = calls.prepare(case, library)
            self._call()
        self._prepared = case

    def time_call(self, library: str, elements: str) -> None:
        self._call()

    def peakmem_call(self, library: str, elements: str) -> None:
        memory.reset_peak()
        self._call()


def class_name(operator: str) -> str:
    return re.sub(r"\W+", "_", operator.rstrip("="))


def _benchmark(name: str) -> type:
    operator = OPERATORS[name]
    sizes = [label for label, size in SIZES.items() if size <= max(operator.largest, min(SIZES.values()))]
    libraries = calls.libraries(Case(name, 0))
    source = "".join(inspect.getsource(getattr(operator, library)) for library in libraries)
    attributes: dict[str, Any] = {
        "operator": name,
        "params": [libraries, sizes],
        # asv drops results when a benchmark's source changes, and would otherwise see only the base class.
        "version": hashlib.sha256(source.encode()).hexdigest(),
    }
    return type(class_name(name), (_Benchmark,), attributes)


# `init.override` and `init.initialize` stand for the models and for single fills in an override.
_LEFT_OUT = {*MODELS, *[name for name in IN_PLACE if name.endswith("in override")]}
globals().update({class_name(name): _benchmark(name) for name in OPERATORS if name not in _LEFT_OUT})
