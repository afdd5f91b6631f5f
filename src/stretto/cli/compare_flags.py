"""The flags of `stretto compare`."""

import argparse
import re
from pathlib import Path


def add_comparison(parser: argparse.ArgumentParser) -> None:
    change = parser.add_mutually_exclusive_group(required=True).add_argument
    change("--base", metavar="REF", help="judge the working tree against this commit")
    change("--patch", type=Path, metavar="FILE", help="judge this patch against the working tree")
    add = parser.add_argument
    explanation = "exit with 1 if the change makes the workloads take more than this much longer"
    add("--fail-if-slower", type=_percent, metavar="PERCENT", help=explanation)
    add("--markdown", type=Path, metavar="FILE", help="also write the result there, for a pull request")
    add("--direct", action="store_true", help="run in this process, with no Prefect")


def _percent(text: str) -> float:
    if (found := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?%?", text.strip())) is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage of 0 or more, such as 5")
    return float(found[1])
