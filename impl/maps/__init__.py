"""The arithmetic from words to values, written once for every backend.

A *map* is a branch-free Python function over `Lane`s. A backend runs it once, with lanes that emit each
operation as LLVM vector code or as Triton source. Only correctly rounded operations exist, in the order
written, so every device gives the same bits. Python's own `if` and `for` act while emitting.

An operand's *rate* is the number of consecutive elements that one of its items stands for: 32 for a block's
scale, or 2 for a byte of two patterns. Lanes have rates too, and only those of one rate mix.

A *program* is a map with the values of its parameters. New values never compile anything.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from impl.maps.lanes import Emitter, Lane

LARGEST_RATE = 32


@dataclass(frozen=True)
class Element:
    """What a map is given for each element."""

    emitter: Emitter
    parameter_names: tuple[str, ...]
    inputs: tuple[Lane, ...]
    random_word: Lane | None
    """None unless the map is random."""

    @property
    def word(self) -> Lane:
        if self.random_word is None:
            raise TypeError("a map that is not random has no word")
        return self.random_word

    def parameter(self, name: str, kind: str = "u32", like: Lane | None = None) -> Lane:
        """At the rate of `like`, or else of the elements."""
        emitter = self.emitter if like is None else like.emitter
        return emitter.parameter(self.parameter_names.index(name)).view(kind)


class Map(NamedTuple):
    """What a kernel is compiled from. `function(element, *options)` gives a lane, or one for each output."""

    function: Callable[..., Lane | tuple[Lane, ...]]
    options: tuple[Hashable, ...]
    outputs: tuple[str, ...]
    """The kind that each is stored in: an unsigned integer, which holds its pattern."""
    inputs: tuple[str, ...]
    """The integer kind that each is loaded as."""
    parameters: tuple[str, ...]
    random: bool
    rates: tuple[int, ...] = ()
    """Each output's and then each input's, a power of two up to `LARGEST_RATE`. Empty if all are 1."""

    def emit(self, emitter: Emitter, inputs: list[Lane], word: Lane | None) -> list[Lane]:
        results = self.function(Element(emitter, self.parameters, tuple(inputs), word), *self.options)
        lanes = results if isinstance(results, tuple) else (results,)
        return [lane.to(kind) for lane, kind in zip(lanes, self.outputs, strict=True)]


@dataclass(frozen=True, eq=False)
class Program:
    map: Map
    values: tuple[int, ...]
    """Each parameter's 32 bits."""
    table: np.ndarray | None
    """uint32 entries that the map can look up."""


def program(
    function: Callable[..., Lane | tuple[Lane, ...]],
    *options: Hashable,
    outputs: tuple[str, ...],
    inputs: tuple[str, ...] = (),
    rates: tuple[int, ...] = (),
    parameters: Mapping[str, int] | None = None,
    table: np.ndarray | None = None,
    random: bool = True,
) -> Program:
    named = parameters or {}
    return Program(
        Map(function, options, outputs, inputs, tuple(named), random, rates), tuple(named.values()), table
    )
