"""Running a program in a new interpreter."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(*arguments, cwd=ROOT, python=sys.executable, **environment):
    done = subprocess.run(
        [python, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-6000:]
    return done.stdout


def run_code(code, **keywords):
    return run("-c", textwrap.dedent(code), **keywords)
