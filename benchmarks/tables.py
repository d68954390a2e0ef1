"""The rows of `make bench`: the headline ratios, the sweep over every factor, and the CUDA table."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.case import Case, Entry, Line
from benchmarks.inputs import GPT2_SMALL
from benchmarks.narrow_peers import HAS_TORCHAO
from benchmarks.operators import CONVERSIONS, MODELS, OPERATORS

LARGE, HUGE = 10**7, 10**8
SIZES = (10, 10**3, 10**5, LARGE, HUGE)
CUDA_SIZES = (2**28, 2**20, 2**12)
_SLOWDOWN = 1.15


def _headline(floor: float, against: tuple[str, ...] = ("torch",)) -> Line:
    """At most 15% more time than the baseline takes. `floor` stands in where none is timed."""
    return Line(floor, against=against, from_baseline=lambda ratio: ratio / _SLOWDOWN)


HEADLINES = {
    Case("uniform out=", 2**24): _headline(6, ("torch", "numpy")),
    Case("normal out=", 2**24): _headline(4),
    Case("truncated_normal out=", 2**24): _headline(25),
    Case("bernoulli out=", 2**24): _headline(2),
    Case("unique", 2**24): _headline(150),
    Case("unique with inverse and counts", 2**24): _headline(60),
    Case("unique of short rows", 10**6): _headline(10),
    Case("cast", 2**24): _headline(0.8),
    Case("cast stochastic", 2**24): _headline(2),
    Case("cast to float8", 2**24): Line(1.5, 3, ("torch",)),
    Case("cast from float8", 2**24): Line(8, 15, ("torch",)),
    Case("cast stochastic to float8", 2**24): Line(0.4, 0.6, ("nearest",)),
    **{
        Case(f"quantize to {format}", 2**24): Line(must, aim, ("torchao",))
        for format, must, aim in (("mxfp8", 12, 25), ("mxfp4", 25, 50), ("nvfp4", 6, 12))
        if HAS_TORCHAO
    },
    **{Case(name, GPT2_SMALL): _headline(4) for name in MODELS},
}

_MOVE_MEMORY = {
    "random_crop",
    *[f"init.{name}_" for name in ("assign", "constant", "ones", "zeros", "eye", "dirac", "bilinear")],
    *[name for name in CONVERSIONS if "cast" in name and "stochastic" not in name],
}
_FAST_WHEN_SMALL = {"uniform", "normal", "unique"}
# Matrix products, a selection in every column, and text.
_WITHOUT_LINE = {"init.orthogonal_", "init.sparse_", "to_string"}

_FILLS = ["uniform", "normal", "truncated_normal"]
_TARGETS = [*[f"{name} out=" for name in [*_FILLS, "bernoulli", "cast"]], "init.kaiming_uniform_"]
_UNIQUES = ["unique", "unique with inverse and counts"]
_SAMPLERS = ["bernoulli", "randint", "permutation", "shuffle", "random_crop", "multinomial", "gamma"]
_DATA = ["constant", "few-valued", "all-pattern"]
_STRIDED = ["transposed", "sliced"]

# One factor at a time: its other values, the operators that it matters to, and the sizes.
_FACTORS = [
    (
        "container",
        ["array"],
        [*_FILLS, *_TARGETS, *_UNIQUES, *_SAMPLERS, "cast", "cast stochastic"],
        (10**3, LARGE),
    ),
    ("dtype", ["float16", "float32"], [*_FILLS, *_UNIQUES, "init.kaiming_uniform_", "gamma"], (10**3, LARGE)),
    ("dtype", ["float16"], ["cast", "cast to float32"], (10**3, LARGE)),
    (
        "layout",
        _STRIDED,
        [*_TARGETS, *_UNIQUES, "cast stochastic out=", "uniform in override"],
        (10**5, LARGE),
    ),
    ("layout", _STRIDED, ["uniform out="], (10**3, HUGE)),
    ("data", _DATA, _UNIQUES, (10**3, 10**5, LARGE)),
    ("data", ["sorted"], [*_UNIQUES, "unique_consecutive"], (LARGE,)),
]

_CUDA_LINES = {
    Case("uniform out=", 0): Line(1.5, 2),
    Case("normal out=", 0): Line(1, 2),
    Case("truncated_normal out=", 0): Line(5, 10),
    **{
        Case(name, 0, data=data): Line(3, 10)
        for name in ("unique", "unique with inverse")
        for data in ("weight-like", "constant")
    },
}
_CUDA_OTHERS = [
    *[Case(name, 0) for name in ("bernoulli out=", "cast", "cast stochastic", "init.kaiming_uniform_")],
    Case("unique with counts", 0),
    *[Case("unique", 0, data=data) for data in ("sorted", "all-pattern")],
    *[Case("uniform out=", 0, layout=layout) for layout in _STRIDED],
]


def entries(device: str) -> list[Entry]:
    return list(_cuda_entries() if device == "cuda" else _cpu_entries())


def sweep_line(case: Case) -> Line | None:
    if case.operator in _MOVE_MEMORY:
        return Line(0.8) if case.elements >= LARGE else None
    if case.elements < 10**5:
        return Line(0.4) if case.elements == 10**3 and case.operator in _FAST_WHEN_SMALL else None
    if case.operator in _WITHOUT_LINE or (case.operator.startswith("unique") and case.dtype == "float32"):
        return None
    return Line(2 if case.elements >= LARGE else 1, from_baseline=lambda ratio: 2 if ratio >= 3 else None)


def _cpu_entries() -> Iterator[Entry]:
    yield from (Entry(case, line, headline=True) for case, line in HEADLINES.items())
    # By size, so that inputs are reused and a slow peer is known before the larger sizes.
    for case in sorted(_sweep(), key=lambda case: case.elements):
        if case.elements <= OPERATORS[case.operator].largest:
            yield Entry(case, sweep_line(case))


def _sweep() -> Iterator[Case]:
    yield from (Case(name, size) for name in OPERATORS if name not in MODELS for size in SIZES)
    for factor, values, names, sizes in _FACTORS:
        yield from (
            Case(name, size, **{factor: value}) for value in values for name in names for size in sizes
        )


def _cuda_entries() -> Iterator[Entry]:
    for size in CUDA_SIZES:
        for case in [*_CUDA_LINES, *_CUDA_OTHERS]:
            line = _CUDA_LINES.get(case) if size == CUDA_SIZES[0] else None
            yield Entry(replace(case, elements=size, device="cuda"), line, headline=line is not None)
