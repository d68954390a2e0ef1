"""The arithmetic from words to values, written once for every backend.

A map is a branch-free Python function over `Lane`s. A backend runs it once, with lanes that record each
operation as LLVM vector code or as Triton source. Only correctly rounded operations exist, in the order
written, so every device gives the same bits. Python's own `if` and `for` act while recording.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from impl.maps.lanes import Lane, Recorder, width_of

PARAMETER_COUNT = 12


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

    @property
    def source_itemsize(self) -> int:
        return width_of(self.source_kind) // 8 if self.source_kind else 0


@dataclass(frozen=True, eq=False)
class Program:
    """A map with its numbers: `PARAMETER_COUNT` of 32 bits, and perhaps a table of uint32."""

    map: Map
    parameters: tuple[int, ...]
    table: np.ndarray | None
    prepared: dict[Any, Any] = field(default_factory=dict, repr=False)
    """Each backend's own form of this program, so that a repeated call looks nothing up."""


def program(map: Map, parameters: Sequence[int] = (), table: np.ndarray | None = None) -> Program:
    return Program(map, (*parameters, *[0] * (PARAMETER_COUNT - len(parameters))), table)
