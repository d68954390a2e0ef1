"""The maps' vocabulary as Triton source: running a map writes the device function that computes it."""

import functools
import hashlib
import linecache
from collections.abc import Callable, Sequence
from typing import Any

import triton
import triton.language as tl

from impl.backends.cuda import gathers
from impl.backends.cuda.launch import INTERPRETED
from impl.core.formats import BFLOAT16, Format
from impl.maps import Map
from impl.maps.lanes import Lane, width_of
from impl.maps.philox import philox

_CALLS = {"min": "tl.minimum", "max": "tl.maximum", "/": "tl.div_rn"}  # A plain `/` is approximate.
_FAMILIES = {"f": "float", "i": "int", "u": "uint"}


@functools.cache
def map_function(map: Map) -> Any:
    """Load each input at `at + shift` where `mask` holds, and give a tuple of the outputs' patterns."""
    emitter = SourceEmitter()
    inputs = [emitter.load(f"inputs[{index}] + at + shift", kind) for index, kind in enumerate(map.inputs)]
    patterns = map.emit(emitter, inputs, Lane(emitter, "u32", "word") if map.random else None)
    return emitter.function("word, inputs, at, shift, mask, parameters, table", patterns)


@functools.cache
def block_map_function(map: Map, elements: int) -> Any:
    """The same for a map with rates, on tile number `tile` of `count` elements in all."""
    emitter, inputs = SourceEmitter(), []
    for index, (kind, rate) in enumerate(zip(map.inputs, map.rates[len(map.outputs) :], strict=True)):
        at = f"(tile * {elements // rate} + tl.arange(0, {elements // rate}))"
        inputs.append(emitter.load(f"inputs[{index}] + {at}", kind, f"{at} < count // {rate}"))
    patterns = map.emit(emitter, inputs, Lane(emitter, "u32", "word") if map.random else None)
    return emitter.function("word, inputs, tile, count, parameters, table", patterns)


@functools.cache
def philox_function() -> Any:
    """A block's number in two words, and the key and the stream's number in 64 bits, to its four words."""
    emitter = SourceEmitter()
    block = [Lane(emitter, "u32", name) for name in ("block_low", "block_high")]
    key, number = (emitter.halves(Lane(emitter, "u64", name)) for name in ("key", "number"))

    def multiply(x: Lane, multiplier: int) -> tuple[Lane, Lane]:
        low, high = emitter.halves(x.to("u64") * multiplier)
        return high, low

    words = philox([*block, *number], key, multiply)
    return emitter.function("block_low, block_high, key, number", words)


def _type(kind: str) -> str:
    return f"tl.{_FAMILIES[kind[0]]}{width_of(kind)}"


def _in_rows(x: Lane, length: int) -> str:
    return f"tl.reshape({x.value}, ({x.value}.shape[0] // {length}, {length}))"


class SourceEmitter:
    def __init__(self) -> None:
        self._lines: list[str] = []

    def function(self, arguments: str, results: Sequence[Lane]) -> Any:
        body = [*self._lines, "return " + "".join(f"{lane.value}, " for lane in results)]
        text = f"({arguments}):\n" + "".join(f"    {line}\n" for line in body)
        name = "emitted_" + hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
        text, filename = f"def {name}{text}", f"<{name}>"
        # Triton reads a function's source through `inspect`.
        linecache.cache[filename] = len(text), None, text.splitlines(keepends=True), filename
        namespace: dict[str, Any] = {"tl": tl, "gathers": gathers, "__name__": __name__}
        exec(compile(text, filename, "exec"), namespace)
        return triton.jit(namespace[name])

    def load(self, pointers: str, kind: str, mask: str = "mask") -> Lane:
        return Lane(self, kind, self.cast(self._assign(f"tl.load({pointers}, {mask})"), kind))

    def cast(self, name: str, kind: str, bitcast: bool = False) -> str:
        return self._assign(f"{name}.to({_type(kind)}, bitcast={bitcast})")

    def constant(self, kind: str, number: float) -> str:
        return self._assign(f"tl.full((), {number!r}, {_type(kind)})")

    def binary(self, symbol: str, left: Lane, right: Lane) -> str:
        if symbol in _CALLS:
            return self._assign(f"{_CALLS[symbol]}({left.value}, {right.value})")
        return self._assign(f"{left.value} {symbol} {right.value}")

    def where(self, condition: Lane, chosen: Lane, other: Lane) -> str:
        return self._assign(f"tl.where({condition.value}, {chosen.value}, {other.value})")

    def where_rare(self, common: Lane, rare: Lane, instead: Callable[[], Lane]) -> str:
        return self.where(rare, instead(), common)

    def sqrt(self, x: Lane) -> str:
        return self._assign(f"tl.sqrt_rn({x.value})")

    def convert(self, x: Lane, kind: str) -> str:
        return self.cast(x.value, kind)

    def view(self, x: Lane, kind: str) -> str:
        return self.cast(x.value, kind, bitcast=True)

    def halves(self, x: Lane) -> list[Lane]:
        kind = f"u{x.width // 2}"
        return [x.to(kind), (x >> x.width // 2).to(kind)]

    def block_maximum(self, x: Lane, size: int) -> Lane:
        largest = self._assign(f"tl.max({_in_rows(x, size)}, 1)")
        return Lane(self, x.kind, self.cast(largest, x.kind))  # Triton widens small integers to reduce them.

    def repeated(self, x: Lane, times: int) -> Lane:
        rows = f"tl.broadcast_to({x.value}[:, None], ({x.value}.shape[0], {times}))"
        return Lane(self, x.kind, self._assign(f"tl.reshape({rows}, ({x.value}.shape[0] * {times},))"))

    def pairs(self, x: Lane) -> list[Lane]:
        both = self._assign(f"tl.split({_in_rows(x, 2)})")
        return [Lane(self, x.kind, self._assign(f"{both}[{side}]")) for side in (0, 1)]

    def interleaved(self, first: Lane, second: Lane) -> Lane:
        return Lane(self, first.kind, self._assign(f"tl.interleave({first.value}, {second.value})"))

    def parameter(self, index: int) -> Lane:
        return Lane(self, "u32", self._assign(f"parameters[{index}]"))

    def table(self, index: Lane) -> Lane:
        return Lane(self, "u32", self._assign(f"gathers.entry(table + {index.value})"))

    def table_row(self, key: Lane, shift: int, first: int) -> list[Lane]:
        row = self._assign(f"gathers.row(table - {4 * first}, {key.value}, {shift - 4})")
        return [Lane(self, "u32", self._assign(f"{row}[{column}]")) for column in range(4)]

    def narrow(self, x: Lane, fmt: Format, bounds: tuple[Lane, Lane] | None = None) -> Lane | None:
        # The interpreter would truncate to bfloat16, and it runs no assembly.
        if INTERPRETED or fmt.width != 16:
            return None
        # Two elements an instruction. The bounds are the same for both, and are narrowed only once.
        pair, operands = "bf16x2" if fmt == BFLOAT16 else "f16x2", [x.value]
        assembly = f"cvt.rn.{pair}.f32 $0, $2, $1;"
        if bounds:
            operands += [self._assign(f"{bound.value}.to(tl.{fmt.name})") for bound in bounds]
            assembly += f" max.{pair} $0, $0, $3; min.{pair} $0, $0, $4;"
        constraints = "=&r,f,f,r,r" if bounds else "=r,f,f"
        arguments = f"{assembly!r}, {constraints!r}, [{', '.join(operands)}], tl.uint16, True, 2"
        return Lane(self, "u16", self._assign(f"tl.inline_asm_elementwise({arguments})"))

    def _assign(self, expression: str) -> str:
        name = f"v{len(self._lines)}"
        self._lines.append(f"{name} = {expression}")
        return name
