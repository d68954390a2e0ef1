"""What can be known of the Triton kernels with no GPU: their logic, and the instructions they compile to."""

import contextlib
import re
from unittest import mock

import numpy as np
import pytest
import torch

from impl.arrays import transfer
from impl.backends import selection
from impl.core.formats import BFLOAT16, FLOAT16
from impl.maps.casts import rounding_program
from impl.maps.rounding import MODES
from impl.maps.samplers import WORDS
from impl.ops.random.bernoulli import bernoulli_law
from tests.support.laws import CASES
from tests.support.maps import mixture
from tests.support.processes import run

pytest.importorskip("triton")

from triton.backends.compiler import GPUTarget

from impl.backends.cuda import dispatch, unique_passes

# Without a rounding mode, the assembler may fuse a multiply and an add.
FORBIDDEN = re.compile(
    r"\b(fma\.\S+|mad\.\S*f(16|32|64)|\S+\.approx\S*|\S+\.ftz\S*|div\.full\S*"
    r"|(mul|add|sub)\.b?f(16|32|64)\S*)"
)


def kernels():
    """Each kernel, each map, and each branch that recording a map can take."""
    named = (
        "unit",
        "symmetric",
        "lopsided",
        "subnormal",
        "standard",
        "default",
        "torch-weights",
        "half",
        "far",
    )
    by_law = {str(case): case.law().map for case in CASES if case.name in named}
    maps = {name: each for name, each in by_law.items() if "bfloat16" in name or "uniform" in name}
    maps |= {"words": WORDS.map, "bernoulli": bernoulli_law("bool", 0.5).map}
    maps["several operands"] = mixture(random=True).map
    maps["constant"] = bernoulli_law("float64", 1.0).map
    for source, dtype in (("float32", "bfloat16"), ("float32", "float16")):
        maps |= {f"{source}-{dtype}-{mode}": rounding_program(source, dtype, mode).map for mode in MODES}
    for source, dtype in (("float16", "float64"), ("float64", "bfloat16"), ("int64", "float32")):
        maps[f"{source}-{dtype}"] = rounding_program(source, dtype, "nearest").map
    found = {name: dispatch.contiguous_kernel(each) for name, each in maps.items()}

    for flags in [(False, False, False), (True, False, False), (False, True, True), (True, False, True)]:
        found[f"tiles-{flags}"] = dispatch.tile_kernel(maps["normal-standard-bfloat16"], 2, 32, *flags)
    passes = [("mark", 0), ("merge", 0), ("rank", 0), ("find_firsts", 0), ("find_firsts", 1)]
    for name, variant in [*passes, ("count_keys", 4), ("count_keys", 8), ("look_up", 8)]:
        found[f"{name}-{variant}"] = unique_passes.kernel(
            name, FLOAT16 if variant else BFLOAT16, True, variant
        )
    return found


@pytest.mark.parametrize("architecture", [80, 90])
@pytest.mark.parametrize("name", kernels())
def test_a_kernel_compiles_to_correctly_rounded_instructions(name, architecture):
    compiled = kernels()[name].compile(GPUTarget("cuda", architecture, 32))
    assert compiled.asm["cubin"]
    assert not FORBIDDEN.search(compiled.asm["ptx"])


def test_the_search_finds_what_triton_does_by_default():
    fused = kernels()["normal-standard-bfloat16"].compile(GPUTarget("cuda", 90, 32), fusion=True)
    assert FORBIDDEN.search(fused.asm["ptx"])
    for line in ("mul.f32 a", "add.f32 a", "sqrt.approx.f32 a", "add.rn.ftz.f32 a", "div.full.f32 a"):
        assert FORBIDDEN.search(line)


@pytest.mark.parametrize("part", ["unique", "not unique"])
def test_the_interpreter_gives_the_cpus_bits(part):
    assert " passed" in run("-m", "pytest", "-q", "tests/backends/devices", "-k", part, TRITON_INTERPRET="1")


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError("Failed to find C compiler"),
        PermissionError("cache"),
        ImportError("failed to map segment"),
        None,
    ],
)
def test_a_triton_that_cannot_start_leaves_cuda_to_the_host_copy(monkeypatch, error):
    driver = mock.Mock(**{"active.get_current_target.side_effect": error})
    monkeypatch.setattr("triton.runtime.driver", driver)
    with pytest.warns(RuntimeWarning, match=f"host copy.*{error}") if error else contextlib.nullcontext():
        assert selection.triton_runs_here.__wrapped__() is (error is None)


@pytest.mark.parametrize("size", [10, 2**23])
def test_only_pinned_memory_is_copied_without_waiting(monkeypatch, size):
    """CUDA does not promise to have read pageable memory when an asynchronous copy returns."""
    pinned, copies = torch.empty(0), []
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda _: pinned)
    monkeypatch.setattr(
        torch.Tensor, "to", lambda x, _, non_blocking: copies.append((x is pinned, non_blocking))
    )
    transfer.upload(np.zeros(size, np.int8), torch.device("cuda"))
    assert copies == [(size == 10, size == 10)]
