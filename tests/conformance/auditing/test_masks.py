import json

import numpy as np
import pytest
import torch

from conformance import audit
from tests.conformance.auditing.saving import saved

N = 2**16
MASK = np.random.default_rng(0).random(N) < 0.9


def failed(x, p=0.9, **keywords):
    return {finding.name for finding in audit(x, "bernoulli", p=p, **keywords).faults()}


def test_a_mask_of_any_type_is_ok_and_so_is_dropouts_output():
    scaled = (torch.from_numpy(MASK) / 0.9).bfloat16()
    for same in MASK, MASK.astype(np.int16), MASK.tolist(), np.where(MASK, 1, -0.0), scaled:
        assert not failed(same)
    assert not failed(scaled.view(torch.int16), dtype="bfloat16")


@pytest.mark.parametrize("p", [0, 1])
def test_a_certain_rate_allows_no_exception(p):
    assert not failed(np.full(N, p), p)
    assert failed(np.r_[np.full(N, p), 1 - p], p) >= {"rate"}


@pytest.mark.parametrize(
    ("x", "findings"),
    [
        (np.r_[MASK, np.nan], {"values"}),
        (MASK / 0.1, {"values"}),
        (np.random.default_rng(0).random(N) < 0.888, {"law"}),
        (np.tile(MASK[:4096], 16), {"repeats", "pairs"}),
        (np.r_[MASK, np.zeros(32, bool)], {"stretches"}),
        (np.r_[MASK, np.ones(400, bool)], {"stretches"}),
    ],
)
def test_each_kind_of_fault_is_found(x, findings):
    assert findings <= failed(x) <= findings | {"law", "order"}


def test_the_rate_of_dropping_is_told_from_that_of_keeping():
    assert str(audit(MASK, "bernoulli", p=0.1)).endswith("These fit p = 0.9.")


@pytest.mark.parametrize(
    ("contents", "options"),
    [
        (saved(np.save, MASK), []),
        (MASK.tobytes(), ["--dtype", "uint8"]),
        (saved(np.savetxt, MASK.reshape(-1, 1024), "%d", ","), []),
        (saved(np.savetxt, MASK, "%d"), ["--dtype", "bfloat16"]),
        ("\n".join(map(str, MASK)), []),
        (json.dumps(MASK.tolist()), []),
    ],
    ids=range(6),
)
def test_files_of_masks(audit_file, contents, options):
    status, output = audit_file("mask", contents, "bernoulli", "--p", "0.9", *options)
    assert (status, f"The rate of ones is {MASK.mean():.6g}." in output) == (0, True)
