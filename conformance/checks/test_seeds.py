"""What a seed promises: the same values again, however they are drawn, and other values for another seed."""

import contextlib
import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from conformance.adapter import Unsupported
from conformance.checks.support.draws import ELEMENTWISE
from conformance.checks.support.operators import OPERATORS, ORDERS, RandomOperator, Shape
from conformance.checks.support.require import require_alike, require_form, require_same, unless_refused
from conformance.checks.support.samples import (
    Sample,
    draw,
    require_no_repeat,
    require_random_positions,
    require_random_throughout,
    require_unrelated,
    sample_of,
)
from conformance.checks.support.sampling import Draw
from conformance.harness.backend import Backend
from conformance.harness.call import BackendError, Batch, Call
from conformance.harness.check import Failure, check, each
from conformance.oracle.formats import DTYPES_16BIT, widen

N = 2**12 + 5
# A case that names no dtype is in bfloat16.
EVERY_DTYPE = {name.removesuffix(",bfloat16"): op for name, op in (OPERATORS | ORDERS).items()}
ONE_DTYPE = {name: op for name, op in EVERY_DTYPE.items() if "," not in name}
BESIDES_UNIFORM = {name: op for name, op in ONE_DTYPE.items() if name != "uniform"}
UNIFORM = {"": {"op": ONE_DTYPE["uniform"]}}
SAMPLERS = each(draw=ELEMENTWISE)

Seeded = Callable[[int], Call]
# These give no independent values, so only their bits are compared.
WHOLES: dict[str, Seeded] = {
    "orthogonal_": lambda seed: Call("orthogonal_", (16, 9), seed=seed),
    "orthogonal_,float32": lambda seed: Call("orthogonal_", (9, 16), dtype="float32", seed=seed),
    "multinomial,distinct": lambda seed: Call(
        "multinomial", np.ones(64, np.float32), 32, replacement=False, seed=seed
    ),
}
CROP: dict[str, Seeded] = {
    "random_crop": lambda seed: Call("random_crop", np.arange(2**16).reshape(256, 256), (2, 2), seed=seed)
}


def _seeded(op: RandomOperator, size: int = N) -> Seeded:
    return functools.partial(op.call, op.fitted((size,)))


CALLS = {name: _seeded(op) for name, op in ONE_DTYPE.items()} | WHOLES | CROP


def _require_repeat(backend: Backend, call: Call, between: Call) -> None:
    first, _, again = backend.run_all([call, between, call])
    require_alike(first, again, (call, call), f"Two calls with seed {call.keywords['seed']} disagree")


@check("seed.repeat", "must", cases=each(op=EVERY_DTYPE))
def test_a_seed_gives_the_same_values_again(backend: Backend, op: RandomOperator) -> None:
    for size in 3, N, min(int(backend.draws * min(op.effort, 1) / 2), 2**21) + 5:
        _require_repeat(backend, _seeded(op, size)(1), between=_seeded(op, 3)(2))


@check("seed.wholes", "must", cases=each(call=WHOLES | CROP))
def test_a_seed_decides_a_whole_matrix_or_choice(backend: Backend, call: Seeded) -> None:
    for seed in 1, 2, 3:
        _require_repeat(backend, call(seed), between=call(4))
    seeds = range(1, 5) if call in WHOLES.values() else ()  # Two seeds may well choose one window.
    if len({backend.run(call(seed)).tobytes() for seed in seeds}) < len(seeds):
        calls = {"x": call(1), "y": call(2)}
        raise Failure(
            "Two of the seeds 1 to 4 give one result.", calls=calls, show="x, y", right="two results"
        )


@check("seed.zero", "must", cases={"": {"call": CALLS["uniform"]}})
@check("seed.zero", "must", cases=each(call={name: CALLS[name] for name in CALLS if name != "uniform"}))
def test_zero_is_a_seed(backend: Backend, call: Seeded) -> None:
    if backend.conventions.seed_zero_is_random:
        raise Unsupported("documents that 0 means no seed")
    _require_repeat(backend, call(0), between=call(1))


@check("seed.process", "must")
def test_a_seed_gives_the_same_values_in_another_process(backend: Backend) -> None:
    here = {}
    for call in (seeded(1) for seeded in CALLS.values()):
        try:
            here[call] = np.array(backend.run(call))
        except (Unsupported, BackendError):
            continue  # The checks of that operator say so.
    if not here:
        raise Unsupported("no random operator")
    for call, there in zip(here, backend.run_in_fresh_process(Batch(list(here))), strict=True):
        if here[call].tobytes() != there.tobytes():
            sentence = f"With seed 1, {call.method} gives other values in a new process."
            raise Failure(sentence, calls={"x": call}, show="x.ravel()[:6]", right="the same in every run")


@check("seed.distinct", "must", cases=each(op=EVERY_DTYPE))
def test_neighbouring_seeds_are_unrelated(backend: Backend, op: RandomOperator) -> None:
    require_unrelated(draw(backend, op, (2**16,), seeds=[1, 2, 3, 4, 0, 42]))


@check(
    "seed.start", "must", cases=each(op={name: ONE_DTYPE[name] for name in ONE_DTYPE if name not in ORDERS})
)
def test_the_first_values_are_random_from_seed_to_seed(backend: Backend, op: RandomOperator) -> None:
    require_random_positions(draw(backend, op, (3,), seeds=range(1, 257)))


@check("seed.bits", "must", cases=each(op=ONE_DTYPE))
def test_each_of_the_low_31_bits_of_a_seed_counts(backend: Backend, op: RandomOperator) -> None:
    seed = 2**30 + 2**20 + 5
    require_no_repeat(draw(backend, op, (N,), seeds=[seed, *(seed ^ 2**bit for bit in range(31))]))
    # A hash plus a rank.
    with contextlib.suppress(Unsupported), unless_refused("a large seed"):
        require_no_repeat(draw(backend, op, (N,), seeds=range(2**62 + seed, 2**62 + seed + 3)))


@check("seed.width", "quality", cases=each(bit=[31, 32, 47, 62, 63]))
def test_every_bit_of_a_seed_counts(backend: Backend, bit: int) -> None:
    require_unrelated(draw(backend, ONE_DTYPE["uniform"], (N,), seeds=[1, 1 + 2**bit]))


@check("seed.large", "quality", cases=each(op=ONE_DTYPE))
def test_large_seeds_that_differ_in_one_bit_are_unrelated(backend: Backend, op: RandomOperator) -> None:
    seed = 2**62 + 2**40 + 5
    require_no_repeat(draw(backend, op, (N,), seeds=[seed, *(seed ^ 2**bit for bit in (0, *range(31, 63)))]))


@check("seed.unseeded", "must", cases=UNIFORM)
@check("seed.unseeded", "must", cases=each(op=BESIDES_UNIFORM))
def test_calls_without_a_seed_are_unrelated(backend: Backend, op: RandomOperator) -> None:
    require_unrelated(draw(backend, op, (N,), seeds=[None] * 3))


def _successive(backend: Backend, op: RandomOperator, size: int, count: int, seed: int) -> Sample:
    shape = op.fitted((size,))
    law, call = op.law(backend, shape), op.under("successive", shape, count, seed)
    with (
        contextlib.nullcontext()
        if op.operator in ELEMENTWISE
        else unless_refused(f"successive {op.operator}")
    ):
        return sample_of(call, backend.run(call), (count, *shape), op.dtype, law)


WITH_A_SHAPE = {name: op for name, op in ONE_DTYPE.items() if name not in ("cast", "multinomial", *ORDERS)}


@check("seed.successive", "must", cases=each(op=WITH_A_SHAPE))
def test_successive_calls_are_unrelated_and_repeat_as_a_whole(backend: Backend, op: RandomOperator) -> None:
    # Just short of a power of two, a step that is rounded down to whole blocks leaves the longest overlap.
    few = [_successive(backend, op, 2**14 - 1, 3, seed) for seed in (1, 2)]
    require_no_repeat(few)
    if op.operator in ELEMENTWISE:
        require_same(
            backend, few[0].call, few[0].call, "After the same seeding, two series of calls disagree"
        )
    for size, count in (10, 300), (1027, 180):
        many = _successive(backend, op, size, count, seed=1)
        require_no_repeat([many])
        require_random_throughout(many)
    effort = {"uniform": 4, "normal": 1, "truncated_normal": 1, "bernoulli": 1}.get(op.operator, 1 / 16)
    require_no_repeat(
        [_successive(backend, op, min(int(backend.draws * effort), 2**25) + 2**16 - 1, 2, seed=1)]
    )


def _require_random_variant(
    backend: Backend, op: RandomOperator, variant: str, shape: Shape, detail: object
) -> None:
    law, call = op.law(backend, shape), op.under(variant, shape, detail)
    sample = sample_of(call, backend.run(call), shape, op.dtype, law)
    require_no_repeat([sample])
    require_random_throughout(sample)


@check("seed.shards_differ", "must", cases=UNIFORM)
@check("seed.shards_differ", "must", cases=each(op={name: ONE_DTYPE[name] for name in list(ELEMENTWISE)[1:]}))
def test_shards_are_unrelated(backend: Backend, op: RandomOperator) -> None:
    for shape, shards in ((2, N), 2), ((7, N), 3), ((67, 3, 259), 9), ((2**21 + 5,), 4):
        _require_random_variant(backend, op, "sharded", shape, shards)


FILLS = {
    "transposed": [("strided", shape, "transposed") for shape in ((3, 5), (67, 301), (1031, 515))],
    "sliced": [("strided", shape, "sliced") for shape in ((3, 5), (67, 301), (515, 1031))],
    "threads": [
        ("threaded", (size,), threads)
        for size, threads in ((10, 3), (N, 4), (2**21 + 5, 3), (2**22 + 63, 67))
    ],
}


@check("seed.fills", "must", cases=each(op={name: ONE_DTYPE[name] for name in ELEMENTWISE}, fills=FILLS))
def test_a_strided_or_threaded_fill_is_random_throughout(
    backend: Backend, op: RandomOperator, fills: list[tuple[str, Shape, object]]
) -> None:
    for fill in fills:
        _require_random_variant(backend, op, *fill)
    variant, _, detail = fills[0]
    with contextlib.suppress(Unsupported), unless_refused("three axes"):
        _require_random_variant(backend, op, variant, (5, 7, 33), detail)


@check("seed.offset", "must", cases=SAMPLERS)
def test_any_slice_can_be_made_alone(backend: Backend, draw: Draw) -> None:
    for offset in 1, 6, 1027, 2**16 - 50:
        part, sentence = draw.call(99, offset=offset), f"Offset {offset} gives other values"
        require_same(backend, draw.call(2**16 + 99), part, sentence, offset)
    for shape in (7, N), (2**21 + 5,):
        part = draw.call(shape, offset=1027)
        require_same(backend, draw.call(2**21 + 2**11), part, "Offset 1027 gives other values", 1027)


@check("seed.far_offset", "must", cases=each(op={name: ONE_DTYPE[name] for name in ELEMENTWISE}))
def test_the_index_of_an_element_never_wraps(backend: Backend, op: RandomOperator) -> None:
    # The largest comes first, so that a backend that draws its way to an offset fails at once to allocate.
    offsets = [2**56, 2**40, 2**34, 2**33, 2**32, 2**31, 2**26, 2**24, 0]
    law, calls = op.law(backend, (N,)), [op.call(N, offset=offset) for offset in offsets]
    with unless_refused("an offset of 2^56"):
        backend.run(calls[0])
    samples = [sample_of(call, backend.run(call), (N,), op.dtype, law) for call in calls]
    require_unrelated(samples[::-1])
    for offset in offsets[:-1]:
        before, sentence = (
            op.call(N, offset=offset - 50),
            f"A draw that crosses the index {offset:,} goes astray",
        )
        require_same(backend, before, op.call(N, offset=offset), sentence, 50)


@check("seed.size", "quality", cases=SAMPLERS)
def test_a_smaller_draw_is_the_start_of_a_larger_one(backend: Backend, draw: Draw) -> None:
    for fewer, more in (15, 16), (16, 2**12), (2**12, (2**8, 2**12)):
        require_same(
            backend, draw.call(fewer), draw.call(more), f"Draws of shape {fewer} and {more} start differently"
        )


@check("seed.dtype", "quality", cases=each(draw={name: ELEMENTWISE[name] for name in ("uniform", "normal")}))
def test_a_seed_gives_the_same_noise_in_every_dtype(backend: Backend, draw: Draw) -> None:
    def firsts(dtype: str) -> tuple[Call, np.ndarray]:
        """Only each seed's first value, because one rejection moves all those after it."""
        calls = [replace(draw, dtype=dtype).call(N, seed) for seed in range(1, 65)]
        return calls[0], widen(np.stack([require_form(x, (N,), dtype) for x in backend.run_all(calls)])[:, 0])

    wide, x = firsts("float32")
    for dtype in DTYPES_16BIT:
        narrow, y = firsts(dtype)
        if (far := np.count_nonzero(~(np.abs(x - y) < 1 / 16))) > 16:
            sentence = f"For {far} of 64 seeds, the values in {dtype} are far from those in float32."
            raise Failure(sentence, calls={"x": wide, "y": narrow}, show="x[:4], y[:4]", right="near values")


@check("seed.layout", "quality", cases=each(draw=ELEMENTWISE, layout=["transposed", "sliced"]))
def test_the_values_do_not_depend_on_the_memory_layout(backend: Backend, draw: Draw, layout: str) -> None:
    strided = draw.under("strided", (67, 301), layout)
    require_same(backend, draw.call((67, 301)), strided, f"A {layout} target gets other values")


@check("seed.threads", "quality", cases=SAMPLERS)
def test_the_values_do_not_depend_on_the_thread_count(backend: Backend, draw: Draw) -> None:
    one, three = (draw.under("threaded", (2**21 + 5,), threads) for threads in (1, 3))
    require_same(backend, one, three, "One thread and three give other values")


@check("seed.shards", "quality", cases=each(draw=ELEMENTWISE, shards=[2, 3]))
def test_shards_join_into_the_unsharded_draw(backend: Backend, draw: Draw, shards: int) -> None:
    sharded = draw.under("sharded", (67, 301), shards)
    require_same(backend, draw.call((67, 301)), sharded, f"{shards} shards do not join into the whole")
