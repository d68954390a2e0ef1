"""`python -m conformance audit FILE`."""

import argparse
import re
import sys
from pathlib import Path

from conformance.auditing.files import Unreadable, open_samples
from conformance.auditing.samples import audit_samples, described
from conformance.oracle.distributions import PARAMETERS
from conformance.oracle.formats import FORMATS

DEFAULTS = {
    "mean": "0",
    "std": "1",
    "low": "0 for uniform, mean - 2 std for truncated_normal",
    "high": "1 for uniform, mean + 2 std for truncated_normal",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # Before Python 3.14, argparse takes -1e-3 and -inf for options.
    parser._negative_number_matcher = re.compile(r"-(\.?\d|inf)")
    parser.add_argument("file", type=Path, help="a .npy, .npz, .safetensors or torch file, or raw words")
    parser.add_argument(
        "distribution", nargs="?", default="uniform", choices=PARAMETERS, help="default: uniform"
    )
    for name, default in DEFAULTS.items():
        parser.add_argument(f"--{name}", type=float, help=f"default: {default}")
    parser.add_argument("--closed", action="store_true", help="a uniform sample may equal --high")
    parser.add_argument("--tensor", metavar="NAME", help="the tensor to audit, in a file that holds several")
    parser.add_argument("--dtype", choices=FORMATS, help="the format of raw words, or of widened samples")
    parser.add_argument(
        "--level",
        choices=("must", "quality"),
        default="quality",
        help="the level that sets the exit status (default: quality)",
    )


def main(args: argparse.Namespace) -> int:
    """0 if the samples conform, 1 for a fault at the level asked for, 2 for a misuse or a bad file."""
    parameters = {name: getattr(args, name) for name in DEFAULTS}
    try:
        distribution = described(args.distribution, args.closed, parameters)
        with open_samples(args.file, args.tensor, args.dtype) as samples:
            result = audit_samples(samples, distribution, args.dtype)
    except Unreadable as error:
        return _refuse(f"{args.file} {error}")
    except OSError as error:
        return _refuse(f"{args.file}: {error.strerror or error}")
    except (ValueError, TypeError) as error:
        return _refuse(f"{args.file}: {error}")
    print(result)
    return 1 if result.faults(args.level) else 0


def _refuse(message: str) -> int:
    print(f"conformance audit: {message}", file=sys.stderr)
    return 2
