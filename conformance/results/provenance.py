"""Where and when a result was measured, and by which code."""

import os
import platform
import re
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

ROOT = Path(__file__).parents[2]


def describe_hardware(accelerator: str | None) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    host = f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, {platform.system()}"
    return f"{accelerator}; {host}" if accelerator else host


def current_date() -> str:
    """The day in UTC, as YYYY-MM-DD."""
    return datetime.now(UTC).date().isoformat()


def current_commit(root: Path = ROOT) -> str | None:
    """This project's commit, with "-dirty" if its code has changed since. None outside a clone.

    A copy without its `.git` can name the commit in `CONFORMANCE_COMMIT`.
    """
    if named := os.environ.get("CONFORMANCE_COMMIT"):
        return named
    # Left to search upwards, git would find the project whose environment holds this package.
    if not (root / ".git").exists() or not shutil.which("git"):
        return None

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=root, capture_output=True, text=True).stdout.strip()

    if not (commit := git("rev-parse", "--verify", "--short", "HEAD")):
        return None
    # Only the code counts: writing one result file must not mark the next.
    return f"{commit}-dirty" if git("status", "--porcelain", "--", "impl", "conformance") else commit
