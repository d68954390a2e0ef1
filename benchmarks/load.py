"""How much of the machine other processes took during a run, from Linux."""

import os
from pathlib import Path


def processor_seconds() -> tuple[float, float]:
    """Since boot: the time that went to other processes or guests, and the time that there was."""
    ticks = [int(count) for count in Path("/proc/stat").read_text().split()[1:9]]
    total, idle = (sum(counts) / os.sysconf("SC_CLK_TCK") for counts in (ticks, ticks[3:5]))
    return total - idle - sum(os.times()[:4]), total


def foreign_share(since: tuple[float, float]) -> float:
    foreign, total = (now - then for now, then in zip(processor_seconds(), since, strict=True))
    return max(foreign, 0) / total if total else 0
