"""The arithmetic from words to values, written once for every backend.

A map is a branch-free Python function over `Lane`s. A backend runs it once, with lanes that record each
operation as LLVM vector code or as Triton source. Only correctly rounded operations exist, in the order
written, so every device gives the same bits. Python's own `if` and `for` act while recording.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from impl.maps.lanes import Lane, Recorder

SCALAR_PARAMETERS = 12


@dataclass(frozen=True)
class Inputs:
    """What a map reads: its element's random word and source value, and the program's parameters."""

    recorder: Recorder
    word: Any = None
    source: Any = None

    def parameters(self, kind: str, count: int, first: int = 0) -> list[Lane]:
        return [self.recorder.parameter(first + index).view(kind) for index in range(count)]


class Map(NamedTuple):
    """What a kernel is compiled from: `function(inputs, *options)` gives each element's pattern."""

    function: Callable[..., Lane]
    options: tuple[Any, ...]
    itemsize: int
    random: bool = True
    source_kind: str | None = None
    reads_table: bool = False


@dataclass(frozen=True, eq=False)
class Program:
    """A map with its numbers: 32-bit parameters, or a table that the map indexes."""

    map: Map
    parameters: np.ndarray
    prepared: dict[Any, Any] = field(default_factory=dict, repr=False)
    """Each backend's own form of this program, so that a repeated call looks nothing up."""


def program(map: Map, parameters: Iterable[int] = ()) -> Program:
    words = np.zeros(SCALAR_PARAMETERS, np.uint32)
    given = list(parameters)
    words[: len(given)] = given
    return Program(map, words)
