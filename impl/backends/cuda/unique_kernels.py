"""The passes of a 16-bit `unique`. A value's *key* is its rank among all values of the format.

Both zeros have the key `INFINITY`, which is also the pattern of +inf, and all NaNs the last key.
"""

import triton
import triton.language as tl

from impl.backends.cuda import gathers


@triton.jit
def mark(x: tl.tensor, count: tl.tensor, seen: tl.tensor, copies: tl.tensor, TILE: tl.constexpr) -> None:
    """Flag each pattern in one of several tables: stores to one cache line would queue up."""
    start = tl.program_id(0).to(tl.int64) * TILE
    patterns, _ = _tile(x, start, count, TILE)
    table, leader = seen + gathers.multiprocessor() % copies * 0x10000, tl.load(x + start).to(tl.int32)
    gathers.set_flags(table + patterns, patterns != leader)  # Sorted input has long runs of a new value.
    tl.store(table + leader, 1, tl.load(table + leader) == 0)


@triton.jit
def merge(
    seen: tl.tensor,
    copies: tl.tensor,
    found: tl.tensor,
    totals: tl.tensor,
    INFINITY: tl.constexpr,
    KEY_TILE: tl.constexpr,
) -> None:
    """Give each key its flags: bit 0 if it occurs, bit 1 if only the input can tell its first pattern.

    Bit 2 says that it is negative. `totals` receives each tile's number of keys that occur.
    """
    key = tl.program_id(0) * KEY_TILE + tl.arange(0, KEY_TILE)
    nans = tl.minimum(INFINITY + 1 + tl.arange(0, 0x8000 - INFINITY), 0x7FFF)
    positive, negative, nan = tl.zeros_like(key), tl.zeros_like(key), tl.zeros_like(nans)
    while copies > 0:
        copies -= 1
        table = seen + copies * 0x10000
        positive |= tl.load(table + key - INFINITY, (key >= INFINITY) & (key <= 2 * INFINITY), 0)
        negative |= tl.load(table + 0x8000 + INFINITY - key, key <= INFINITY, 0)
        nan |= tl.load(table + nans) | tl.load(table + 0x8000 + nans)
    flags = (positive | negative) | (positive & negative) << 1 | negative << 2
    flags = tl.where(key == 2 * INFINITY + 1, 3 * tl.max(nan), flags)
    tl.store(found + key, flags.to(tl.uint8))
    tl.store(totals + tl.program_id(0), tl.sum(flags & 1))


@triton.jit
def rank(
    found: tl.tensor,
    totals: tl.tensor,
    slots: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    summary: tl.tensor,
    INFINITY: tl.constexpr,
    KEY_TILE: tl.constexpr,
) -> None:
    """List the keys that occur, with a pattern each, and give each key its slot in the list.

    `summary` receives their number, whether there is a NaN, and whether both zeros occur.
    """
    tiles = tl.arange(0, 0x10000 // KEY_TILE)
    tile_totals = tl.load(totals + tiles)
    key = tl.program_id(0) * KEY_TILE + tl.arange(0, KEY_TILE)
    flags = tl.load(found + key).to(tl.int32)
    present = flags & 1
    slot = tl.sum(tl.where(tiles < tl.program_id(0), tile_totals, 0)) + tl.cumsum(present) - present
    tl.store(slots + key, slot.to(tl.uint16))
    tl.store(keys + slot, key, present != 0)
    tl.store(values + slot, (tl.abs(key - INFINITY) | (flags & 4) << 13).to(tl.uint16), present != 0)
    if tl.program_id(0) == 0:
        tl.store(summary, tl.sum(tile_totals))
        tl.store(summary + 1, tl.load(found + 2 * INFINITY + 1).to(tl.int32) & 1)
        tl.store(summary + 2, tl.load(found + INFINITY).to(tl.int32) >> 1 & 1)


@triton.jit
def find_firsts(
    x: tl.tensor,
    count: tl.tensor,
    first_tile: tl.tensor,
    firsts: tl.tensor,
    watched: tl.tuple,
    INFINITY: tl.constexpr,
    EVERY_KEY: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    """Lower each key's entry to its first position; or only the two `watched`, stopping once past them."""
    start = (first_tile + tl.program_id(0)).to(tl.int64) * TILE
    pending = tl.maximum(
        tl.load(firsts + watched[0], volatile=True), tl.load(firsts + watched[1], volatile=True)
    )
    # The reduction makes every thread take the same branch, whenever it read the entries.
    if EVERY_KEY or tl.max(pending + tl.zeros((TILE,), tl.int64)) > start:
        patterns, inside = _tile(x, start, count, TILE)
        key, position = _key(patterns, INFINITY), start + tl.arange(0, TILE)
        # A run of equal values needs one atomic, and later tiles need none.
        before = tl.load(x + position - 1, inside & (position > 0))
        wanted = inside & ((patterns != before) | (position == 0))
        if not EVERY_KEY:
            wanted &= (key == watched[0]) | (key == watched[1])
        earlier = position < tl.load(firsts + key, wanted, 0)
        tl.atomic_min(firsts + key, position, wanted & earlier, sem="relaxed")


@triton.jit
def count_keys(
    x: tl.tensor,
    count: tl.tensor,
    histograms: tl.tensor,
    INFINITY: tl.constexpr,
    COPIES: tl.constexpr,
    SPREAD: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    """Count each key in one of several tables, at `key * SPREAD`, so that neighbours share no cache line.

    Atomics on one address queue up, so zero and then any frequent key are counted within the tile.
    """
    patterns, inside = _tile(x, tl.program_id(0).to(tl.int64) * TILE, count, TILE)
    key, place = _key(patterns, INFINITY), tl.arange(0, TILE)
    table = histograms + tl.program_id(0) % COPIES * 0x10000
    left = inside.to(tl.int32)
    leader, patience = tl.full((), INFINITY, tl.int32), 2
    while patience > 0:
        same = tl.where(key == leader, left, 0)
        found = tl.sum(same)
        tl.atomic_add(
            table + (leader * SPREAD & 0xFFFF),
            found.to(histograms.dtype.element_ty),
            found > 0,
            sem="relaxed",
        )
        left -= same
        patience -= (found < TILE // 64).to(tl.int32)
        leader = tl.max(left * (place << 16 | key)) & 0xFFFF
    tl.atomic_add(
        table + (key * SPREAD & 0xFFFF), left.to(histograms.dtype.element_ty), left != 0, sem="relaxed"
    )


@triton.jit
def look_up(
    x: tl.tensor,
    count: tl.tensor,
    slots: tl.tensor,
    inverse: tl.tensor,
    INFINITY: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    start = tl.program_id(0).to(tl.int64) * TILE
    patterns, inside = _tile(x, start, count, TILE)
    found = gathers.entry(slots + _key(patterns, INFINITY)).to(inverse.dtype.element_ty)
    if start + TILE <= count:
        tl.store(inverse + start + tl.arange(0, TILE), found)
    else:
        tl.store(inverse + start + tl.arange(0, TILE), found, inside)


@triton.jit
def _tile(x: tl.tensor, start: tl.tensor, count: tl.tensor, TILE: tl.constexpr) -> tl.tuple:
    """The patterns, padded with the input's first, and which are inside. A mask would split every load."""
    inside = tl.arange(0, TILE) < tl.minimum(count - start, TILE).to(tl.int32)
    if start + TILE <= count:
        patterns = tl.load(x + start + tl.arange(0, TILE)).to(tl.int32)
    else:
        patterns = tl.load(x + start + tl.arange(0, TILE), inside, tl.load(x)).to(tl.int32)
    return patterns, inside


@triton.jit
def _key(patterns: tl.tensor, INFINITY: tl.constexpr) -> tl.tensor:
    magnitude = patterns & 0x7FFF
    key = tl.where(patterns > 0x7FFF, INFINITY - magnitude, INFINITY + magnitude)
    return tl.where(magnitude > INFINITY, 2 * INFINITY + 1, key)
