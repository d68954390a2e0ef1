"""What a seed promises: the same values again, under any circumstances, and other values for another seed."""

import numpy as np

from conformance.adapter import Unsupported
from conformance.checks.support.draws import ELEMENTWISE
from conformance.checks.support.require import require_same
from conformance.checks.support.sampling import Draw
from conformance.harness.backend import Backend
from conformance.harness.call import Call
from conformance.harness.check import Failure, check, each
from conformance.oracle.formats import widen
from conformance.stats.independence import unrelated

N = 2**12
OTHERS = {
    "gamma": Draw("gamma", "bfloat16", {"alpha": 2.5}),
    "randint": Draw("randint", None, {"high": 1000}),
    "permutation": Draw("permutation", None, {}),
}
EVERY_SAMPLER = each(draw=ELEMENTWISE | OTHERS)
SAMPLERS = each(draw=ELEMENTWISE)


def _require_unrelated(parts: list[np.ndarray], subject: str, calls: dict[str, Call], show: str) -> None:
    finding = unrelated(*(widen(part.ravel()) for part in parts))
    if not finding.ok:
        raise Failure(f"{subject} {finding}", calls=calls, show=show, right="unrelated values")


def _require_unrelated_calls(backend: Backend, first: Call, second: Call, sentence: str) -> None:
    parts = [backend.run(first), backend.run(second)]
    _require_unrelated(parts, sentence, {"x": first, "y": second}, "x[:6], y[:6]")


@check("seed.repeat", "must", cases=EVERY_SAMPLER)
def test_a_seed_gives_the_same_values_again(backend: Backend, draw: Draw) -> None:
    require_same(backend, draw.call(N, seed=1), draw.call(N, seed=1), "Two calls with seed 1 disagree")


@check("seed.zero", "must")
def test_zero_is_a_seed(backend: Backend) -> None:
    if backend.conventions.seed_zero_is_random:
        raise Unsupported("documents that 0 means no seed")
    call = ELEMENTWISE["uniform"].call(N, seed=0)
    require_same(backend, call, call, "Two calls with seed 0 disagree")


@check("seed.process", "must")
def test_a_seed_gives_the_same_values_in_another_process(backend: Backend) -> None:
    call = ELEMENTWISE["uniform"].call(N, seed=1)
    if backend.run(call).tobytes() != backend.run_in_fresh_process(call).tobytes():
        raise Failure(
            "Seed 1 gives other values in a new process.", show="x[:6]", right="the same in every run"
        )


@check(
    "seed.distinct",
    "must",
    cases=each(draw=ELEMENTWISE | {name: OTHERS[name] for name in ("gamma", "randint")}),
)
def test_neighbouring_seeds_are_unrelated(backend: Backend, draw: Draw) -> None:
    _require_unrelated_calls(backend, draw.call(N, seed=1), draw.call(N, seed=2), "The seeds 1 and 2")


@check("seed.unseeded", "must")
def test_calls_without_a_seed_are_unrelated(backend: Backend) -> None:
    call = ELEMENTWISE["uniform"].call(N, seed=None)
    _require_unrelated_calls(backend, call, call, "Two calls without a seed")


@check("seed.successive", "must", cases=SAMPLERS)
def test_successive_calls_are_unrelated_and_repeat_as_a_whole(backend: Backend, draw: Draw) -> None:
    call = draw.under("successive", (N,), 2)
    _require_unrelated(list(backend.run(call)), "Two calls after one seeding", {"x": call}, "x[:, :6]")
    require_same(backend, call, call, "After the same seeding, two series of calls disagree")


@check("seed.shards_differ", "must")
def test_shards_are_unrelated(backend: Backend) -> None:
    call = ELEMENTWISE["uniform"].under("sharded", (2, N), 2)
    _require_unrelated(list(backend.run(call)), "The two shards of one tensor", {"x": call}, "x[:, :6]")


@check("seed.width", "quality", cases=each(bit=[31, 32, 47, 62, 63]))
def test_every_bit_of_a_seed_counts(backend: Backend, bit: int) -> None:
    first, second = (ELEMENTWISE["uniform"].call(N, seed) for seed in (1, 1 + 2**bit))
    _require_unrelated_calls(backend, first, second, f"The seeds 1 and 1 + 2^{bit}")


@check("seed.size", "quality", cases=SAMPLERS)
def test_a_smaller_draw_is_the_start_of_a_larger_one(backend: Backend, draw: Draw) -> None:
    for fewer, more in (15, 16), (16, N), (N, (2**8, N)):
        require_same(
            backend, draw.call(fewer), draw.call(more), f"Draws of shape {fewer} and {more} start differently"
        )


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


@check("seed.offset", "quality", cases=SAMPLERS)
def test_any_slice_can_be_made_alone(backend: Backend, draw: Draw) -> None:
    for offset in 1, 6, 1027:
        require_same(
            backend, draw.call(N), draw.call(99, offset=offset), f"Offset {offset} gives other values", offset
        )
