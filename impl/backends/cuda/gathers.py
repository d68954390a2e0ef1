"""Scattered access to a small table.

`tl.load` would choose a layout of its own for scattered addresses, and move every index and result
through shared memory to reach it. Inline assembly leaves each in its thread. The interpreter runs none.
"""

import triton
import triton.language as tl

from impl.backends.cuda.launch import INTERPRETED

_PLAIN = tl.constexpr(INTERPRETED)


@triton.jit
def entry(pointers: tl.tensor) -> tl.tensor:
    """Unsigned entries of 8, 16 or 32 bits, as uint32."""
    if _PLAIN:
        value = tl.load(pointers).to(tl.uint32)
    else:
        width: tl.constexpr = pointers.dtype.element_ty.primitive_bitwidth
        load: tl.constexpr = f"ld.global.nc.u{width} $0, [$1];"
        value = tl.inline_asm_elementwise(load, "=r,l", [pointers], tl.uint32, is_pure=True, pack=1)
    return value


@triton.jit
def row(table: tl.tensor, key: tl.tensor, SHIFT: tl.constexpr) -> tl.tuple:
    """Four uint32 entries at `key >> SHIFT` bytes, a multiple of 16."""
    if _PLAIN:
        pointers = table + (key >> SHIFT >> 2)
        values = tl.load(pointers), tl.load(pointers + 1), tl.load(pointers + 2), tl.load(pointers + 3)
    else:
        values = tl.inline_asm_elementwise(
            "{ .reg .b32 bytes; .reg .b64 at; shr.u32 bytes, $5, $6; cvt.u64.u32 at, bytes;"
            "add.u64 at, at, $4; ld.global.nc.v4.u32 {$0, $1, $2, $3}, [at]; }",
            "=r,=r,=r,=r,l,r,n",
            [table, key, tl.full((), SHIFT, tl.int32)],
            (tl.uint32, tl.uint32, tl.uint32, tl.uint32),
            is_pure=True,
            pack=1,
        )
    return values


@triton.jit
def set_flags(pointers: tl.tensor, wanted: tl.tensor) -> None:
    """Set bytes to 1. Reading first spares the store, which goes past the cache, for all but a few."""
    if _PLAIN:
        tl.store(pointers, 1, wanted)
    else:
        flags = tl.inline_asm_elementwise(
            "ld.global.u8 $0, [$1];", "=r,l", [pointers], tl.uint32, is_pure=True, pack=1
        )
        tl.inline_asm_elementwise(
            "{ .reg .pred unset; setp.eq.u32 unset, $2, 0; @unset st.global.u8 [$1], 1; }",
            "=r,l,r",
            [pointers, tl.where(wanted, flags, 1)],
            tl.uint32,
            is_pure=False,
            pack=1,
        )


@triton.jit
def multiprocessor() -> tl.tensor:
    """A number that the programs which share a first-level cache have in common."""
    return tl.program_id(0) if _PLAIN else tl.extra.cuda.smid()
