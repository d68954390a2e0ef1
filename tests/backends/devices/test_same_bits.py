import itertools
import operator

import numpy as np
import pytest

import impl
from impl.core.layout import StreamIndexing, row_major
from impl.maps.rounding import MODES
from impl.ops.random.uniform import uniform_law
from impl.ops.target import target_of
from tests.ops.test_cast import awkward_values
from tests.ops.unique import reference
from tests.support.laws import CASES, cases
from tests.support.layouts import guarded

STREAM = {"seed": 2**64 - 5, "offset": 2**35 + 2048}
LAYOUTS = [
    ((), (), ()),
    ((1001,), (0,), (1,)),
    ((9001,), (0,), (2,)),
    ((21, 130), (1, 0), (1, 1)),
    ((130, 21), (1, 0), (1, 1)),
    ((9, 300), (0, 1), (2, 1)),
    ((7, 3, 9, 5), (1, 3, 0, 2), (2, 1, 1, 3)),
]


def assert_same_bits(tensor, array):
    np.testing.assert_array_equal(reference.bits(tensor), reference.bits(array), strict=True)


@pytest.mark.parametrize("case", [*CASES, *cases("float32"), *list(cases("float64"))[2::10]], ids=str)
def test_samplers(device, case):
    sampler, keywords = getattr(impl, case.sampler), {"dtype": case.dtype, **case.parameters, **STREAM}
    assert_same_bits(device.run(sampler, 8707, device=device.where, **keywords), sampler(8707, **keywords))


@pytest.mark.parametrize(("dtype", "p"), [("bool", 0.3), ("bfloat16", 0.3), ("float64", 0.3), ("int32", 1)])
def test_bernoulli(device, dtype, p):
    keywords = {"dtype": dtype, "p": p, **STREAM}
    seen = device.run(impl.bernoulli, 8707, device=device.where, **keywords)
    assert_same_bits(seen, impl.bernoulli(8707, **keywords))


@pytest.mark.parametrize("offset", [0, 3])
@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_layouts_and_what_lies_around_them(device, layout, offset):
    buffer, cut = guarded(layout, "bfloat16")
    tensor, keywords = device.put(buffer), {"seed": 1, "offset": offset}
    diagonal = {"diag_num": min(cut(buffer).size // 7, 20), "diag_step": 6}
    device.run(impl.uniform, out=cut(tensor), **keywords, **diagonal)
    impl.uniform(out=cut(buffer), **keywords, **diagonal)
    assert_same_bits(tensor, buffer)

    x = impl.normal(layout[0], dtype="float32", seed=2)
    device.run(impl.cast, device.put(x), rounding="stochastic", out=cut(tensor), **keywords)
    impl.cast(x, rounding="stochastic", out=cut(buffer), **keywords)
    assert_same_bits(tensor, buffer)


@pytest.mark.parametrize("cut", [np.s_[:, :, :], np.s_[:, 8:, 8:32], np.s_[::2, :16, :]], ids=str)
@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1)])
def test_aligned_layouts(device, order, cut):
    array = np.zeros((3, 136, 152), "bfloat16")
    tensor, x = device.put(array), impl.normal(array[cut].transpose(order).shape, dtype="float32", seed=2)
    for memory, source, run in (
        (tensor, device.put(x), device.run),
        (impl.to_torch(array), impl.to_torch(x), operator.call),
    ):
        run(impl.cast, source, rounding="stochastic", out=memory[cut].permute(order), seed=1, offset=8)
    assert_same_bits(tensor, array)


@pytest.mark.parametrize("offset", [2**34 - 4000, 2**34 - 2000, 2**64 - 4000])
def test_the_high_word_of_the_counter(device, offset):
    seen = device.run(impl.uniform, 4000, device=device.where, seed=1, offset=offset)
    assert_same_bits(seen, impl.uniform(4000, seed=1, offset=offset))


@pytest.mark.parametrize("box", [np.s_[1:4, :, :], np.s_[:, 2:5, :], np.s_[:, :, 7:8], np.s_[1:, 3:, 5:70]])
def test_shards(device, box):
    whole = impl.uniform((5, 6, 71), seed=3)

    def fill():
        strides = row_major(whole.shape)
        indexing = StreamIndexing(int(np.dot([axis.start or 0 for axis in box], strides)), strides)
        target = target_of(device.put(np.zeros_like(whole[box])), ["bfloat16"])._replace(indexing=indexing)
        return target.fill(uniform_law("bfloat16", 0.0, 1.0), (3, 0))

    assert_same_bits(device.run(fill), whole[box])


@pytest.mark.parametrize("shape", [(2**40,), (2**40, 70), (2**40, 3, 5)])
def test_rows(device, shape):
    rows = [5, 2**39 + 1, 0, 77]
    seen = device.run(impl.uniform_rows, rows, shape, seed=4, device=device.where)
    assert_same_bits(seen.value, impl.uniform_rows(rows, shape, seed=4).value)


@pytest.mark.parametrize("rounding", MODES)
@pytest.mark.parametrize(
    ("source", "dtype"),
    [
        *itertools.product(["float32", "float64", "int64"], ["bfloat16", "float16"]),
        *[("bfloat16", "float16"), ("float16", "bfloat16"), ("float16", "float32"), ("float32", "float64")],
        *[("float64", "float32"), ("int8", "bfloat16"), ("uint64", "float64")],
    ],
)
def test_cast(device, source, dtype, rounding):
    x, stream = awkward_values(source), STREAM if rounding == "stochastic" else {}
    seen = device.run(impl.cast, device.put(x), dtype, rounding, **stream)
    assert_same_bits(seen, impl.cast(x, dtype, rounding, **stream))


def inputs_for_unique(dtype):
    late = np.ones(40_000, dtype)
    late[[37_000, 38_000, 39_000, 39_001]] = -0.0, 0.0, -np.nan, np.nan
    return {
        "awkward": reference.drawn(dtype, (70, 131), 300),
        "every": impl.from_bits(np.random.default_rng(0).permutation(2**16), dtype),
        "weights": impl.normal(9000, std=0.02, dtype=dtype, seed=1),
        "late": late,
        "one": np.array(-0.0, dtype),
    }


@pytest.mark.parametrize("data", inputs_for_unique("float16"))
@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("bfloat16", {}),
        ("float16", {"sorted": False}),
        ("float16", {"equal_nan": False, "index_dtype": "int32"}),
    ],
    ids=str,
)
def test_unique(device, dtype, data, options):
    x = inputs_for_unique(dtype)[data]
    for flags in [(False, False, False), (False, True, True), (True, True, True)]:
        seen = device.run(impl.unique, device.put(x), *flags, **options)
        assert_all_same(seen, impl.unique(x, *flags, **options), device)


@pytest.mark.parametrize("cut", [lambda x: x.T, lambda x: x.reshape(-1)[1:], lambda x: x[::2, 3:]])
def test_unique_of_a_view(device, cut):
    x = reference.drawn("bfloat16", (70, 1931), 300)
    seen = device.run(impl.unique, cut(device.put(x)), True, True, True)
    assert_all_same(seen, impl.unique(cut(x), True, True, True), device)


@pytest.mark.parametrize("axis", [None, 0])
@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "int64", "uint16", "bool"])
def test_unique_without_a_kernel(device, dtype, axis):
    x = reference.drawn(dtype, (500, 2), 3)
    for function, flags in ((impl.unique, (True,) * 3), (impl.unique_consecutive, (True,) * 2)):
        assert_all_same(device.run(function, device.put(x), *flags, axis), function(x, *flags, axis), device)


def assert_all_same(seen, expected, device):
    if not isinstance(expected, tuple):
        seen, expected = [seen], [expected]
    for tensor, array in zip(seen, expected, strict=True):
        assert tensor.device.type == device.where
        assert_same_bits(tensor, array)


OTHERS = {
    "randint": lambda put, where: impl.randint(999, high=3 * 2**26, seed=1, device=where),
    "permutation": lambda put, where: impl.permutation(999, seed=1, device=where),
    "gamma": lambda put, where: impl.gamma(999, alpha=0.3, seed=1, device=where),
    "shuffle": lambda put, where: impl.shuffle(put(impl.normal((99, 3), seed=1)), seed=1),
    "random_crop": lambda put, where: impl.random_crop(put(impl.normal((5, 9, 9), seed=1)), (3, 4), seed=1),
    "multinomial": lambda put, where: impl.multinomial(put(impl.uniform((3, 50), seed=1)), 20, seed=1),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_samplers(device, name):
    assert_same_bits(device.run(OTHERS[name], device.put, device.where), OTHERS[name](np.asarray, None))


RANDOM_INITIALIZERS = [
    *("uniform_", "normal_", "trunc_normal_", "xavier_uniform_", "xavier_normal_", "kaiming_uniform_"),
    *("kaiming_normal_", "lecun_uniform_", "lecun_normal_", "variance_scaling_", "orthogonal_"),
]


@pytest.mark.parametrize(
    ("name", "shape", "keywords"),
    [
        *((name, (33, 20), {"seed": 1}) for name in RANDOM_INITIALIZERS),
        ("sparse_", (33, 20), {"sparsity": 0.3, "seed": 1}),
        ("constant_", (33, 20), {"val": 0.1}),
        *((name, (33, 20), {}) for name in ("zeros_", "ones_", "eye_")),
        *((name, (3, 3, 4, 4), {}) for name in ("dirac_", "bilinear_")),
    ],
)
def test_initializers(device, name, shape, keywords):
    array, initializer = np.full(shape, 7, "bfloat16"), getattr(impl.init, name)
    assert_same_bits(device.run(initializer, device.put(array), **keywords), initializer(array, **keywords))
