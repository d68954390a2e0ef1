"""Run every scenario on real process groups: `python -m tests.init.ranks FOLDER [SIZE ...]`.

Ranks are forked from one process that has imported everything, which saves seconds for each.
"""

import datetime
import os
import sys
from pathlib import Path

import torch
from torch import distributed

from tests.init import scenarios, support

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}


def run_rank(rank, size, folder):
    store, timeout = f"file://{folder}/store-{size}", datetime.timedelta(seconds=120)
    distributed.init_process_group("gloo", store, timeout, size, rank)
    for scenario in scenarios.for_size(size):
        scenario()
        if rank == 0:
            print(f"passed on {size}: {scenario.__name__}", flush=True)
    distributed.barrier()
    distributed.destroy_process_group()


def main(folder, *sizes):
    os.environ.update(LOOPBACK)
    torch.set_num_threads(1)
    for build in support.MODELS:
        scenarios.single_process(build)
    for size in map(int, sizes):
        torch.multiprocessing.start_processes(
            run_rank, (size, Path(folder).resolve()), size, start_method="fork"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
