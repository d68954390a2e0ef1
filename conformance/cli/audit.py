"""`python -m conformance audit FILE`."""

import argparse
import json
import re
import sys
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from conformance.auditing.api import NAMES, Bernoulli, Cast, Law, law_of
from conformance.auditing.files.checkpoint import Checkpoint, Tensor
from conformance.auditing.files.raw import DTYPES
from conformance.auditing.files.stored import Reading
from conformance.auditing.rounding import ROUNDINGS
from conformance.auditing.tensors import OUTCOMES, Auditor, TensorAudit, printable
from conformance.oracle.formats import FORMATS

FORMAT = 1
STANDARD_OUTPUT = Path("-")
PARAMETERS = {
    "mean": "default: 0",
    "std": "default: 1",
    "low": "default: 0 for uniform, mean - 2 std for truncated_normal",
    "high": "default: 1 for uniform, mean + 2 std for truncated_normal",
    "p": "bernoulli's chance of a one, which for dropout is 1 - rate (default: 0.5)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # Before Python 3.14, argparse takes -1e-3 and -inf for options.
    parser._negative_number_matcher = re.compile(r"-(\.?\d|inf)")
    add = parser.add_argument
    add("file", type=Path, help="a .npy, .npz, .safetensors, torch, text or raw file, an index, or a folder")
    add("distribution", nargs="?", default="uniform", choices=NAMES, help="default: uniform")
    for name, meaning in PARAMETERS.items():
        add(f"--{name}", type=float, help=meaning)
    add("--closed", action="store_true", help="a uniform sample may equal --high")
    add_patterns = partial(add, action="append", default=[], metavar="PATTERN")
    add_patterns("--tensor", help="only these tensors; * stands for any text; repeatable")
    add_patterns("--exclude", help="leave these tensors out; repeatable")
    add("--dtype", choices=DTYPES, help="the format of raw words, of text, or of widened samples")
    add("--byte-order", choices=("little", "big"), default="little", help="of raw words (default: little)")
    add("--input", type=Path, metavar="FILE", help="for cast: the values before they were rounded")
    add("--input-tensor", metavar="NAME", help="the input's tensor, if its name is not the output's")
    add("--input-dtype", choices=FORMATS, help="as --dtype; float32 for raw words and text unless given")
    add("--rounding", choices=ROUNDINGS, help="for cast (default: nearest)")
    add(
        "--level",
        choices=("must", "quality"),
        default="quality",
        help="the level that sets the exit status (default: quality)",
    )
    add(
        "--json",
        nargs="?",
        type=Path,
        const=STANDARD_OUTPUT,
        metavar="FILE",
        help="write every finding to this file, or with none named to standard output",
    )


def main(args: argparse.Namespace) -> int:
    """0 if the samples conform, 1 for a fault at the level asked for, 2 for a misuse or a bad file."""
    try:
        with ExitStack() as files:
            return _audit(args, files)
    except OSError as error:
        return _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, TypeError) as error:
        return _refuse(str(error))


def _audit(args: argparse.Namespace, files: ExitStack) -> int:
    law = _law(args)
    reading = Reading(args.dtype, args.byte_order, is_mask=isinstance(law, Bernoulli))
    checkpoint = files.enter_context(Checkpoint(args.file, reading))
    reading = Reading(args.input_dtype or "float32", args.byte_order, "--input-dtype")
    inputs = files.enter_context(Checkpoint(args.input, reading)) if args.input else None
    tensors = _chosen(checkpoint, args)
    sources = _sources(tensors, inputs, args.input_tensor) if inputs is not None else {}
    _prepare_json(args.json)

    auditor = Auditor(checkpoint, law, args.dtype, inputs)
    # One tensor that was asked for as such gets every finding, and others a line each.
    in_full = len(tensors) == 1 and set(args.tensor) <= {tensors[0].name, tensors[0].key} and not args.exclude
    say = (lambda line: None) if args.json == STANDARD_OUTPUT else (lambda line: print(line, flush=True))
    width, audits = max(len(printable(tensor.name)) for tensor in tensors), []
    for tensor in tensors:
        done = auditor.audit(tensor, sources.get(tensor))
        audits.append(replace(done, is_error=True) if in_full or tensor.name in args.tensor else done)
        if not in_full:
            say(audits[-1].line(args.level, width))
        elif done.audit is not None:
            say(done.audit)
    counts = Counter(done.outcome(args.level) for done in audits)
    if not in_full:
        say(f"{len(audits):,} tensors: {', '.join(f'{counts[o]:,} {o}' for o in OUTCOMES if counts[o])}")
    if checkpoint.left_out:
        say(printable(f"Not read: {', '.join(map(str, checkpoint.left_out))}"))
    # A conversion may drop tensors on purpose, such as tied ones, so this is said and is no fault.
    is_whole = not (args.tensor or args.exclude or args.input_tensor)
    paired = set(sources.values())
    unpaired = [t.name for t in inputs.tensors if t not in paired] if inputs is not None and is_whole else []
    if unpaired:
        say(printable(f"Inputs without an output: {', '.join(unpaired)}"))

    status = _status(args, audits, counts)
    if args.json:
        record = {"format": FORMAT, "ok": status == 0, "level": args.level}
        record |= {"tensors": [done.as_json(args.level) for done in audits]}
        record |= {"not_read": list(map(str, checkpoint.left_out)), "inputs_without_output": unpaired}
        text = json.dumps(record, indent=1) + "\n"
        (sys.stdout.write if args.json == STANDARD_OUTPUT else args.json.write_text)(text)
    return status


def _status(args: argparse.Namespace, audits: list[TensorAudit], counts: Counter[str]) -> int:
    for done in audits:
        if done.outcome(args.level) == "error":
            place = " ".join(filter(None, [str(done.tensor.path), done.tensor.key]))
            names_a_file = done.problem.startswith((f"{done.tensor.path} ", f"{args.input} "))
            return _refuse(done.problem if names_a_file else f"{place}: {done.problem}")
    if counts["skipped"] == len(audits):
        return _refuse(f"{args.file}: no tensor could be audited")
    return 1 if counts["fail"] else 0


def _law(args: argparse.Namespace) -> Law:
    parameters = {name: getattr(args, name) for name in PARAMETERS}
    has_input = args.input is not None
    if args.distribution == "cast" and not has_input:
        raise ValueError("cast needs --input, the values before they were rounded")
    if (args.input_tensor or args.input_dtype) and not has_input:
        raise ValueError("--input-tensor and --input-dtype describe --input, which is not given")
    if args.json and str(args.json) in NAMES:
        raise ValueError(f"--json took {args.json} for its file: put the distribution before it")
    law = law_of(
        args.distribution, parameters, closed=args.closed, rounding=args.rounding, has_input=has_input
    )
    return replace(law, input_dtype=args.input_dtype) if isinstance(law, Cast) else law


def _chosen(checkpoint: Checkpoint, args: argparse.Namespace) -> list[Tensor]:
    excluded = set(checkpoint.chosen(args.exclude, "--exclude"))
    wanted = checkpoint.chosen(args.tensor, "--tensor") if args.tensor else checkpoint.tensors
    if not (tensors := [tensor for tensor in wanted if tensor not in excluded]):
        raise ValueError("--exclude leaves no tensor to audit")
    return tensors


def _sources(tensors: list[Tensor], inputs: Checkpoint, name: str | None) -> dict[Tensor, Tensor]:
    """The input of each output: the one that is named, the only one, or the one of the same name."""
    candidates = inputs.chosen([name], "--input-tensor") if name else inputs.tensors
    if len(candidates) == 1 and (name or len(tensors) == 1):
        return dict.fromkeys(tensors, candidates[0])
    by_name = {tensor.name: tensor for tensor in candidates}
    keys = Counter(tensor.key for tensor in candidates)
    by_key = {tensor.key: tensor for tensor in candidates if tensor.key and keys[tensor.key] == 1}
    return {t: source for t in tensors if (source := by_name.get(t.name) or by_key.get(t.key))}


def _prepare_json(path: Path | None) -> None:
    """Taken for a flag, `--json` would swallow the name of a file of samples."""
    if path is None or path == STANDARD_OUTPUT:
        return
    if path.is_dir() or (path.is_file() and path.stat().st_size and not _is_an_audit(path)):
        raise ValueError(f"{path} is not the JSON of an audit, and will not be overwritten")
    path.parent.mkdir(parents=True, exist_ok=True)


def _is_an_audit(path: Path) -> bool:
    with path.open("rb") as file:
        return re.match(rb'\{\s*"format": \d+,\s*"ok":', file.read(64)) is not None


def _refuse(message: str) -> int:
    print(f"conformance audit: {printable(message)}", file=sys.stderr)
    return 2
