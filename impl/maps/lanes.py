"""The vocabulary of maps. Kinds are "f32", "b1", and integers from "u8" to "i64".

Nothing converts by itself: both operands have one kind, and a Python number takes the other's.
Integers wrap, and only floats divide. A shift by the width or more is undefined, so `where` must discard it.
"""

from collections.abc import Callable
from typing import Any, Protocol

from impl.core.formats import Format

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


class Emitter(Protocol):
    """What a backend binds. Its methods return the backend's own values, except those marked `Lane`."""

    def constant(self, kind: str, number: float) -> Any: ...

    def binary(self, symbol: str, left: "Lane", right: "Lane") -> Any: ...

    def where(self, condition: "Lane", chosen: "Lane", other: "Lane") -> Any: ...

    def where_rare(self, common: "Lane", rare: "Lane", instead: "Callable[[], Lane]") -> Any:
        """`where(rare, instead(), common)`. A backend may skip `instead` where no lane needs it."""

    def sqrt(self, x: "Lane") -> Any: ...

    def convert(self, x: "Lane", kind: str) -> Any: ...

    def view(self, x: "Lane", kind: str) -> Any: ...

    def halves(self, x: "Lane") -> "list[Lane]":
        """The low and the high half of an unsigned integer."""

    def block_maximum(self, x: "Lane", size: int) -> "Lane": ...

    def repeated(self, x: "Lane", times: int) -> "Lane": ...

    def pairs(self, x: "Lane") -> "list[Lane]": ...

    def interleaved(self, first: "Lane", second: "Lane") -> "Lane": ...

    def parameter(self, index: int) -> "Lane": ...

    def table(self, index: "Lane") -> "Lane":
        """An entry of the program's table."""

    def table_row(self, key: "Lane", shift: int, first: int) -> "list[Lane]":
        """Row `(key >> shift) - first` of a table with four columns. The bits shifted out are zero."""

    def narrow(self, x: "Lane", fmt: Format, bounds: "tuple[Lane, Lane] | None" = None) -> "Lane | None":
        """The 16-bit pattern nearest to `x` within `bounds`, if the hardware has an instruction for it."""


def width_of(kind: str) -> int:
    return int(kind[1:])


def _check_float(operation: str, x: "Lane") -> None:
    if x.kind != "f32":
        raise TypeError(f"only f32 lanes can {operation}; got {x.kind}")


def _operator(symbol: str, reflected: bool = False) -> Callable[["Lane", "Lane | float"], "Lane"]:
    def apply(self: "Lane", other: "Lane | float") -> "Lane":
        if symbol == "/":
            _check_float("divide", self)
        left, right = (self.like(other), self) if reflected else (self, self.like(other))
        kind = "b1" if symbol in COMPARISONS else self.kind
        return Lane(self.emitter, kind, self.emitter.binary(symbol, left, right))

    return apply


class Lane:
    """One element's value, standing for all the elements that a kernel handles at once."""

    def __init__(self, emitter: Emitter, kind: str, value: Any) -> None:
        self.emitter, self.kind, self.value = emitter, kind, value

    @property
    def width(self) -> int:
        return width_of(self.kind)

    def like(self, other: "Lane | float") -> "Lane":
        if not isinstance(other, Lane):
            return Lane(self.emitter, self.kind, self.emitter.constant(self.kind, other))
        if other.kind != self.kind:
            raise TypeError(f"cannot mix {self.kind} and {other.kind} lanes")
        return other

    def to(self, kind: str) -> "Lane":
        """An integer as another (extended by its own sign, or truncated), or rounded to "f32"."""
        return self if kind == self.kind else Lane(self.emitter, kind, self.emitter.convert(self, kind))

    def view(self, kind: str) -> "Lane":
        """The same bits as another kind."""
        return self if kind == self.kind else Lane(self.emitter, kind, self.emitter.view(self, kind))

    def __bool__(self) -> bool:
        raise TypeError("a map cannot branch on a lane; use where()")

    def __invert__(self) -> "Lane":
        return self ^ (-1 if self.kind[0] == "i" else (1 << self.width) - 1)

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)
    __and__ = _operator("&")
    __or__ = _operator("|")
    __xor__ = _operator("^")
    __lshift__ = _operator("<<")
    __rshift__ = _operator(">>")
    __lt__ = _operator("<")
    __le__ = _operator("<=")
    __gt__ = _operator(">")
    __ge__ = _operator(">=")
    equals = _operator("==")


minimum = _operator("min")
maximum = _operator("max")


def sqrt(x: Lane) -> Lane:
    _check_float("take a square root", x)
    return Lane(x.emitter, x.kind, x.emitter.sqrt(x))


def block_maximum(x: Lane, size: int) -> Lane:
    """The largest of each `size` neighbouring integers, at a rate that many times higher."""
    return x.emitter.block_maximum(x, size)


def repeated(x: Lane, times: int) -> Lane:
    """Each item for `times` neighbours, at a rate that many times lower."""
    return x.emitter.repeated(x, times)


def pairs(x: Lane) -> list[Lane]:
    """The first and the second of each two neighbours, at twice the rate."""
    return x.emitter.pairs(x)


def interleaved(first: Lane, second: Lane) -> Lane:
    """The reverse of `pairs`."""
    return first.emitter.interleaved(first, first.like(second))


def clamp(x: Lane, low: Lane | float, high: Lane | float) -> Lane:
    """For floats, no operand may be NaN or -0: devices order those differently."""
    return minimum(maximum(x, low), high)


def where(condition: Lane, chosen: Lane, other: Lane | float) -> Lane:
    return Lane(chosen.emitter, chosen.kind, chosen.emitter.where(condition, chosen, chosen.like(other)))


def where_rare(common: Lane, rare: Lane, instead: Callable[[], Lane]) -> Lane:
    """`where(rare, instead(), common)`, for a condition that few elements meet."""
    return Lane(common.emitter, common.kind, common.emitter.where_rare(common, rare, instead))
