"""Philox4x32-10 in NumPy, and the words of the stream."""

import numpy as np
from numpy.typing import ArrayLike

OPERATORS = {"uniform": 0, "normal": 1, "truncated_normal": 2, "bernoulli": 3, "cast": 4}

# Counter, key and block, as published with the generator (Salmon, Moraes, Dror and Shaw, 2011).
KNOWN_ANSWERS = [
    ((0, 0, 0, 0), (0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
    ((0xFFFFFFFF,) * 4, (0xFFFFFFFF,) * 2, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
    (
        (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
        (0xA4093822, 0x299F31D0),
        (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
    ),
]

_LOW = 2**32 - 1


def philox(counter: ArrayLike, key: tuple[int, ...]) -> np.ndarray:
    """The block of each counter. The four words of both lie along the first axis."""
    a, b, c, d = np.asarray(counter, np.uint64)
    for turn in range(10):
        left, right = a * 0xD2511F53, c * 0xCD9E8D57
        a = (right >> 32) ^ b ^ ((key[0] + turn * 0x9E3779B9) & _LOW)
        c = (left >> 32) ^ d ^ ((key[1] + turn * 0xBB67AE85) & _LOW)
        b, d = right & _LOW, left & _LOW
    return np.stack([a, b, c, d]).astype(np.uint32)


def words(operator: str, size: int, *, seed: int, offset: int = 0, call: int = 0) -> np.ndarray:
    """The words of the elements from `offset` on, for that call of that operator."""
    blocks = np.arange(offset // 4, (offset + size + 3) // 4, dtype=np.uint64)
    stream = np.full_like(blocks, OPERATORS[operator] << 56 | call)
    counters = [blocks & _LOW, blocks >> 32, stream & _LOW, stream >> 32]
    return philox(counters, (seed & _LOW, seed >> 32)).T.ravel()[offset % 4 :][:size]
