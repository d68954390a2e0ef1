"""The options that `pytest conformance` and `python -m conformance run` share."""

import argparse
from collections.abc import Callable
from pathlib import Path

from conformance.adapter import LEVELS
from conformance.adapters import BUILT_IN
from conformance.harness.backend import TIERS
from conformance.runner.settings import CALL_TIMEOUT, Settings, backend_name


def add_options(add: Callable[..., object]) -> None:
    repeatable = {"action": "append", "default": []}
    add(
        "--backend",
        metavar="NAME",
        help=f"{', '.join(BUILT_IN)}, or package.module:Adapter; repeatable (default: every impl backend)",
        **repeatable,
    )
    add("--select", metavar="ID", help="only these checks; * stands for any text; repeatable", **repeatable)
    add("--operator", metavar="NAME", help="only this operator's checks; repeatable", **repeatable)
    add("--require", metavar="OPERATOR", help="fail where this is unsupported; repeatable", **repeatable)
    add("--level", choices=LEVELS, help="run the checks up to this level, and hold the backend to it")
    add("--tier", choices=TIERS, default="quick", help="2^22 draws a law, or 2^30 (default: quick)")
    add("--json", type=Path, metavar="FILE", help="run the failures' reproducers, and write the results here")
    add("--known-failures", type=Path, metavar="FILE", help="use this file in place of the adapter's own")
    add(
        "--write-known-failures",
        type=Path,
        metavar="FILE",
        help="add the failures here, and drop stale entries",
    )
    add("--backend-python", metavar="PYTHON", help="run the backend with another environment's interpreter")
    add(
        "--call-timeout",
        type=float,
        default=CALL_TIMEOUT,
        metavar="SECONDS",
        help="a call that takes longer has hung (default: 120)",
    )


def settings_of(options: argparse.Namespace) -> Settings:
    """Raises `ValueError` for options that make no sense, alone or together."""
    known, written = options.known_failures, options.write_known_failures
    if len(set(map(backend_name, options.backend))) != 1 and (known or written):
        raise ValueError("a known-failures file belongs to one backend: give --backend once")
    if options.json and options.json.resolve() in [path.resolve() for path in (known, written) if path]:
        raise ValueError(f"--json would overwrite the known-failures file {options.json}")
    is_first_write = known and written and known.resolve() == written.resolve() and not known.exists()
    return Settings(
        options.select,
        options.operator,
        options.require,
        options.level,
        options.tier,
        None if is_first_write else known,
        options.backend_python,
        options.call_timeout,
        reproduce=options.json is not None,
    )
