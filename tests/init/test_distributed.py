"""Real process groups, on loopback. The scenarios themselves are in `scenarios.py`."""

import re

from tests.init import scenarios
from tests.init.ranks import LOOPBACK
from tests.support.processes import ROOT, run

SIZES = (1, 2, 3, 4)


def test_every_scenario_on_every_size(tmp_path):
    printed = run("-m", "tests.init.ranks", tmp_path, *SIZES).splitlines()
    assert [line for line in printed if line.startswith("passed")] == [
        f"passed on {size}: {scenario.__name__}" for size in SIZES for scenario in scenarios.for_size(size)
    ]


def test_the_example_trains_under_torchrun():
    torchrun = [
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr",
        "127.0.0.1",
        "--nproc-per-node",
        "2",
    ]
    printed = run(*torchrun, "examples/sharded_training.py", PYTHONPATH=str(ROOT), **LOOPBACK)
    assert "2 ranks hold the single-process model, bit for bit" in printed
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", printed)]
    assert len(losses) == 5
    assert losses[-1] < losses[0] - 0.5
