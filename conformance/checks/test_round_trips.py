"""All 65,536 patterns of each type survive each way in and out of the backend."""

import contextlib

import numpy as np

from conformance.checks.support.elementwise import require_each, require_in_place
from conformance.checks.support.require import unless_flushing
from conformance.checks.support.shapes import EMPTY, SMALL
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
    "must",
    cases={dtype: {"dtype": dtype, "subnormal": True} for dtype in DTYPES_16BIT},
)
def test_every_pattern_goes_to_float32_and_back(backend: Backend, dtype: str, subnormal: bool) -> str:
    format = FORMATS[dtype]
    x = format.patterns()[format.is_subnormal(format.patterns()) == subnormal]
    wide = FORMATS["float32"].array(format.widen(x))
    with unless_flushing(backend) if subnormal else contextlib.nullcontext():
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


@check(
    "round_trip.shapes",
    "must",
    cases=each(dtype=DTYPES_16BIT, method=["cast", "to_torch", "to_bits", "from_bits"]),
)
def test_any_shape_and_layout_goes_through(backend: Backend, dtype: str, method: str) -> None:
    rng, values = np.random.default_rng(0), FORMATS[dtype].array(np.arange(1, 256) / -4)
    pool, target, expected = {
        "cast": (values, ["float32"], values.astype(np.float32)),
        "to_torch": (values, [], values),
        "to_bits": (values, [], values.view(np.uint16)),
        "from_bits": (values.view(np.uint16), [dtype], values),
    }[method]
    # Not every framework has a bit cast of a scalar or of nothing.
    for shape in *(() if "bits" in method else (*EMPTY, ())), *SMALL[1:], (1031, 1033):
        picks = rng.integers(len(pool), size=shape, dtype=np.uint8)
        require_in_place(backend, lambda x: Call(method, x, *target), picks, pool, expected)
