"""Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011)."""

from collections.abc import Callable, Sequence

from impl.maps.lanes import Lane

_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_ROUNDS = 10


def philox(
    counter: Sequence[Lane], key: Sequence[Lane], multiply: Callable[[Lane, int], tuple[Lane, Lane]]
) -> list[Lane]:
    """The four words of a block. `multiply` gives the high and the low word of a 32-bit product.

    Only the low 32 bits of each lane matter, so a backend may use wider lanes.
    """
    a, b, c, d = counter
    key_a, key_c = key
    for _ in range(_ROUNDS):
        high_a, low_a = multiply(a, _MULTIPLIERS[0])
        high_c, low_c = multiply(c, _MULTIPLIERS[1])
        a, b, c, d = high_c ^ b ^ key_a, low_c, high_a ^ d ^ key_c, low_a
        key_a, key_c = key_a + _KEY_STEPS[0], key_c + _KEY_STEPS[1]
    return [a, b, c, d]
