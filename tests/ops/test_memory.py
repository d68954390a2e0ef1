"""Constants, casts and copies write exactly their target, and refuse memory that is not safe to use."""

import contextlib
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import impl
from impl import init
from tests.support.layouts import guarded, layouts
from tests.support.processes import run_code

SIZES = [7, 1000, 70_001, 1_100_001]
WRITES = {
    "constant_": lambda x: init.constant_(x, 1.5),
    "zeros_": init.zeros_,
    "assign_": lambda x: init.assign_(x, torch.ones(x.shape)),
    "cast": lambda x: impl.cast(torch.ones(x.shape), out=x),
    "uniform": lambda x: impl.uniform(out=x, seed=1),
}
READS = {
    "cast": impl.cast,
    "cast out=": lambda x: impl.cast(x, out=torch.empty(x.shape)),
    "assign_": lambda x: init.assign_(torch.empty(x.shape), x),
    "random_crop": lambda x: impl.random_crop(x, 3, seed=1),
}
each_write = pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
each_read = pytest.mark.parametrize("read", READS.values(), ids=READS)


def patterns(shape, dtype):
    width = 8 * np.dtype(dtype).itemsize
    return impl.randint(shape, high=2**width, dtype=f"uint{width}", seed=1).view(dtype)


@pytest.mark.parametrize("convert", [np.asarray, impl.to_torch])
@given(layout=layouts(steps=(1, 1, 1, 1, 2), most=100_000), data=st.data())
def test_any_layouts_take_a_constant_or_a_cast(convert, layout, data):
    order = data.draw(st.one_of(st.just(layout[1]), st.permutations(layout[1])))
    values, cut_values = guarded((layout[0], order, layout[2]), "float32")
    values[...] = impl.normal(values.shape, dtype="float32", seed=1)
    buffer, cut = guarded(layout, "float16")
    expected = buffer.copy()
    cut(expected)[...] = cut_values(values)
    impl.cast(convert(cut_values(values)), out=convert(cut(buffer)))
    assert buffer.tobytes() == expected.tobytes()
    cut(expected)[...] = 0.25
    init.constant_(convert(cut(buffer)), 0.25)
    assert buffer.tobytes() == expected.tobytes()


@pytest.mark.parametrize("skipped", [0, 1, 8])
def test_a_cast_that_is_larger_than_any_cache_at_any_address(skipped):
    x = np.tile(patterns(1001, "float32"), 30_000)
    out = np.zeros(len(x) + 20, "bfloat16")
    impl.cast(x, out=out[skipped:][: len(x)])
    rows = impl.to_bits(out[skipped:][: len(x)]).reshape(-1, 1001)
    assert (rows == impl.to_bits(impl.cast(x[:1001]))).all()
    assert not impl.to_bits(out[:skipped]).any()
    assert not impl.to_bits(out[skipped + len(x) :]).any()


@pytest.mark.parametrize("dtype", ["uint8", "bfloat16", "float32", "int64"])
@pytest.mark.parametrize("margin", [1, 16])
def test_a_long_constant_at_any_address(dtype, margin):
    buffer = np.zeros(3_000_001, dtype)
    init.constant_(buffer[margin:-margin], 3)
    assert (buffer[margin:-margin] == 3).all()
    assert not buffer[:margin].any()
    assert not buffer[-margin:].any()


def test_a_broadcast_source():
    for shape in [(5, 1, 7), (1, 300, 1), (1, 1, 1), (5, 300, 1), (1, 300, 7), (1, 1, 7)]:
        x = np.broadcast_to(impl.normal(shape, dtype="float32", seed=1), (5, 300, 7))
        assert np.array_equal(impl.cast(x, "float16"), x.astype("float16"))


def test_the_zeros_keep_their_signs():
    for value in (0, 0.0, -0.0, 0.0):
        assert math.copysign(1, init.constant_(torch.empty(3), value)[0]) == math.copysign(1, value)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("shift", [-1, 0, 1])
def test_a_source_that_overlaps_its_target(size, shift):
    buffer = impl.normal(size + 2, dtype=torch.float32, seed=1)
    x = buffer[1 + shift :][:size]
    expected = x.clone()
    assert torch.equal(impl.cast(x, out=buffer[1:-1]), expected)


@each_write
@pytest.mark.parametrize("size", SIZES)
def test_autograd_hears_of_the_write(write, size):
    x = torch.zeros(size)
    write(x)
    assert x._version > 0


@each_write
def test_a_lazy_clone_gets_memory_of_its_own(write):
    original = torch.full((8,), 9.0)
    assert (write(original._lazy_clone()) != 9).all()
    assert (original == 9).all()


def shrunken(tensor):
    tensor.untyped_storage().resize_(tensor.untyped_storage().nbytes() - 1)
    return tensor


def in_inference_mode():
    with torch.inference_mode():
        return torch.zeros(8)


@each_write
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: shrunken(torch.zeros(12)[4:]), "storage holds"),
        (lambda: shrunken(torch.zeros(4, 3).T), "storage holds"),
        (lambda: torch.zeros(8)._neg_view(), "plain dense"),
        (lambda: torch.zeros(8).to_sparse(), "plain dense"),
        (lambda: torch.zeros(1).expand(8), "overlap itself"),
        (lambda: torch.zeros(8).as_strided((2, 2), (1, 1)), "overlap itself"),
        (lambda: torch.zeros(8, dtype=torch.complex64), "dtype"),
        (in_inference_mode, "inference"),
    ],
)
def test_what_cannot_be_written(write, make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        write(make())


@pytest.mark.filterwarnings("ignore:.*nested tensors")
@pytest.mark.parametrize("call", [init.ones_, impl.cast, lambda x: impl.uniform(out=x)])
def test_a_nested_tensor_is_refused(call):
    with pytest.raises(TypeError, match="nested"):
        call(torch.nested.nested_tensor([torch.zeros(2), torch.zeros(2)]))


@each_read
def test_what_cannot_be_read_as_it_lies(read):
    x = torch.arange(8.0)
    assert torch.equal(read(x._neg_view()), read(-x))
    with pytest.raises(ValueError, match="storage holds"):
        read(shrunken(x))


def test_cast_keeps_to_one_library_and_shape():
    with pytest.raises(ValueError, match="library"):
        impl.cast(np.zeros(4), out=torch.zeros(4))
    with pytest.raises(ValueError, match="shape"):
        impl.cast(torch.zeros(1, 4), out=torch.zeros(4, 1))
    assert impl.cast(np.ones(4), torch.float16).dtype is torch.float16


@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.inference_mode])
def test_a_new_tensor_is_like_one_of_torchs(mode):
    with mode():
        expected = torch.empty(3, 1, 5)
        for tensor in (impl.uniform((3, 1, 5), dtype=torch.float32), impl.cast(expected, "float32")):
            assert (tensor.stride(), tensor.is_inference()) == (expected.stride(), expected.is_inference())
            assert tensor.resize_(1000).numel() == 1000


def test_a_private_name_of_torch_that_is_gone_fails_by_name_and_only_for_tensors():
    code = """
        import torch
        del torch._C._are_functorch_transforms_active, torch._C._dynamo.eval_frame.set_code_exec_strategy
        import impl
        print(impl.uniform(1, low=1, high=1))
        try:
            impl.uniform(1, device="cpu")
        except ImportError as error:
            print(error)
    """
    assert run_code(code).startswith("[1]\nimpl needs torch._C._are_functorch_transforms_active, which")
