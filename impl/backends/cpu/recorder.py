"""The maps' vocabulary as LLVM vector instructions, so that no loop depends on the auto-vectoriser."""

from typing import Any

from llvmlite import ir

from impl.backends.cpu.jit import cpu_features
from impl.formats import FLOAT16, Format
from impl.maps.lanes import COMPARISONS, Lane, width_of

I32, I64 = ir.IntType(32), ir.IntType(64)
_FLOAT_OPERATIONS = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}
_INTEGER_OPERATIONS = {"+": "add", "-": "sub", "*": "mul", "&": "and_", "|": "or_", "^": "xor", "<<": "shl"}


def shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(order)), order))


def pointer_to(builder: Any, address: Any, pointee: Any, index: Any = 0) -> Any:
    index = I64(index) if isinstance(index, int) else index
    return builder.gep(builder.inttoptr(address, pointee.as_pointer()), [index])


class VectorRecorder:
    def __init__(self, builder: Any, lanes: int, parameters: Any = None, scalars: Any = ()) -> None:
        """`parameters` is the table's address, and `scalars` its first entries, already loaded."""
        self.builder, self.lanes = builder, lanes
        self._parameters, self._scalars = parameters, scalars

    def type_of(self, kind: str) -> Any:
        return ir.VectorType(ir.FloatType() if kind == "f32" else ir.IntType(width_of(kind)), self.lanes)

    def splat(self, kind: str, scalar: Any) -> Lane:
        first = self.builder.insert_element(self.type_of(kind)(ir.Undefined), scalar, I32(0))
        return Lane(self, kind, shuffle(self.builder, first, first, [0] * self.lanes))

    def constant(self, kind: str, number: float) -> Any:
        return self.type_of(kind)([number] * self.lanes)

    def binary(self, symbol: str, left: Lane, right: Lane) -> Any:
        builder, family = self.builder, left.kind[0]
        if symbol in ("min", "max"):
            return self.where(left < right if symbol == "min" else left > right, left, right)
        if symbol in COMPARISONS:
            compare = {"f": builder.fcmp_ordered, "i": builder.icmp_signed, "u": builder.icmp_unsigned}
            return compare[family](symbol, left.value, right.value)
        if symbol == ">>":
            return (builder.ashr if family == "i" else builder.lshr)(left.value, right.value)
        operations = _FLOAT_OPERATIONS if family == "f" else _INTEGER_OPERATIONS
        return getattr(builder, operations[symbol])(left.value, right.value)

    def where(self, condition: Lane, chosen: Lane, other: Lane) -> Any:
        return self.builder.select(condition.value, chosen.value, other.value)

    def convert(self, x: Lane, kind: str) -> Any:
        builder, signed = self.builder, x.kind[0] == "i"
        if kind == "f32":
            conversion = builder.sitofp if signed else builder.uitofp
        elif width_of(kind) > x.width:
            conversion = builder.sext if signed else builder.zext
        else:
            conversion = builder.trunc
        return conversion(x.value, self.type_of(kind))

    def view(self, x: Lane, kind: str) -> Any:
        return self.builder.bitcast(x.value, self.type_of(kind))

    def parameter(self, index: int) -> Lane:
        return self.splat("u32", self._scalars[index])

    def table(self, index: Lane) -> Lane:
        builder = self.builder
        entries = self.type_of("u32")(ir.Undefined)
        for lane in map(I32, range(self.lanes)):
            position = builder.zext(builder.extract_element(index.value, lane), I64)
            entry = builder.load(pointer_to(builder, self._parameters, I32, position))
            entries = builder.insert_element(entries, entry, lane)
        return Lane(self, "u32", entries)

    def narrow(self, x: Lane, fmt: Format) -> Lane | None:
        # Without F16C, LLVM calls a helper that may not be linked. x86's bfloat16 instruction flushes.
        if fmt != FLOAT16 or "f16c" not in cpu_features():
            return None
        halves = self.builder.fptrunc(x.value, ir.VectorType(ir.HalfType(), self.lanes))
        return Lane(self, "u16", self.builder.bitcast(halves, self.type_of("u16")))
