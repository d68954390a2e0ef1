"""The `impl` of a past commit, from git. This module must not import `impl`."""

import io
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
COPIES = ROOT / ".asv/commits"


def git(*arguments: str) -> list[str]:
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).split()


def resolve(name: str) -> str:
    """The full hash of a commit that has `impl`."""
    try:
        (commit,) = git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    except (OSError, subprocess.CalledProcessError):
        raise ValueError(f"{name!r} is not a commit of this repository") from None
    if not git("ls-tree", commit, "impl"):
        raise ValueError(f"commit {name} has no impl")
    return commit


def extract(commit: str) -> Path:
    """A folder that holds the commit's `impl`. It is kept, and with it the kernels that it compiles."""
    folder = COPIES / commit
    if not folder.exists():
        COPIES.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", "--format=zip", commit, "impl"], cwd=ROOT)
        unfinished = Path(tempfile.mkdtemp(dir=COPIES))
        zipfile.ZipFile(io.BytesIO(archive)).extractall(unfinished)
        unfinished.rename(folder)
    return folder


def import_from(folder: Path) -> None:
    """Make `impl` the one in `folder`, in a process that has not imported it."""
    assert "impl" not in sys.modules
    sys.path.insert(0, str(folder))
