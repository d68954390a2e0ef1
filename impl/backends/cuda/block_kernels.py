"""The loop of a map with rates. `PHILOX` and `MAP` are the functions that `emitter` wrote."""

import triton
import triton.language as tl


@triton.jit
def fill_blocks(
    outputs: tl.tuple,
    inputs: tl.tuple,
    table: tl.tensor,
    parameters: tl.tuple,
    key: tl.tensor,
    number: tl.tensor,
    block: tl.tensor,
    count: tl.tensor,
    axes: tl.tuple,
    PHILOX: tl.constexpr,
    MAP: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    """Contiguous operands, a tile of elements a program.

    Each of `axes` is (size, stride in the stream), from the innermost on, and counts Philox's blocks.
    """
    tile = tl.program_id(0).to(tl.int64)
    position, index = tile * (TILE // 4) + tl.arange(0, TILE // 4), tl.zeros((TILE // 4,), tl.int64)
    for axis in tl.static_range(len(axes) - 1):
        index += position % axes[axis][0] * axes[axis][1]
        position = position // axes[axis][0]
    blocks = block + (index + position * axes[len(axes) - 1][1]).to(tl.uint64)
    a, b, c, d = PHILOX(blocks.to(tl.uint32), (blocks >> 32).to(tl.uint32), key, number)
    words = tl.reshape(tl.join(tl.join(a, c), tl.join(b, d)), (TILE,))
    patterns = MAP(words, inputs, tile, count, parameters, table)
    for i in tl.static_range(len(outputs)):
        at = tile * patterns[i].shape[0] + tl.arange(0, patterns[i].shape[0])
        tl.store(outputs[i] + at, patterns[i], at < count // (TILE // patterns[i].shape[0]))
