"""The parameter sets on which the samplers are judged."""

import math

from conformance.checks.support.sampling import Draw, draw_of
from conformance.oracle.formats import DTYPES_16BIT

# Float16's rounding laws differ so little that telling them apart takes four times the draws.
FINE = {"bfloat16": 1, "float16": 4}


def _ranges(dtype: str, *ranges: tuple[float, float], effort: float = 1) -> dict[str, Draw]:
    return {
        f"{dtype},{low:g}..{high:g}".replace("+", ""): draw_of("uniform", dtype, effort, low=low, high=high)
        for low, high in ranges
    }


def _normals(dtype: str, *normals: tuple[float, float], effort: float = 1) -> dict[str, Draw]:
    return {
        f"{dtype},{mean:g},{std:g}": draw_of("normal", dtype, effort, mean=mean, std=std)
        for mean, std in normals
    }


def _windows(dtypes: tuple[str, ...], *windows: tuple[float, ...], effort: float = 1) -> dict[str, Draw]:
    return {
        f"{dtype},{mean:g},{std:g},{low:g}..{high:g}": draw_of(
            "truncated_normal", dtype, effort, mean=mean, std=std, low=low, high=high
        )
        for dtype in dtypes
        for mean, std, low, high in windows
    }


UNIFORM: dict[str, Draw] = {}
NORMAL: dict[str, Draw] = {}
for _dtype, _widest in ("bfloat16", 3e38), ("float16", 60000):
    UNIFORM |= _ranges(_dtype, (0, 1), (-1, 1), effort=FINE[_dtype])
    UNIFORM |= _ranges(
        _dtype, (100, 101), (-0.0366, 0.0366), (-5, 10), (0.1, 0.3), (-1, 0), (-_widest, _widest)
    )
    NORMAL |= _normals(_dtype, (0, 1), effort=FINE[_dtype]) | _normals(
        _dtype, (0, 0.02), (1, 0.02), (-100, 3)
    )
UNIFORM |= _ranges("float32", (0, 1), (-5, 10)) | _ranges("float32", (100, 101), effort=1 / 4)
UNIFORM |= _ranges("bfloat16", (-7, -2), (0, 1e-12), (1e6, 3e6), effort=1 / 16)
UNIFORM |= _ranges("float16", (-7, -2), (0, 1e-2), (2e4, 6e4), effort=1 / 16)
NORMAL |= _normals("bfloat16", (0, 1e-12), (0, 1e6), effort=1 / 16) | _normals(
    "float16", (0, 5000), effort=1 / 16
)
NORMAL |= _normals("float32", (0, 1))

# Hardware may flush subnormals, and frameworks warn against far windows, so these have checks of their own.
SUBNORMAL_NORMAL = _normals("bfloat16", (0, 1e-38), effort=1 / 16) | _normals(
    "float16", (0, 2e-5), effort=1 / 16
)
SUBNORMAL_UNIFORM = _ranges("bfloat16", (0, 2e-38)) | _ranges("float16", (-1e-5, 1e-5))
FAR_WINDOWS = _windows(DTYPES_16BIT, (0, 1, 8, 9), (0, 1, -math.inf, -4), effort=1 / 16)

# Rejection samplers are slow on windows that hold little mass, so those get fewer draws.
WINDOWS = _windows(DTYPES_16BIT, (0, 1, -2, 2), (0, 0.02, -0.04, 0.04), (3, 0.5, 2.25, 4))
WINDOWS |= _windows(DTYPES_16BIT, (0, 1, 0.5, 0.625), (1, 2, -4, -1), effort=1 / 16)
WINDOWS |= _windows(("float32",), (0, 1, -2, 2)) | _windows(
    ("float16",), (0, 1, 2, 6), (0, 1, -3, -0.5), (0, 1, -0.25, 0.75), effort=1 / 8
)
WIDE_WINDOWS = _windows(DTYPES_16BIT, (0, 0.02, -2, 2)) | _windows(
    DTYPES_16BIT, (0, 1, 0, math.inf), (0, 1, -math.inf, 0.5), effort=1 / 4
)

ELEMENTWISE = {
    "uniform": UNIFORM["bfloat16,0..1"],
    "normal": NORMAL["bfloat16,0,1"],
    "truncated_normal": WINDOWS["bfloat16,0,1,-2..2"],
    "bernoulli": Draw("bernoulli", "bfloat16", {"p": 0.5}),
}
