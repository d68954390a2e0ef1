"""Any layout holds the same logical array, and nothing around it is written."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import impl
from impl.core.layout import StreamIndexing, overlaps_itself, row_major
from impl.ops.random import laws
from impl.ops.random.uniform import uniform_law
from impl.ops.target import target_of
from impl.rng.seeding import Operator
from tests.support.layouts import guarded, layouts

DRAWS = [
    (impl.uniform, "bfloat16"),
    (impl.normal, "float32"),
    (impl.uniform, "float64"),
    (impl.bernoulli, "bool"),
    (impl.bernoulli, "int64"),
]


@pytest.mark.parametrize(("sampler", "dtype"), DRAWS)
@given(layout=layouts(), offset=st.integers(0, 9))
def test_a_strided_target_holds_the_contiguous_values(sampler, dtype, layout, offset):
    buffer, cut = guarded(layout, dtype)
    expected = buffer.copy()
    flat = sampler(offset + cut(buffer).size, dtype=dtype, seed=1)
    cut(expected)[...] = flat[offset:].reshape(layout[0])
    sampler(out=cut(buffer), seed=1, offset=offset)
    assert buffer.tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    "shape", [(1500, 1100), (1500, 1101), (5, 400_000), (400_000, 5), (200_001, 8), (70, 90, 300)]
)
@pytest.mark.parametrize("step", [1, 2])
def test_threads_share_a_large_strided_target(shape, step):
    out = np.zeros((*shape[:0:-1], step * shape[0]), "bfloat16").T[::step]
    np.testing.assert_array_equal(impl.uniform(out=out, seed=2), impl.uniform(shape, seed=2))


@pytest.mark.parametrize(
    "shape", [(700, 1101), (301, 255), (5, 40_001), (40_001, 5), (70, 90, 30), (300, 20, 31)]
)
@pytest.mark.parametrize("source", ["float32", "float64"])
def test_stochastic_rounding_between_transposed_arrays(shape, source):
    x = impl.normal(shape, dtype=source, seed=1)
    out = impl.cast(np.asfortranarray(x), rounding="stochastic", out=np.empty(shape, "bfloat16", "F"), seed=2)
    np.testing.assert_array_equal(out, impl.cast(x, rounding="stochastic", seed=2))


@pytest.mark.parametrize(("sampler", "dtype"), DRAWS)
@pytest.mark.parametrize("layout", [((64, 4), (1, 0), (1, 1)), ((131, 12), (1, 0), (1, -2))], ids=str)
def test_a_transposed_matrix_whose_rows_begin_blocks(sampler, dtype, layout):
    buffer, cut = guarded(layout, dtype)
    expected = buffer.copy()
    cut(expected)[...] = sampler(layout[0], dtype=dtype, seed=1, offset=2**34 - 40)
    sampler(out=cut(buffer), seed=1, offset=2**34 - 40)
    assert buffer.tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", ["bfloat16", "float64"])
@given(layout=layouts(most=3000), data=st.data())
def test_a_box_of_a_larger_array_is_made_alone(dtype, layout, data):
    buffer, cut = guarded(layout, dtype)
    corner = [data.draw(st.integers(0, 2)) for _ in layout[0]]
    whole = tuple(
        start + size + data.draw(st.integers(0, 1)) for start, size in zip(corner, layout[0], strict=True)
    )
    indexing = StreamIndexing(int(np.dot(corner, row_major(whole))), row_major(whole))
    target = target_of(cut(buffer), [dtype])._replace(indexing=indexing)
    laws.draw(target, uniform_law(dtype, 0.0, 1.0), Operator.UNIFORM, 3, None)
    box = tuple(slice(start, start + size) for start, size in zip(corner, layout[0], strict=True))
    np.testing.assert_array_equal(target.result, impl.uniform(whole, dtype=dtype, seed=3)[box])


@given(source=layouts(most=5000), data=st.data())
def test_cast_reads_and_writes_any_layout(source, data):
    shape = source[0]
    values = impl.normal(shape, dtype="float32", seed=4)
    buffer, cut = guarded(source, "float32")
    x = cut(buffer)
    x[...] = values
    out_buffer, out_cut = guarded(
        (shape, data.draw(st.permutations(range(len(shape)))), source[2]), "bfloat16"
    )
    impl.cast(x, rounding="stochastic", seed=5, out=out_cut(out_buffer))
    np.testing.assert_array_equal(out_cut(out_buffer), impl.cast(values, "bfloat16", "stochastic", seed=5))
    np.testing.assert_array_equal(impl.cast(x, "bfloat16"), values.astype("bfloat16"))


@pytest.mark.parametrize("rounding", ["nearest", "stochastic"])
@pytest.mark.parametrize("source_cut", [np.s_[:, :900], np.s_[:, ::2]], ids=str)
@pytest.mark.parametrize("turned", ["source", "out", "both", "neither"])
def test_threads_share_a_cast_of_strided_matrices(turned, source_cut, rounding):
    x, out = impl.normal((900, 1800), dtype="float32", seed=1)[source_cut], np.empty((900, 900), "bfloat16")
    x, out = x.T if turned in ("source", "both") else x, out.T if turned in ("out", "both") else out
    stream = {"seed": 1} if rounding == "stochastic" else {}
    assert impl.cast(x, None, rounding, out=out, **stream) is out
    np.testing.assert_array_equal(out, impl.cast(x.copy(), None, rounding, **stream))


def test_a_packed_field_is_written_unaligned():
    records = np.zeros(1000, [("flag", "u1"), ("weight", "f4")])
    impl.uniform(out=records["weight"], seed=6)
    np.testing.assert_array_equal(records["weight"], impl.uniform(1000, dtype="float32", seed=6))
    assert not records["flag"].any()


@given(axes=st.lists(st.tuples(st.integers(1, 4), st.integers(-12, 12)), min_size=1, max_size=3))
def test_overlap_is_found_exactly(axes):
    shape, strides = zip(*axes, strict=True)
    starts = np.sort(np.tensordot(strides, np.indices(shape), 1), axis=None)
    assert overlaps_itself(shape, strides, 2) == bool((np.diff(starts) < 2).any())
