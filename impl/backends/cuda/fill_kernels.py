"""The loops and stores of a fill. `PHILOX` and `MAP` are the functions that `emitter` wrote.

All outputs have the same strides, and all inputs are contiguous.
"""

import triton
import triton.language as tl


@triton.jit
def fill_contiguous(
    outputs: tl.tuple,
    inputs: tl.tuple,
    table: tl.tensor,
    parameters: tl.tuple,
    key: tl.tensor,
    number: tl.tensor,
    block: tl.tensor,
    count: tl.tensor,
    PHILOX: tl.constexpr,
    MAP: tl.constexpr,
    BLOCKS: tl.constexpr,
    ROUNDS: tl.constexpr,
) -> None:
    """Aligned memory that begins with a block. A thread stores each of its blocks in one instruction.

    All blocks have the same high word, which spares two of Philox's multiplies.
    """
    first = tl.program_id(0).to(tl.int64) * (ROUNDS * BLOCKS)
    lane, word = tl.arange(0, BLOCKS), tl.arange(0, 4)[None, :]
    low, high = block.to(tl.uint32) + first.to(tl.uint32) + lane.to(tl.uint32), (block >> 32).to(tl.uint32)
    at = 4 * (first + lane)[:, None] + word
    if 4 * (first + ROUNDS * BLOCKS) <= count:
        for turn in tl.static_range(ROUNDS):
            words = _words(low + turn * BLOCKS, high, key, number, PHILOX)
            patterns = MAP(words, inputs, at, 4 * BLOCKS * turn, None, parameters, table)
            for i in tl.static_range(len(outputs)):
                tl.store(outputs[i] + at + 4 * BLOCKS * turn, patterns[i])
    else:  # A mask splits loads and stores into single elements, so only the last program has one.
        done = tl.zeros((), tl.int32)
        while 4 * first + done < count:
            inside = at + done < count
            last_words = _words(low + (done // 4).to(tl.uint32), high, key, number, PHILOX)
            last_patterns = MAP(last_words, inputs, at, done, inside, parameters, table)
            for j in tl.static_range(len(outputs)):
                tl.store(outputs[j] + at + done, last_patterns[j], inside)
            done += 4 * BLOCKS


@triton.jit
def fill_tiles(
    outputs: tl.tuple,
    inputs: tl.tuple,
    table: tl.tensor,
    parameters: tl.tuple,
    key: tl.tensor,
    number: tl.tensor,
    block: tl.tensor,
    phase: tl.tensor,
    row_numbers: tl.tensor,
    columns: tl.tensor,
    column_stride: tl.tensor,
    tiles_across: tl.tensor,
    axes: tl.tuple,
    PHILOX: tl.constexpr,
    MAP: tl.constexpr,
    BLOCKS: tl.constexpr,
    ROWS: tl.constexpr,
    ROWS_ADJOIN: tl.constexpr,
    RENUMBERED: tl.constexpr,
    PACK: tl.constexpr,
) -> None:
    """Any layout. Columns are consecutive in the stream, and a row may begin anywhere in a block.

    Each of `axes` is (size, stride in memory, in the stream, in the inputs); the first is the rows'.
    Neighbouring threads store neighbouring rows if `ROWS_ADJOIN`, and else neighbouring columns.
    If `PACK` is above 1, rows begin blocks, and memory is made of aligned groups of that many neighbours.
    """
    height, row_stride = axes[0][0], axes[0][1]
    tile, tiles_down = tl.program_id(0), tl.cdiv(height, ROWS).to(tl.int32)
    if ROWS_ADJOIN:
        down, across = tile % tiles_down, tile // tiles_down % tiles_across
    else:
        down, across = tile // tiles_across % tiles_down, tile % tiles_across
    top, left = down.to(tl.int64) * ROWS, across.to(tl.int64) * BLOCKS

    # Writing a multiple of PACK as a product tells the compiler that it is one.
    index, matrix = phase, tile // tiles_down // tiles_across
    corner, input_corner = tl.zeros((), tl.int64), tl.zeros((), tl.int64)
    for axis in tl.static_range(1, len(axes)):
        size = axes[axis][0].to(tl.int32)
        coordinate = (matrix % size).to(tl.int64)
        matrix = matrix // size
        corner += coordinate * (axes[axis][1] // PACK * PACK)
        index += coordinate * axes[axis][2]
        input_corner += coordinate * axes[axis][3]

    lane = tl.arange(0, ROWS * BLOCKS)
    lane_index = index + _row_numbers(top + lane // BLOCKS, height, row_numbers, RENUMBERED) * axes[0][2]
    blocks = block + ((lane_index >> 2) + left + lane % BLOCKS).to(tl.uint64)
    words = _words(blocks.to(tl.uint32), (blocks >> 32).to(tl.uint32), key, number, PHILOX)

    row, column = (top + tl.arange(0, ROWS))[:, None], (4 * left + tl.arange(0, 4 * BLOCKS))[None, :]
    if PACK == 1:
        column -= (index + _row_numbers(row, height, row_numbers, RENUMBERED) * axes[0][2]) & 3
        offset = row * row_stride + column * column_stride
        inside = (row < height) & (column.to(tl.uint64) < columns.to(tl.uint64))
    elif ROWS_ADJOIN:
        offset = row + column * (column_stride // PACK * PACK)
        inside = (row < height // PACK * PACK) & (column < columns)
    else:
        offset = row * (row_stride // PACK * PACK) + column
        inside = (row < height) & (column < columns // PACK * PACK)
    words = tl.reshape(words, (ROWS, 4 * BLOCKS))
    patterns = MAP(words, inputs, input_corner + row * axes[0][3], column, inside, parameters, table)
    for i in tl.static_range(len(outputs)):
        if ROWS_ADJOIN:
            tl.store(tl.trans(outputs[i] + corner + offset), tl.trans(patterns[i]), tl.trans(inside))
        else:
            tl.store(outputs[i] + corner + offset, patterns[i], inside)


@triton.jit
def _row_numbers(
    row: tl.tensor, height: tl.tensor, row_numbers: tl.tensor, RENUMBERED: tl.constexpr
) -> tl.tensor:
    return tl.load(row_numbers + row, row < height, 0) if RENUMBERED else row


@triton.jit
def _words(
    low: tl.tensor, high: tl.tensor, key: tl.tensor, number: tl.tensor, PHILOX: tl.constexpr
) -> tl.tensor:
    a, b, c, d = PHILOX(low, high, key, number)
    return tl.reshape(tl.join(tl.join(a, c), tl.join(b, d)), (low.shape[0], 4))
