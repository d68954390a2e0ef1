"""`unique` and its kin. Each check tries small inputs first, so that a failure is easy to read."""

import itertools

import numpy as np

from conformance.checks.support.require import unless_flushing
from conformance.checks.support.unique import PARTS, require_first_bits, require_unique
from conformance.harness.backend import Backend
from conformance.harness.call import Call
from conformance.harness.check import Failure, check, each
from conformance.oracle.formats import DTYPES_16BIT, FLOATS, FORMATS, widen
from conformance.oracle.unique import unique

NAN, INF = np.nan, np.inf
TYPES = each(dtype=FLOATS)
BOTH = ("inverse", "counts")
RESULTS = {"values": (), "index": ("index",), "inverse-counts": BOTH}
SUBSETS = {"-".join(parts): parts for count in (1, 2, 3) for parts in itertools.combinations(PARTS, count)}


def _weights(dtype: str, shape: int | tuple[int, ...]) -> np.ndarray:
    return FORMATS[dtype].array(np.random.default_rng(0).normal(0, 0.02, shape))


@check("unique.basic", "must", small=True, cases=each(dtype=FLOATS, parts=RESULTS))
def test_each_value_comes_once(backend: Backend, dtype: str, parts: tuple[str, ...]) -> None:
    for x in FORMATS[dtype].array([3, -INF, -1, INF, -2, 3, -1]), _weights(dtype, 3001):
        require_unique(backend, x, parts)


@check("unique.zeros", "must", small=True, cases=TYPES)
def test_the_two_zeros_are_one_value(backend: Backend, dtype: str) -> None:
    require_unique(backend, FORMATS[dtype].array([0.0, -0.0]))
    require_unique(backend, FORMATS[dtype].array([-0.0, 1, 0.0]), BOTH)


@check("unique.subnormals", "must", small=True, cases=each(dtype=DTYPES_16BIT))
def test_subnormals_are_distinct(backend: Backend, dtype: str) -> None:
    with unless_flushing(backend):
        require_unique(backend, FORMATS[dtype].patterns()[:3])


@check("unique.nan", "must", cases=TYPES)
def test_nans_come_last_and_merge_as_documented(backend: Backend, dtype: str) -> None:
    for values in [NAN, NAN], [2, NAN, 1, 2, -NAN, 1]:
        require_unique(backend, FORMATS[dtype].array(values))
    require_unique(backend, FORMATS[dtype].array([2, NAN, 1, 2, -NAN, 1]), BOTH)


@check("unique.equal_nan", "must", small=True, cases=each(dtype=FLOATS, equal_nan=[True, False]))
def test_equal_nan_decides_whether_nans_merge(backend: Backend, dtype: str, equal_nan: bool) -> None:
    require_unique(backend, FORMATS[dtype].array([NAN, NAN]), equal_nan=equal_nan)
    require_unique(backend, FORMATS[dtype].array([2, NAN, 1, 2, -NAN, 1]), PARTS, equal_nan=equal_nan)
    require_unique(backend, FORMATS[dtype].array([INF, NAN, -INF, INF] * 67), PARTS, equal_nan=equal_nan)


@check("unique.patterns", "must", small=True, cases=each(dtype=DTYPES_16BIT, parts=RESULTS))
def test_all_65536_patterns_are_told_apart(backend: Backend, dtype: str, parts: tuple[str, ...]) -> None:
    format = FORMATS[dtype]
    for bits in [0x7FFF, 0x8000, 2, 0x4000, 0, 0xFFFF, 1], np.random.default_rng(0).permutation(2**16):
        x = format.patterns()[bits]
        require_unique(
            backend, x[~format.is_subnormal(x)] if backend.conventions.flushes_subnormals else x, parts
        )


@check("unique.large", "must", cases=each(dtype=DTYPES_16BIT, data=["weights", "constant"]))
def test_counts_and_indices_outgrow_16_bits(backend: Backend, dtype: str, data: str) -> None:
    x = _weights(dtype, 2**18 + 1) if data == "weights" else FORMATS[dtype].array(np.ones(2**18 + 1))
    require_unique(backend, x, BOTH)


@check("unique.counts", "must", cases=each(dtype=DTYPES_16BIT, part=["counts", "index", "runs"]))
def test_counts_and_indices_outgrow_float32(backend: Backend, dtype: str, part: str) -> None:
    ones = min(4 * backend.draws, 2**24) + 5
    x = np.repeat(FORMATS[dtype].array([1, 2]), [ones, 1])
    call = Call(
        "unique_consecutive" if part == "runs" else "unique",
        x,
        **{"return_index" if part == "index" else "return_counts": True},
    )
    values, seen = backend.run(call)
    right = [0, ones] if part == "index" else [ones, 1]
    if widen(values).tolist() != [1, 2] or seen.tolist() != right:
        sentence = (
            f"Of {ones:,} ones and a two, the result is {widen(values)} with {seen}, not [1, 2] with {right}."
        )
        raise Failure(sentence, show="x", right=f"[1, 2] and {right}")


@check("unique.sizes", "must", cases=each(dtype=FLOATS, method=["unique", "unique_consecutive"]))
def test_no_element_is_lost_or_split_at_any_size(backend: Backend, dtype: str, method: str) -> None:
    rng = np.random.default_rng(0)
    for size in 1, 2, 10, 16, 39, 257, 4101, 2**14 + 7:
        runs = np.repeat(rng.integers(-40, 40, size), rng.integers(1, 9, size))[:size]
        for values in np.r_[runs[1:], 99], np.r_[-99, runs[1:]], np.sort(runs)[::-1], np.zeros(size):
            require_unique(backend, FORMATS[dtype].array(values), BOTH, method=method)


@check("unique.flags", "must", cases=each(dtype=["bfloat16", "float32"], parts=SUBSETS))
def test_any_choice_of_results_comes_in_order(backend: Backend, dtype: str, parts: tuple[str, ...]) -> None:
    for x in (
        FORMATS[dtype].array([5, -1, 5, 3, -1, 5]),
        _weights("bfloat16", 2**14 + 7).astype(dtype),
        _weights(dtype, 0),
    ):
        require_unique(backend, x, parts)


LONG = {
    "index": (PARTS, {}),
    "inverse-counts": (BOTH, {}),
    "unsorted": (PARTS, {"sorted": False}),
    "nans": (BOTH, {"equal_nan": True}),
    "nans-apart": (BOTH, {"equal_nan": False}),
    "consecutive": (BOTH, {"method": "unique_consecutive"}),
    "array-api": (PARTS, {"method": "unique_all"}),
    "rows": (BOTH, {"axis": 0}),
    "consecutive-rows": (BOTH, {"method": "unique_consecutive", "axis": 0}),
}


@check("unique.long", "must", cases=each(way=LONG))
def test_the_parts_of_a_long_input_are_joined_rightly(
    backend: Backend, way: tuple[tuple[str, ...], dict]
) -> None:
    (parts, keywords), rng = way, np.random.default_rng(0)
    size = 2**16 + 1027 if "axis" in keywords else min(backend.draws // 4, 2**22) + 1027
    # Runs, of values that drift so that new ones keep coming.
    values = rng.normal(np.linspace(-40, 90, size // 8 + 1), 9).round(1)
    values[rng.integers(len(values), size=300 * ("equal_nan" in keywords))] = NAN
    values[rng.integers(len(values), size=300)] = rng.choice([0.0, -0.0, INF, -INF], 300)
    format = FORMATS["bfloat16" if parts == BOTH else "float16"]
    x = format.array(np.c_[values > 20, values] if "axis" in keywords else values)
    require_unique(backend, np.repeat(x, 9, axis=0)[:size], parts, **keywords)


@check("unique.many", "must")
def test_more_than_65536_values_are_told_apart(backend: Backend) -> None:
    # Not many more, so that a backend that takes quadratic time is not taken for one that hangs.
    close = np.random.default_rng(0).permutation(2**16 + 1027).astype(np.uint32) + np.uint32(0x3F800000)
    require_unique(backend, np.r_[close, close[:1027]].view(np.float32), ["inverse"])


SHAPES = {"empty": (0,), "scalar": (), "cube": (2, 3, 2)}


@check("unique.shapes", "must", small=True, cases=each(dtype=["bfloat16", "float32"], shape=SHAPES))
def test_any_shape_is_flattened(backend: Backend, dtype: str, shape: tuple[int, ...]) -> None:
    x = FORMATS[dtype].array(np.random.default_rng(0).integers(0, 4, shape))
    for order in "CF":
        require_unique(backend, np.array(x, order=order), BOTH)  # type: ignore[call-overload]


OTHER_TYPES = {
    "float64": [1 + 2.0**-52, 1, -1e300, 1],
    "int64": [2**53 + 1, 2**53, -(2**63), 2**53 + 1],
    "int32": [2**24 + 1, 2**24, -5, 2**24],
    "uint8": [255, 0, 128, 255],
    "int8": [127, -128, 0, -1, 127],
    "int16": [32767, -32768, 257, 1, 257],
    "uint32": [2**32 - 1, 2**31, 0, 2**31],
    "bool": [True, False, True],
}


@check("unique.dtypes", "must", cases=each(dtype=list(OTHER_TYPES)))
def test_other_types_compare_exactly(backend: Backend, dtype: str) -> None:
    require_unique(backend, np.array(OTHER_TYPES[dtype], dtype), BOTH)
    require_unique(backend, np.random.default_rng(0).choice(np.array(OTHER_TYPES[dtype], dtype), 4101), BOTH)


ROWS = np.array([[1, 2], [-1, 3], [1, 2], [-1, 2]])
SLICED = {
    "rows": (ROWS, 0),
    "columns": (ROWS.T, 1),
    "planes": (np.random.default_rng(0).choice([-1.5, 2.0], (2, 2, 40)), -1),
    "middle": (np.random.default_rng(0).choice([-1.5, 2.0], (2, 39, 2)), 1),
    "many-rows": (np.random.default_rng(0).integers(-3, 4, (4101, 5)), 0),
    "long-rows": (np.eye(1027)[[1026, 0, 1026, 513, 1025, 0]], 0),
}


@check("unique.axis", "must", cases=each(dtype=FLOATS, sliced=SLICED))
def test_along_an_axis_each_slice_comes_once(
    backend: Backend, dtype: str, sliced: tuple[np.ndarray, int]
) -> None:
    x, axis = sliced
    require_unique(backend, FORMATS[dtype].array(x).copy(), BOTH, axis=axis)


@check("unique.empty_axis", "must", cases=each(dtype=["bfloat16", "float32"]))
def test_an_empty_axis_has_no_slices(backend: Backend, dtype: str) -> None:
    values = backend.unique(np.zeros((0, 3), dtype), axis=0)
    if values.size:
        raise Failure(f"Of no rows, the values have shape {values.shape}.", show="x.shape", right="(0, 3)")


@check("unique.axis_specials", "must", cases=TYPES)
def test_along_an_axis_nans_and_zeros_hide_no_repeat(backend: Backend, dtype: str) -> None:
    for values in [1, NAN, 1], [[0.0, 1], [-0.0, 1]], [[2, 1], [NAN, 1], [1, 1], [2, 1]]:
        require_unique(backend, FORMATS[dtype].array(values), axis=0)  # type: ignore[arg-type]


@check("unique.axis_options", "must", cases=each(keywords={"index": {}, "unsorted": {"sorted": False}}))
def test_along_an_axis_the_index_and_the_order_hold_too(backend: Backend, keywords: dict) -> None:
    for x, axis in SLICED.values():
        require_unique(backend, FORMATS["bfloat16"].array(x), PARTS, axis=axis, **keywords)


@check("unique.axis_equal_nan", "quality", cases=each(dtype=FLOATS, equal_nan=[True, False]))
def test_along_an_axis_equal_nan_decides_too(backend: Backend, dtype: str, equal_nan: bool) -> None:
    x = FORMATS[dtype].array([[NAN, 1], [1, NAN], [-NAN, 1], [NAN, 0]])
    require_unique(backend, x, PARTS, axis=0, equal_nan=equal_nan)


@check("unique.order", "must", small=True, cases=each(dtype=DTYPES_16BIT))
def test_unsorted_values_come_in_order_of_first_appearance(backend: Backend, dtype: str) -> None:
    for x in FORMATS[dtype].array([3, NAN, 1, 3, 2]), _weights(dtype, 3001):
        require_unique(backend, x, PARTS, sorted=False)
        require_unique(backend, x, PARTS, sorted=True)


@check("unique.first_bits", "quality", small=True, cases=each(dtype=DTYPES_16BIT))
def test_each_value_has_the_bits_of_its_first_occurrence(backend: Backend, dtype: str) -> None:
    conventions = backend.conventions
    for bits in [0x8000, 0x4000, 0], [0, 0x4000, 0x8000], [0xFFFF, 0x4000]:
        x = FORMATS[dtype].patterns()[bits]
        expected = unique(x, equal_nan=conventions.merges_nan, order=conventions.order)
        require_first_bits(x, require_unique(backend, x), expected)


@check("unique.inverse_shape", "quality", small=True, cases=each(dtype=["bfloat16", "float32"]))
def test_the_inverse_has_the_inputs_shape(backend: Backend, dtype: str) -> None:
    shape = require_unique(backend, FORMATS[dtype].array([[1, 2, 1], [2, 2, 3]]), ["inverse"])[
        "inverse"
    ].shape
    if shape != (2, 3):
        raise Failure(f"The inverse has shape {shape}, not (2, 3).", show="x[1].shape", right="(2, 3)")


@check(
    "unique.index_dtype",
    "must",
    small=True,
    cases=each(dtype=["bfloat16", "float32"], index_dtype=["int32", "int64"]),
)
def test_indices_have_the_type_asked_for(backend: Backend, dtype: str, index_dtype: str) -> None:
    seen = require_unique(backend, FORMATS[dtype].array([2, 1, 2]), PARTS, index_dtype=index_dtype)
    for place, part in enumerate(PARTS, 1):
        if seen[part].dtype != index_dtype:
            sentence = f"The {part} is {seen[part].dtype}, not {index_dtype}."
            raise Failure(sentence, show=f"x[{place}].dtype", right=index_dtype)


RUNS = {
    "runs": ([1, 1, 2, 2, 2, 1, 0.0, -0.0, 3], {}),
    "nan": ([1, NAN, NAN, 1, 1], {}),
    "leading-nan": ([NAN, 1, 1], {}),
    "rows": ([[1, 2], [1, 2], [2, 1], [1, 2]], {"axis": 0}),
    "columns": ([[1, 1, 1, 2, 2], [3, 3, 4, 4, 4]], {"axis": 1}),
    "long-rows": (np.eye(1027)[[1026, 1026, 1025, 513, 513, 0, 1026]], {"axis": 0}),
    "matrix": ([[1, 2], [2, 2], [INF, INF]], {}),
    "empty": ([], {}),
}


@check("unique.consecutive", "must", cases=each(dtype=FLOATS, runs=RUNS))
def test_consecutive_merges_only_neighbours(backend: Backend, dtype: str, runs: tuple[list, dict]) -> None:
    require_unique(backend, FORMATS[dtype].array(runs[0]), BOTH, method="unique_consecutive", **runs[1])


ARRAY_API = {"all": PARTS, "counts": ("counts",), "inverse": ("inverse",), "values": ()}


@check("unique.array_api", "must", cases=each(dtype=DTYPES_16BIT, name=list(ARRAY_API)))
def test_the_array_api_functions_follow_the_standard(backend: Backend, dtype: str, name: str) -> None:
    x = FORMATS[dtype].array([[2, NAN, 0.0], [-0.0, 2, NAN]])
    seen = require_unique(backend, x, ARRAY_API[name], method=f"unique_{name}")
    if (shape := seen.get("inverse", x).shape) != x.shape:
        raise Failure(
            f"The inverse has shape {shape}, not {x.shape}.", right=f"an inverse of shape {x.shape}"
        )
