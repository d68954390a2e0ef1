"""`python -m conformance list`: each check's id, level, operator and rule."""

import argparse

from conformance.checks.catalogue import all_checks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cases", action="store_true", help="give each case a line of its own")


def main(args: argparse.Namespace) -> int:
    rows = {(check.id if args.cases else check.family, check.level): check for check in all_checks()}
    width = max(len(id) for id, _ in rows)
    for (id, level), check in rows.items():
        print(f"{id:{width}}  {level:7}  {check.operator:18}  {check.rule}")
    return 0
