"""The process's peak resident memory, from Linux."""

import ctypes
import gc
import re
from pathlib import Path
from typing import Any

from benchmarks.calls import Call


def reset_peak() -> None:
    """Give freed memory back first, or a call could reuse it unseen."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")


def rise(call: Call) -> tuple[int, Any]:
    """The bytes by which the peak rose during `call`, and its result."""
    reset_peak()
    before = _peak()
    result = call()
    return _peak() - before, result


def _peak() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[0])
