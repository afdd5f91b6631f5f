"""The flags of `stretto compare`."""

import argparse
from pathlib import Path


def add_comparison(parser: argparse.ArgumentParser) -> None:
    change = parser.add_mutually_exclusive_group(required=True).add_argument
    change("--base", metavar="REF", help="judge the working tree against this commit")
    change("--patch", type=Path, metavar="FILE", help="judge this patch against the working tree")
    parser.add_argument("--direct", action="store_true", help="run in this process, with no Prefect")
