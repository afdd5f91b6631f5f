"""The command line's grammar. It uses argparse because `scan` must start in a fraction of a second."""

import argparse
from pathlib import Path

from stretto._version import __version__
from stretto.engine.cargo.profiles import PROFILES


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def _port(text: str) -> int:
    if _count(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text} is not a port")
    return int(text)


def build_parser() -> argparse.ArgumentParser:
    # Without abbreviations, a flag added later cannot break a script that shortened another.
    parser = argparse.ArgumentParser(
        prog="stretto",
        description="Find, benchmark and route the hot kernels of transpiled Rust.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"stretto {__version__}")
    parser.add_argument("-v", "--verbose", action="store_true", help=argparse.SUPPRESS)
    parser.set_defaults(json=False)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        explanation = "show every row with its reason, and the logs"
        added.add_argument("-v", "--verbose", action="store_true", default=argparse.SUPPRESS, help=explanation)
        return added

    _add_optimize(command("optimize", "Run Phase 3: scan, benchmark, route, set the Cargo profile, emit artifacts."))

    scan = command("scan", "List the kernels in a folder or a .rs file. Changes nothing.")
    scan.add_argument("path", nargs="?", type=Path, default=Path(), metavar="PATH")
    scan.add_argument("--json", action="store_true", help="print the report as JSON")

    calibrate = command("calibrate", "Measure this machine's backends into a profile for --machine.")
    calibrate.add_argument(
        "--out", type=Path, default=Path("machine.json"), metavar="FILE", help="default: machine.json"
    )
    calibrate.add_argument(
        "--quick", action="store_true", help="measure small sizes only, and leave the rest to extrapolation"
    )
    calibrate.add_argument("--no-gpu", dest="gpu", action="store_false", help="leave out the GPU")
    calibrate.add_argument("--scheduler", metavar="ADDRESS", help="measure the workers of this Dask cluster instead")

    ui = command("ui", "Serve the Prefect UI over past runs, until Ctrl-C.")
    ui.add_argument("--port", type=_port, default=4200, help="on 127.0.0.1 (default: 4200; 0 takes any free one)")
    return parser


def _add_optimize(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "project",
        nargs="?",
        type=Path,
        default=Path(),
        metavar="PROJECT",
        help="a folder with batuta.toml or Cargo.toml",
    )
    add(
        "--profile",
        type=str.lower,
        choices=list(PROFILES),
        help="the Cargo release profile (default: balanced)",
    )
    for name, shown, default in (("simd", "SIMD", "on"), ("gpu", "the GPU", "off")):
        switch = parser.add_mutually_exclusive_group().add_argument
        switch(
            f"--enable-{name}",
            action="store_true",
            default=None,
            help=f"consider {shown} (default: {default})",
        )
        switch(
            f"--no-{name}",
            dest=f"enable_{name}",
            action="store_false",
            default=None,
            help=f"never select {shown}",
        )
    add(
        "--gpu-threshold",
        type=_count,
        metavar="N",
        help="the least matrix dimension for the GPU (default: 500)",
    )
    add("--no-benchmark", dest="benchmark", action="store_false", help="route by the published rules alone")
    add("--machine", type=Path, metavar="FILE", help="route for a profile written by `stretto calibrate`")
    add("--dry-run", action="store_true", help="show the diff, and write nothing to the project")
    add("--json", action="store_true", help="print the report on stdout, and all else on stderr")
    place = parser.add_mutually_exclusive_group().add_argument
    place("--direct", action="store_true", help="run in this process, with no Prefect or Dask")
    place("--scheduler", metavar="ADDRESS", help="use this Dask scheduler, and start no cluster")
