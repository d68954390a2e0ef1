"""The options that `pytest conformance` and `python -m conformance run` share."""

import argparse
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from conformance.adapter import LEVELS
from conformance.adapters import BUILT_IN
from conformance.harness.backend import TIERS


def backend_name(text: str) -> str:
    module, _, attribute = text.partition(":")
    if text in BUILT_IN or (module and attribute.isidentifier() and not module.endswith(".py")):
        return text
    raise argparse.ArgumentTypeError(
        f"{text!r} is not package.module:Adapter or one of {', '.join(BUILT_IN)}"
    )


def seconds(text: str) -> float:
    if 0 < float(text) < threading.TIMEOUT_MAX:
        return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive, finite number of seconds")


def add_options(add: Callable[..., Any]) -> None:
    repeatable = {"action": "append", "default": []}
    add(
        "--backend",
        type=backend_name,
        metavar="NAME",
        help=f"{', '.join(BUILT_IN)}, or package.module:Adapter; repeatable (default: every impl backend)",
        **repeatable,
    )
    add("--select", metavar="ID", help="only these checks; * stands for any text; repeatable", **repeatable)
    add("--operator", metavar="NAME", help="only this operator's checks; repeatable", **repeatable)
    add("--level", choices=LEVELS, help="run the checks up to this level, and hold the backend to it")
    add("--tier", choices=TIERS, default="quick", help="2^22 draws a law, or 2^30 (default: quick)")
    add("--json", type=Path, metavar="FILE", help="run the failures' reproducers, and write the results here")
    add("--known-failures", type=Path, metavar="FILE", help="use this file in place of the adapter's own")
    add("--backend-python", metavar="PYTHON", help="run the backend with another environment's interpreter")
    add(
        "--call-timeout",
        type=seconds,
        default=120.0,
        metavar="SECONDS",
        help="a call that takes longer has hung (default: 120)",
    )
