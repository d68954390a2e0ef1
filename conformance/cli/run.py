"""`python -m conformance run`: pytest on the installed checks, apart from the user's own configuration."""

import argparse
import os
from pathlib import Path

import pytest

from conformance.runner.options import add_options

PACKAGE = Path(__file__).parents[1]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser.add_argument)
    parser.epilog = "Other options, such as --junitxml FILE, -m quality, -x and -v, go to pytest."


def main(argv: list[str], parser: argparse.ArgumentParser) -> int:
    parser.parse_known_args(argv)
    os.environ.pop("PYTEST_ADDOPTS", None)
    os.environ.pop("PYTEST_PLUGINS", None)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    apart = ["-c", os.devnull, f"--rootdir={PACKAGE}", f"--confcutdir={PACKAGE}"]
    plain = ["-p", "no:cacheprovider", "-p", "no:unraisableexception", "--no-header", "--quiet"]
    without_percentages = ["-o", "console_output_style=classic"]
    return pytest.main([str(PACKAGE), *apart, *plain, *without_percentages, *argv])
