"""The loops and stores of a fill. `PHILOX` and `MAP` are the functions that `recorder` wrote."""

import triton
import triton.language as tl


@triton.jit
def fill_contiguous(
    out: tl.tensor,
    source: tl.tensor,
    table: tl.tensor,
    parameters: tl.tuple,
    key: tl.tensor,
    number: tl.tensor,
    block: tl.tensor,
    count: tl.tensor,
    PHILOX: tl.constexpr,
    MAP: tl.constexpr,
    READS_SOURCE: tl.constexpr,
    BLOCKS: tl.constexpr,
):
    """Aligned memory that begins with a block. A thread stores each of its blocks in one instruction."""
    first = tl.program_id(0).to(tl.int64) * BLOCKS
    blocks, word = tl.arange(0, BLOCKS), tl.arange(0, 4)[None, :]
    whole = blocks[:, None] < tl.minimum((count >> 2) - first, BLOCKS).to(tl.int32)
    words = _words(block + first.to(tl.uint64) + blocks.to(tl.uint64), key, number, PHILOX)
    at = 4 * blocks[:, None] + word
    _write(out + 4 * first + at, source + 4 * first + at, whole, words, parameters, table, MAP, READS_SOURCE)

    # A mask that could split a block would split every store, so the last few elements go apart.
    if (first == 0) & (count % 4 != 0):
        last = (count >> 2) + tl.zeros((1,), tl.int64)
        rest, rest_words = 4 * last[:, None] + word, _words(block + last.to(tl.uint64), key, number, PHILOX)
        _write(out + rest, source + rest, rest < count, rest_words, parameters, table, MAP, READS_SOURCE)


@triton.jit
def fill_tiles(
    out: tl.tensor,
    source: tl.tensor,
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
    READS_SOURCE: tl.constexpr,
    BLOCKS: tl.constexpr,
    ROWS: tl.constexpr,
    ROWS_ADJOIN: tl.constexpr,
    RENUMBERED: tl.constexpr,
):
    """Any layout. Columns are consecutive in the stream, and a row may begin anywhere in a block.

    Each of `axes` is (size, stride in memory, in the stream, in the source); the first is the rows'.
    Neighbouring threads take neighbouring rows if those adjoin in memory, and else neighbouring blocks.
    """
    lane = tl.arange(0, ROWS * BLOCKS)
    tile, tiles_down = tl.program_id(0), tl.cdiv(axes[0][0], ROWS).to(tl.int32)
    if ROWS_ADJOIN:
        row = (tile % tiles_down).to(tl.int64) * ROWS + lane % ROWS
        row_block = (tile // tiles_down % tiles_across).to(tl.int64) * BLOCKS + lane // ROWS
    else:
        row = (tile // tiles_across % tiles_down).to(tl.int64) * ROWS + lane // BLOCKS
        row_block = (tile % tiles_across).to(tl.int64) * BLOCKS + lane % BLOCKS

    index, matrix = phase, tile // tiles_down // tiles_across
    for axis in tl.static_range(1, len(axes)):
        size = axes[axis][0].to(tl.int32)
        coordinate = (matrix % size).to(tl.int64)
        matrix = matrix // size
        out += coordinate * axes[axis][1]
        index += coordinate * axes[axis][2]
        source += coordinate * axes[axis][3]

    inside = row < axes[0][0]
    row_number = tl.load(row_numbers + row, inside, 0) if RENUMBERED else row
    row_index = index + row_number * axes[0][2]
    words = PHILOX(block + ((row_index >> 2) + row_block).to(tl.uint64), key, number)
    first_column = 4 * row_block - (row_index & 3)
    first_out = out + row * axes[0][1] + first_column * column_stride
    first_source = source + row * axes[0][3] + first_column
    for k in tl.static_range(4):
        mask = inside & ((first_column + k).to(tl.uint64) < columns.to(tl.uint64))
        element = first_out + k * column_stride
        _write(element, first_source + k, mask, words[k], parameters, table, MAP, READS_SOURCE)


@triton.jit
def _words(blocks: tl.tensor, key: tl.tensor, number: tl.tensor, PHILOX: tl.constexpr):
    a, b, c, d = PHILOX(blocks, key, number)
    return tl.reshape(tl.join(tl.join(a, c), tl.join(b, d)), (blocks.shape[0], 4))


@triton.jit
def _write(
    out: tl.tensor,
    source: tl.tensor,
    mask: tl.tensor,
    words: tl.tensor,
    parameters: tl.tuple,
    table: tl.tensor,
    MAP: tl.constexpr,
    READS_SOURCE: tl.constexpr,
):
    values = tl.load(source, mask) if READS_SOURCE else words
    tl.store(out, MAP(words, values, parameters, table), mask)
