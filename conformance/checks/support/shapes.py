"""The sizes and shapes where kernels break."""

from conformance.harness.backend import Backend

Shapes = tuple[tuple[int, ...], ...]

EMPTY: Shapes = ((0,), (3, 0), (0, 5))
SMALL: Shapes = (
    (),
    (2,),
    (3,),
    (10,),
    (3, 5),
    (16,),
    (7, 1),
    (2, 3, 4),
    (39,),
    (65,),
    (255,),
    (1027,),
    (4101,),
)
"""Under, at and just past the usual vectors and blocks. The largest is last."""
MATRICES: Shapes = (
    (301, 259),
    (3, 2**16 + 1501),
    (2**16 + 501, 3),
    (5, 64, 128),
    (2, 4, 33, 65),
    (3, 2, 3, 17, 33),
)
"""Square, wider and taller than 16 bits count, and batches."""


def long_size(backend: Backend, effort: float = 1) -> int:
    """In the quick tier, an odd size past 2^25. The thorough tier goes past 2^26, whatever the effort."""
    return min(max(int(8 * backend.draws * effort), 2**17), 2**26) + 2**16 + 7
