"""Every random operator at the sizes and shapes where kernels break."""

from conformance.checks.support.operators import OPERATORS, Initializer, RandomOperator, check_each
from conformance.checks.support.require import require_form
from conformance.checks.support.samples import (
    Sample,
    draw,
    require_no_repeat,
    require_random_ends,
    require_random_positions,
    require_random_throughout,
    seeds_needed,
)
from conformance.checks.support.shapes import EMPTY, MATRICES, SMALL, long_size
from conformance.harness.backend import Backend

# Frameworks document a positive number of samples, and an empty weight has a fan of 0.
_MAY_REFUSE = {name: op for name, op in OPERATORS.items() if op.area in ("init", "multinomial")}


@check_each("size.empty", "must", {name: op for name, op in OPERATORS.items() if name not in _MAY_REFUSE})
@check_each("size.empty_weights", "quality", {n: op for n, op in _MAY_REFUSE.items() if op.area == "init"})
def test_an_empty_shape_gives_an_empty_array(backend: Backend, op: RandomOperator) -> None:
    for shape in map(op.fitted, EMPTY):
        require_form(backend.run(op.call(shape)), shape, op.dtype)


@check_each("size.small", "must", OPERATORS)
def test_a_small_draw_is_random_in_every_position(backend: Backend, op: RandomOperator) -> None:
    count = seeds_needed(op.law(backend, op.fitted(SMALL[-1])), SMALL[-1][0])
    samples: list[Sample] = []
    for shape in SMALL:
        samples += draw(backend, op, shape, seeds=range(len(samples) + 1, len(samples) + 1 + count))
        require_random_positions(samples[-count:])
    require_random_ends(samples)


@check_each("size.matrices", "must", OPERATORS)
def test_rows_columns_and_batches_are_independent(backend: Backend, op: RandomOperator) -> None:
    for shape in MATRICES:
        [sample] = draw(backend, op, shape, seeds=[op.seed])
        require_no_repeat([sample])
        require_random_throughout(sample)


@check_each("size.long", "must", OPERATORS)
def test_a_long_draw_stays_random_and_meets_no_other_seeds_values(
    backend: Backend, op: RandomOperator
) -> None:
    neighbours = draw(backend, op, (2**16,), seeds=[op.seed + 1, op.seed - 1])
    size = long_size(backend, op.effort)
    rows = 4099 if isinstance(op, Initializer) else 2 if op.dtype == "float16" else 0
    [sample] = draw(backend, op, (rows, size // rows + 1) if rows else (size,), seeds=[op.seed])
    require_no_repeat([sample, *neighbours])
    require_random_throughout(sample)
