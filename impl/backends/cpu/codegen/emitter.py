"""The maps' vocabulary as LLVM vector instructions, so that no loop depends on the auto-vectoriser."""

from collections.abc import Callable

from llvmlite import ir
from numba.core import cgutils

from impl.backends.cpu.codegen.jit import cpu_features
from impl.backends.cpu.codegen.llvm import I32, I64, Values, pointer_to, shuffle, transposed
from impl.core.formats import FLOAT16, Format
from impl.maps.lanes import COMPARISONS, Lane, clamp, maximum, width_of

_GROUP = 16
_FLOAT_OPERATIONS = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}
_INTEGER_OPERATIONS = {"+": "add", "-": "sub", "*": "mul", "&": "and_", "|": "or_", "^": "xor", "<<": "shl"}


class VectorEmitter:
    def __init__(
        self, builder: ir.IRBuilder, lanes: int, parameters: Values = (), table: ir.Value = None
    ) -> None:
        self.builder, self.lanes = builder, lanes
        self._parameters, self._table = parameters, table

    def resized(self, lanes: int) -> "VectorEmitter":
        """For lanes of another rate."""
        return VectorEmitter(self.builder, lanes, self._parameters, self._table)

    def type_of(self, kind: str) -> ir.VectorType:
        return ir.VectorType(ir.FloatType() if kind == "f32" else ir.IntType(width_of(kind)), self.lanes)

    def splat(self, kind: str, scalar: ir.Value) -> Lane:
        first = self.builder.insert_element(self.type_of(kind)(ir.Undefined), scalar, I32(0))
        return Lane(self, kind, shuffle(self.builder, first, first, [0] * self.lanes))

    def constant(self, kind: str, number: float) -> ir.Value:
        return self.type_of(kind)([number] * self.lanes)

    def binary(self, symbol: str, left: Lane, right: Lane) -> ir.Value:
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

    def where(self, condition: Lane, chosen: Lane, other: Lane) -> ir.Value:
        return self.builder.select(condition.value, chosen.value, other.value)

    def where_rare(self, common: Lane, rare: Lane, instead: Callable[[], Lane]) -> ir.Value:
        builder, mask_type = self.builder, ir.IntType(self.lanes)
        before = builder.block
        with builder.if_then(
            builder.icmp_unsigned("!=", builder.bitcast(rare.value, mask_type), mask_type(0)), False
        ):
            mixed, branch = self.where(rare, instead(), common), builder.block
        result = builder.phi(mixed.type)
        result.add_incoming(common.value, before)
        result.add_incoming(mixed, branch)
        return result

    def sqrt(self, x: Lane) -> ir.Value:
        vector_type = self.type_of("f32")
        root = cgutils.get_or_insert_function(
            self.builder.module, ir.FunctionType(vector_type, [vector_type]), f"llvm.sqrt.v{self.lanes}f32"
        )
        return self.builder.call(root, [x.value])

    def convert(self, x: Lane, kind: str) -> ir.Value:
        builder, signed = self.builder, x.kind[0] == "i"
        if kind == "f32":
            conversion = builder.sitofp if signed else builder.uitofp
        elif width_of(kind) > x.width:
            conversion = builder.sext if signed else builder.zext
        else:
            conversion = builder.trunc
        return conversion(x.value, self.type_of(kind))

    def view(self, x: Lane, kind: str) -> ir.Value:
        return self.builder.bitcast(x.value, self.type_of(kind))

    def halves(self, x: Lane) -> list[Lane]:
        # As shuffles, since LLVM would shift and narrow each register by itself.
        kind = f"u{x.width // 2}"
        both = self.builder.bitcast(x.value, VectorEmitter(self.builder, 2 * self.lanes).type_of(kind))
        orders = ([*range(side, 2 * self.lanes, 2)] for side in (0, 1))
        return [Lane(self, kind, shuffle(self.builder, both, both, order)) for order in orders]

    def block_maximum(self, x: Lane, size: int) -> Lane:
        for _ in range(size.bit_length() - 1):
            x = maximum(*x.emitter.pairs(x))
        return x

    def repeated(self, x: Lane, times: int) -> Lane:
        return self._picked(x, x, [lane // times for lane in range(self.lanes * times)])

    def pairs(self, x: Lane) -> list[Lane]:
        return [self._picked(x, x, [*range(side, self.lanes, 2)]) for side in (0, 1)]

    def interleaved(self, first: Lane, second: Lane) -> Lane:
        return self._picked(
            first, second, [lane // 2 + lane % 2 * self.lanes for lane in range(2 * self.lanes)]
        )

    def _picked(self, first: Lane, second: Lane, order: list[int]) -> Lane:
        return Lane(
            self.resized(len(order)), first.kind, shuffle(self.builder, first.value, second.value, order)
        )

    def parameter(self, index: int) -> Lane:
        return self.splat("u32", self._parameters[index])

    def table(self, index: Lane) -> Lane:
        def load_group(entry: Callable[[int], ir.Value]) -> list[ir.Value]:
            group = ir.VectorType(I32, _GROUP)(ir.Undefined)
            for lane in range(_GROUP):
                group = self.builder.insert_element(group, entry(lane), I32(lane))
            return [group]

        return self._gather(index, I32, load_group)[0]

    def table_row(self, key: Lane, shift: int, first: int) -> list[Lane]:
        index = (key >> shift) - first
        return self._gather(index, ir.VectorType(I32, 4), lambda row: transposed(self.builder, row, 4))

    def _gather(
        self, index: Lane, entry_type: ir.Type, load_group: Callable[..., list[ir.Value]]
    ) -> list[Lane]:
        """Plain loads, a group of lanes at a time: gather instructions are slower on most processors."""
        builder, lanes_type = self.builder, self.type_of("u32")
        size = 4 * getattr(entry_type, "count", 1)
        offsets, *columns = (cgutils.alloca_once(builder, lanes_type) for _ in range(1 + size // 4))
        builder.store((index * size).value, offsets)
        with cgutils.for_range(builder, I64(self.lanes // _GROUP)) as loop:
            first = builder.gep(
                builder.bitcast(offsets, I32.as_pointer()), [builder.mul(loop.index, I64(_GROUP))]
            )

            def entry(lane: int) -> ir.Value:
                offset = builder.zext(builder.load(builder.gep(first, [I64(lane)])), I64)
                return builder.load(
                    pointer_to(builder, builder.add(self._table, offset), entry_type), align=4
                )

            for column, group in zip(columns, load_group(entry), strict=True):
                builder.store(
                    group, builder.gep(builder.bitcast(column, group.type.as_pointer()), [loop.index])
                )
        return [Lane(self, "u32", builder.load(column)) for column in columns]

    def narrow(self, x: Lane, fmt: Format, bounds: tuple[Lane, Lane] | None = None) -> Lane | None:
        # Without F16C, LLVM calls a helper that may not be linked. x86's bfloat16 instruction flushes.
        if fmt != FLOAT16 or "f16c" not in cpu_features():
            return None
        x = clamp(x, *bounds) if bounds else x
        halves = self.builder.fptrunc(x.value, ir.VectorType(ir.HalfType(), self.lanes))
        return Lane(self, "u16", self.builder.bitcast(halves, self.type_of("u16")))
