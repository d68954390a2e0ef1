"""A seed keeps its bits, whatever the process's settings."""

import json

import pytest
import torch

from tests.support.digests import pinned, stream_digests
from tests.support.processes import run_code

PRINT_DIGESTS = """
    import json, torch
    from tests.support.digests import stream_digests
    {}
    print(json.dumps(stream_digests()))
"""


def test_tensors_and_arrays_keep_their_bits():
    assert stream_digests() == pinned("stream")
    assert stream_digests(torch.device("cpu")) == pinned("stream")


@pytest.mark.parametrize(
    ("setting", "environment"),
    [
        ("torch.set_num_threads(1); assert torch.set_flush_denormal(True)", {}),
        ("", {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}),
    ],
    ids=["flush-to-zero on one thread", "generic processor"],
)
def test_settings_change_no_bit(setting, environment):
    assert json.loads(run_code(PRINT_DIGESTS.format(setting), **environment)) == pinned("stream")
