"""What a backend provides. Each is a module, and the type checker holds it to these protocols."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from impl.arrays.view import View
from impl.backends.unique.request import Found, Request
from impl.core.formats import Format
from impl.core.layout import StreamIndexing
from impl.core.types import Stream
from impl.maps import Program


@dataclass(frozen=True, eq=False)
class CpuProgram:
    """A sampler that is no map, since it needs several words an element. Other devices get a host copy."""

    loop: int
    """The address of a C function, which is called as a map's loop is."""
    itemsize: int
    parameters: np.ndarray


class Backend(Protocol):
    """Views are never empty, and carry no autograd history that a backend must follow."""

    def fill(
        self,
        program: Program | CpuProgram,
        stream: Stream,
        indexing: StreamIndexing,
        outputs: Sequence[View],
        inputs: Sequence[View] = (),
    ) -> None:
        """Write every element of the outputs. All views have one shape, and any strides.

        No two overlap, except that an input may be exactly one of the outputs.

        An operand with a rate is contiguous, and its last axis is that many times shorter. The stream
        index of each row's first element is then a multiple of every rate.
        """

    def unique(self, view: View, request: Request) -> Found:
        """The distinct elements. The two zeros are one value, and so are all NaNs."""

    def unique_rows(self, view: View, request: Request) -> Found:
        """The same for the slices along the first axis, in lexicographic order. `inverse` is flat."""

    def unique_consecutive(self, view: View, request: Request) -> Found:
        """The same for runs of equal neighbours, without `first`. Every NaN is a run of its own."""


class CpuBackend(Backend, Protocol):
    """What is made in host memory, whatever the target's device. `words` is the program of random words."""

    def integer_program(self, low: int, count: int, itemsize: int) -> CpuProgram:
        """`count` integers from `low` on, each equally likely."""

    def gamma_program(self, fmt: Format, alpha: float, beta: float) -> CpuProgram: ...

    def sort_keys(self, words: Program, stream: Stream, out: View) -> None:
        """Fill contiguous int64 with its own indices, in the order of their random keys."""

    def first_faulty_row(self, weights: View, needed: int) -> int | None:
        """The first with a negative or non-finite weight, or with fewer than `needed` positive ones."""

    def draw_classes(
        self, words: Program, stream: Stream, weights: View, replacement: bool, out: View
    ) -> None:
        """Fill each row of contiguous int64 with classes, by that row of contiguous weights."""

    def copy_windows(self, source: View, corners: np.ndarray, out: View) -> None:
        """Copy a window of each item of a batch. `corners` is int64, of shape (*batch, axes of a window).

        `out` is dense, and its batch axes are outermost and in order.
        """

    def take(self, values: np.ndarray, order: np.ndarray, axis: int) -> np.ndarray:
        """`np.take`, on threads."""
