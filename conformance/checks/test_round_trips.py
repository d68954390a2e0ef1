"""All 65,536 patterns of each type survive each way in and out of the backend."""

import numpy as np

from conformance.checks.support.elementwise import require_each
from conformance.harness.backend import Backend
from conformance.harness.call import Call
from conformance.harness.check import check, each
from conformance.oracle.formats import DTYPES_16BIT, FORMATS

TYPES = each(dtype=DTYPES_16BIT)


@check("round_trip.bits", "must", cases=TYPES)
def test_every_pattern_goes_to_its_bits_and_back(backend: Backend, dtype: str) -> str:
    x = FORMATS[dtype].patterns()
    bits = x.view(np.uint16)
    require_each(backend, lambda x: Call("to_bits", x), x, bits, by_bits=True)
    return require_each(backend, lambda bits: Call("from_bits", bits, dtype), bits, x, by_bits=True)


@check(
    "round_trip.float32",
    "must",
    cases={dtype: {"dtype": dtype, "subnormal": False} for dtype in DTYPES_16BIT},
)
@check(
    "round_trip.subnormals",
    "quality",
    cases={dtype: {"dtype": dtype, "subnormal": True} for dtype in DTYPES_16BIT},
)
def test_every_pattern_goes_to_float32_and_back(backend: Backend, dtype: str, subnormal: bool) -> str:
    format = FORMATS[dtype]
    magnitudes = np.abs(format.ordinals(format.patterns()))
    x = format.patterns()[((magnitudes > 0) & (magnitudes < 2**format.fraction_bits)) == subnormal]
    wide = FORMATS["float32"].array(format.widen(x))
    require_each(backend, lambda x: Call("cast", x, "float32"), x, wide)
    return require_each(backend, lambda wide: Call("cast", wide, dtype), wide, x)


@check("round_trip.numpy", "must", cases=TYPES)
def test_every_pattern_reads_back_in_numpy_as_its_value(backend: Backend, dtype: str) -> str:
    x = FORMATS[dtype].patterns()
    return require_each(backend, lambda x: Call("to_numpy", x), x, x, any_dtype=True)


@check("round_trip.torch", "must", cases=TYPES)
def test_every_pattern_goes_to_torch_and_back(backend: Backend, dtype: str) -> str:
    x = FORMATS[dtype].patterns()
    return require_each(backend, lambda x: Call("to_torch", x), x, x, by_bits=True)
