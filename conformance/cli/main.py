"""`python -m conformance`: run the suite, list its checks, audit files, or compare or render results."""

import argparse
import importlib

from conformance.cli.extra import require

# Each command's module, its summary, and what it needs of the extra.
COMMANDS = {
    "run": ("conformance.cli.run", "check backends", ["pytest", "tqdm"]),
    "list": ("conformance.cli.list", "list the checks", ["tqdm"]),
    "audit": ("conformance.cli.audit", "test files of samples against a law", []),
    "compare": (
        "conformance.cli.compare",
        "list what changed between two result files",
        ["pydantic", "tqdm"],
    ),
    "report": ("conformance.cli.report", "render result files as one page", ["jinja2", "pydantic", "tqdm"]),
}


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance")
    summaries = "; ".join(f"{name}: {summary}" for name, (_, summary, _) in COMMANDS.items())
    parser.add_argument("command", choices=COMMANDS, help=summaries)
    name = parser.parse_args(argv[:1]).command
    module, summary, needs = COMMANDS[name]
    try:
        require(*needs, error=ImportError)
    except ImportError as error:
        parser.exit(4, f"{parser.prog} {name}: {error}\n")
    command = importlib.import_module(module)
    parser = argparse.ArgumentParser(prog=f"{parser.prog} {name}", description=summary, allow_abbrev=False)
    command.add_arguments(parser)
    if name == "run":
        return command.main(argv[1:], parser)
    return command.main(parser.parse_intermixed_args(argv[1:]))
