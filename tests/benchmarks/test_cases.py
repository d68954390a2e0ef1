"""Every case runs, and ours and the peers' calls do the same job."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import impl
from benchmarks import calls, tables
from benchmarks.case import Case
from benchmarks.inputs import Inputs
from benchmarks.operators import BLOCKS, CONVERSIONS, DISTINCT, OPERATORS

# Few enough values that none of the random patterns is a NaN, which the libraries count differently.
TINY = 24
CASES = {
    replace(entry.case, elements=TINY, device="cpu"): None
    for device in ("cpu", "cuda")
    for entry in tables.entries(device)
}
EXACT = {
    *DISTINCT,
    *CONVERSIONS,
    *BLOCKS,
    "init.assign_",
    "init.eye_",
    "init.dirac_",
    "init.bilinear_",
    "init.ones_",
}
EXACT = {name for name in EXACT if "stochastic" not in name}


def arrays(case, library):
    with calls.context(case, library):
        result = calls.prepare(case, library)()
    if isinstance(result, torch.nn.Module):
        result = tuple(result.parameters())
    return [impl.to_numpy(part) for part in (result if isinstance(result, tuple) else [result])]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_each_peer_gives_our_shape_and_dtype(case):
    ours, peers = arrays(case, "impl"), calls.libraries(case)[1:]
    assert "torch" in peers
    if case != Case(case.operator, TINY):
        peers = [peer for peer in peers if peer != "jax"]  # It compiles each case, which is slow.
    for peer in peers:
        for mine, theirs in zip(ours, arrays(case, peer), strict=True):
            if case.operator == "to_string":
                assert mine.dtype.kind == theirs.dtype.kind == "U"
                continue
            dtype = np.int32 if peer == "jax" and mine.dtype == np.int64 else mine.dtype
            assert (theirs.shape, theirs.dtype) == (mine.shape, dtype), peer
            if case.operator in EXACT:
                np.testing.assert_array_equal(theirs.astype(float), mine.astype(float), peer)


def test_every_public_operator_is_timed():
    timed = {name for operator in OPERATORS.values() for name in operator.impl.__code__.co_names}
    timed |= {name.removeprefix("init.") for name in OPERATORS}
    not_operators = {"Generator", "InitializationError", "SelectedRows", "backends", "init", "manual_seed"}
    not_operators |= {"deferred", "reset"}  # Parts of `initialize`; see also `benchmarks.large_models`.
    assert {*impl.__all__, *impl.init.__all__} - timed == not_operators - {"init"}


@pytest.mark.parametrize(
    ("layout", "strides"), [("contiguous", (6, 1)), ("transposed", (1, 4)), ("sliced", (12, 2))]
)
def test_ours_and_the_peers_get_the_same_layout(layout, strides):
    case = Case("uniform out=", TINY, layout=layout)
    for name in ("out", "x"):
        tensor, array = (getattr(Inputs(case, library), name)() for library in ("impl", "numpy"))
        assert (tensor.shape, tensor.stride()) == ((4, 6), strides)
        assert (array.shape, array.strides) == ((4, 6), (2 * strides[0], 2 * strides[1]))


@pytest.mark.parametrize("library", ["impl", "torch", "numpy", "jax"])
def test_an_in_place_call_reuses_its_memory(library):
    def address(result):
        return result.unsafe_buffer_pointer() if library == "jax" else impl.to_numpy(result).ctypes.data

    call = calls.prepare(Case("uniform out=", TINY), library)
    first = call()
    before = address(first)
    assert address(call()) == before


def test_a_fill_in_an_override_goes_through_impl():
    case, drawn = Case("uniform in override", TINY), {}
    for library in ("impl", "torch"):
        torch.manual_seed(0)
        drawn[library] = arrays(case, library)[0].tobytes()
    torch.manual_seed(0)
    assert drawn["impl"] == arrays(Case("uniform out=", TINY), "impl")[0].tobytes() != drawn["torch"]
