"""The formats below 16 bits through every operator, and with the same bits on every backend and setting."""

import json

import numpy as np
import pytest
import torch
from triton.backends.compiler import GPUTarget

import impl
from impl.backends.cuda import dispatch
from impl.maps.casts import rounding_program
from impl.maps.rounding import MODES
from tests.backends.cuda.test_without_a_card import FORBIDDEN
from tests.support.digests import narrow_digests, pinned
from tests.support.formats import NARROW, every_value, reference
from tests.support.laws import narrow_cases
from tests.support.processes import run_code
from tests.support.rounding import as_float64, assert_same_values

FLOAT8 = [name for name in NARROW if name.startswith("float8")]
PRINT_DIGESTS = """
    import contextlib, json, torch, impl
    from tests.support.digests import narrow_digests
    with {}:
        print(json.dumps(narrow_digests({}, device={!r})))
"""


def test_arrays_keep_their_bits():
    assert narrow_digests(NARROW) == pinned("narrow")


@pytest.mark.parametrize(
    ("context", "dtypes", "environment"),
    [
        ("contextlib.nullcontext((torch.set_num_threads(1), torch.set_flush_denormal(True)))", FLOAT8, {}),
        ("contextlib.nullcontext()", FLOAT8[2:3], {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}),
        ("impl.backends.forced('host_copy')", FLOAT8, {}),
        ("impl.backends.forced('cuda')", FLOAT8, {"TRITON_INTERPRET": "1"}),
    ],
    ids=["flush-to-zero", "generic processor", "host copy", "interpreter"],
)
def test_tensors_have_the_same_bits(context, dtypes, environment):
    found = json.loads(run_code(PRINT_DIGESTS.format(context, dtypes, "cpu"), **environment))
    assert found == {name: each for name, each in pinned("narrow").items() if name.endswith(tuple(dtypes))}


@pytest.mark.parametrize("dtype", FLOAT8[1:3])
def test_the_kernels_compile_to_correctly_rounded_instructions(dtype):
    programs = [rounding_program("float32", dtype, mode) for mode in MODES]
    programs += [rounding_program(dtype, "bfloat16", "nearest"), next(narrow_cases(dtype)).law()]
    for program in programs:
        compiled = dispatch.contiguous_kernel(program.map).compile(GPUTarget("cuda", 80, 32))
        assert compiled.asm["cubin"]
        assert not FORBIDDEN.search(compiled.asm["ptx"])


@pytest.mark.parametrize("dtype", NARROW)
def test_the_other_samplers_round_what_they_draw_in_a_wider_dtype(dtype):
    least = as_float64(every_value(dtype)[1])
    wide = impl.gamma(9999, alpha=0.5, beta=0.3, dtype="float64", seed=0)
    assert_same_values(
        impl.gamma(9999, alpha=0.5, beta=0.3, dtype=dtype, seed=0),
        reference(wide.clip(least), dtype, saturate=True),
    )
    assert_same_values(impl.bernoulli(99, dtype=dtype, seed=0), impl.bernoulli(99, seed=0))
    assert not as_float64(impl.normal(99, std=1e-30, dtype=dtype, seed=0)).any()


@pytest.mark.parametrize("dtype", ["float8_e4m3fnuz", "float4_e2m1fn", torch.float8_e4m3fn], ids=str)
def test_initializers_rows_and_copies(dtype):
    def values(x):
        return as_float64(impl.to_numpy(x))

    def blank(*shape):
        return impl.bernoulli(shape, p=1, dtype=dtype)

    name = str(dtype).removeprefix("torch.")
    for initializer, shape, keywords in [
        (impl.init.kaiming_normal_, (9, 4), {"seed": 0}),
        (impl.init.orthogonal_, (6, 6), {"seed": 0}),
        (impl.init.sparse_, (9, 4), {"sparsity": 0.5, "std": 1, "seed": 0}),
        (impl.init.bilinear_, (2, 1, 4, 4), {}),
        (impl.init.dirac_, (2, 2, 3), {}),
        (impl.init.constant_, (3,), {"val": -1.3}),
        (impl.init.assign_, (2,), {"value": [0.7, -2.6]}),
    ]:
        wide = initializer(np.empty(shape, np.float32), **keywords)
        assert_same_values(values(initializer(blank(*shape), **keywords)), reference(wide, name))
    x = impl.uniform((4, 9), dtype=dtype, seed=0)
    assert_same_values(
        values(impl.uniform_rows([2], (4, 9), dtype=dtype, seed=0).to_dense())[2], values(x)[2]
    )
    assert_same_values(values(impl.shuffle(x, seed=0)), impl.shuffle(values(x), seed=0))
    assert_same_values(
        values(impl.random_crop(x, (2, 3), seed=0)), impl.random_crop(values(x), (2, 3), seed=0)
    )
    assert impl.multinomial(x, 5, seed=0).tolist() == impl.multinomial(values(x), 5, seed=0).tolist()
