"""The machine that a result comes from."""

import os
import platform
import re
from pathlib import Path


def describe_hardware(accelerator: str | None) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    host = f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, {platform.system()}"
    return f"{accelerator}; {host}" if accelerator else host
