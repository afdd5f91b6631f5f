"""The command line's grammar. It uses argparse because `scan` must start in a fraction of a second."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

from stretto._version import __version__
from stretto.base.urls import redacted
from stretto.cli import values
from stretto.cli.compare_flags import add_comparison
from stretto.model.profiles import PROFILES


def parse(words: Sequence[str]) -> argparse.Namespace:
    # argparse would take the value in `--workload --fast` for a flag of ours.
    joined: list[str] = []
    for word in words:
        if joined[-1:] == ["--workload"]:
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    parser = build_parser()
    arguments, rest = parser.parse_known_args(joined)
    # It also stops taking projects at the first flag, and would repeat the others, credentials and all, in its error.
    if hasattr(arguments, "projects"):
        arguments.projects += [word for word in rest if not word.startswith("-")]
        rest = [word for word in rest if word.startswith("-")]
    if rest:
        parser.error(f"unrecognized arguments: {redacted(' '.join(rest))}")
    return arguments


def build_parser() -> argparse.ArgumentParser:
    # Without abbreviations, a flag added later cannot break a script that shortened another.
    parser = argparse.ArgumentParser(
        prog="stretto",
        description="Make transpiled Rust faster, and check that it behaves the same.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"stretto {__version__}")
    parser.add_argument("-v", "--verbose", action="store_true", help=argparse.SUPPRESS)
    parser.set_defaults(json=False, in_commits=False)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *groups: Callable[[argparse.ArgumentParser], None]) -> Callable[..., object]:
        """Gives the function that adds one more flag."""
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        explanation = "show every row with its reason, and the logs"
        added.add_argument("-v", "--verbose", action="store_true", default=argparse.SUPPRESS, help=explanation)
        for add_group in groups:
            add_group(added)
        return added.add_argument

    summary = "Run Phase 3: scan, benchmark, route, rewrite, tune, set the Cargo profile."
    command("optimize", summary, _add_project, _add_optimize, _add_branch, _add_place)
    summary = "Run Phases 2, 3 and 4, from the first whose inputs have changed."
    command("run", summary, _add_project, _add_pipeline, _add_branch, _add_place)
    command("batch", "Do what `run` does on many folders and git URLs.", _add_fleet, _add_place)
    command("serve", "Do what `run` or `batch` does on a schedule, until Ctrl-C.", _add_fleet, _add_schedule)
    command("status", "Show the phases of a project. Changes nothing.", _add_project, _add_json)

    summary = "Run Phase 4: build the project before and after Phase 3, and compare the two."
    add = command("validate", summary, _add_project, _add_workloads, _add_json)
    add("--direct", action="store_true", help="run in this process, with no Prefect")

    summary = "Show where the workloads spend their time, why, and what would help. Edits nothing."
    add = command("diagnose", summary, _add_project, _add_workloads, _add_json)
    add("--sampler", choices=["perf", "builtin"], help="default: perf where the system allows it")
    add("--out", type=Path, metavar="FOLDER", help="for the page and the profile (default: the project's .stretto)")
    add("--direct", action="store_true", help="run in this process, with no Prefect")

    summary = "Judge a change: whether it behaves the same, and whether it is faster. Changes nothing."
    command("compare", summary, _add_project, add_comparison, _add_workloads, _add_json)

    summary = "Run the workloads on the GPU paths that `optimize` added, and record the verdict."
    add = command("check-gpu", summary, _add_project, _add_json)
    add("--executable", type=Path, metavar="FILE", help="the release binary, where there is no Rust")
    add("--scheduler", metavar="ADDRESS", help="run them on a GPU worker of this Dask cluster")

    add = command("revert", "Restore the files that Stretto has edited.", _add_project)
    add("--dry-run", action="store_true", help="show the diff, and write nothing")
    add("--keep-edited", action="store_true", help="pass over files that have been edited since")

    add = command("scan", "List the kernels in a folder or a .rs file. Changes nothing.", _add_json)
    add("path", nargs="?", type=Path, default=Path(), metavar="PATH")

    add = command("calibrate", "Measure this machine's backends into a profile for --machine.")
    add("--out", type=Path, default=Path("machine.json"), metavar="FILE", help="default: machine.json")
    add("--quick", action="store_true", help="measure small sizes only, and leave the rest to extrapolation")
    add("--no-gpu", dest="gpu", action="store_false", help="leave out the GPU")
    add("--trueno", action="store_true", help="also build and measure Trueno's backends")
    add("--scheduler", metavar="ADDRESS", help="measure the workers of this Dask cluster instead")

    summary = "Plan the order of a tensor contraction, and with --tune time the best orders."
    command("contract", summary, _add_contract, _add_place)
    command("doctor", "Say what is installed, what is missing, and how to get it.", _add_json)

    add = command("clean", "Remove old clones, reports and caches from Stretto's own folders.", _add_json)
    add("--dry-run", action="store_true", help="say what would go, and remove nothing")
    add("--keep-days", type=values.positive, metavar="N", help="remove all that has not been used for so many days")

    add = command("ui", "Serve the Prefect UI over past runs, until Ctrl-C.")
    add("--port", type=values.port, default=4200, help="on 127.0.0.1 (default: 4200; 0 takes any free one)")
    return parser


def _add_project(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "project",
        nargs="?",
        type=Path,
        default=Path(),
        metavar="PROJECT",
        help="a folder with batuta.toml or Cargo.toml",
    )


def _add_workloads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workload",
        dest="workloads",
        action="append",
        default=[],
        metavar="'ARGS'",
        help="arguments to run the program with; repeatable (default: the config's workloads, or no arguments)",
    )
    parser.add_argument("--bin", dest="binary", metavar="NAME", help="the binary to run, if there are several")


def _add_pipeline(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--transpiler",
        metavar="NAME",
        help="depyler, py2many, auto, none, or a command (default: the config's, or none)",
    )
    add("--force", action="store_true", help="run every phase, even if nothing has changed")
    _add_optimize(parser)


def _add_branch(parser: argparse.ArgumentParser) -> None:
    explanation = "put the result on this new git branch, a commit for each rule, and leave your files as they are"
    parser.add_argument("--branch", metavar="NAME", help=explanation)


def _add_fleet(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("projects", nargs="*", metavar="PROJECT", help="a folder, or a git URL with an optional #REF")
    add("--from", dest="fleet", type=Path, metavar="FILE", help="a fleet file, or a folder or URL on each line")
    add("--jobs", type=values.positive, metavar="N", help="how many repositories to work on at once")
    add("--out", type=Path, metavar="FOLDER", help="for the reports and patches (default: in Stretto's own folder)")
    add("--branch", metavar="NAME", help="also commit a git URL's result to this branch of Stretto's clone")
    add(
        "--timeout",
        dest="timeout_seconds",
        type=values.seconds,
        metavar="TIME",
        help="for one repository (default: 1h)",
    )
    add("--max-size", dest="max_size_mib", type=values.size, metavar="SIZE", help="of one's files (default: 256M)")
    add(
        "--max-memory",
        dest="max_memory_mib",
        type=values.size,
        metavar="SIZE",
        help="for one (default: half the worker's)",
    )
    _add_pipeline(parser)


def _add_schedule(parser: argparse.ArgumentParser) -> None:
    add, when = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    when("--cron", metavar="'FIELDS'", help="such as '0 2 * * *' for two o'clock every night")
    when("--interval", type=values.seconds, metavar="TIME", help="such as 30m or 24h")
    add("--timezone", metavar="ZONE", help="such as Europe/Berlin (default: UTC)")
    add("--name", help="of the deployment (default: from the project or the fleet file)")
    add("--port", type=values.port, default=4200, help="for Stretto's own server, on 127.0.0.1 (default: 4200)")
    add("--scheduler", metavar="ADDRESS", help="use this Dask scheduler, and start no cluster")


def _add_optimize(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--rewrite", action="store_true", help="build and run the code, and keep the edits that are equal and faster")
    add(
        "--float",
        dest="floats",
        type=str.lower,
        choices=["exact", "relaxed"],
        help="whether --rewrite keeps every bit (default), or may reorder sums within a tolerance",
    )
    add("--tolerance", type=values.share, metavar="X", help="for --float relaxed (default: 1e-9, or 1e-4 with f32)")
    add("--propose", type=values.proposer, metavar="COMMAND", help="let --rewrite judge this command's patches too")
    add(
        "--propose-timeout",
        dest="propose_seconds",
        type=values.seconds,
        metavar="TIME",
        help="for one answer (default: 2m)",
    )
    add("--tune", action="store_true", help="build and run the code, and keep the fastest build settings")
    add("--target-cpu", metavar="NAME", help="let --tune build for this processor alone, such as native")
    add(
        "--allow",
        type=values.trade_offs,
        action="extend",
        metavar="NAMES",
        help="keep these if they are faster, at their price: allocator, hasher, abort, or none",
    )
    _add_workloads(parser)
    add(
        "--budget",
        dest="budget_seconds",
        type=values.seconds,
        metavar="TIME",
        help="stop trying things after, say, 90s or 5m",
    )
    add("--threads", type=values.positive, metavar="N", help="the most threads that a rewritten kernel may use")
    add(
        "--profile",
        type=str.lower,
        choices=list(PROFILES),
        help="the Cargo release profile (default: balanced)",
    )
    for name, shown, default in (("simd", "SIMD", "on"), ("gpu", "the GPU", "off")):
        _add_switch(parser, name, f"consider {shown} (default: {default})", f"never select {shown}")
    add(
        "--gpu-threshold",
        type=values.count,
        metavar="N",
        help="the least matrix dimension for the GPU (default: 500)",
    )
    add(
        "--trueno",
        type=str.lower,
        choices=["off", "auto", "always"],
        help="use Trueno for f32 products: never (default), where it is fastest, or wherever it can run",
    )
    add("--no-benchmark", dest="benchmark", action="store_false", help="route by the published rules alone")
    add("--machine", type=Path, metavar="FILE", help="route for a profile written by `stretto calibrate`")
    add("--dry-run", action="store_true", help="show the diff, and write nothing to the project")


def _add_contract(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("network", metavar="NETWORK", help="a JSON file, or an einsum equation such as 'ab,bc,c->a'")
    add(
        "--shapes",
        type=values.shape,
        nargs="+",
        default=[],
        metavar="SHAPE",
        help="the equation's, such as 64x32 32x8 8",
    )
    add("--dtype", default="f32", metavar="TYPE", help="f32 (default), f64, c64 or c128")
    add("--gpu-memory", metavar="SIZE", help="plan for a GPU with this much, such as 40G, or for a card such as H100")
    add("--sc-target", type=float, metavar="X", help="log2 of the most elements in a result (default: from the memory)")
    add("--tc-weight", type=float, default=1.0, metavar="X", help="of arithmetic in the score (default: 1)")
    add("--sc-weight", type=float, default=1.0, metavar="X", help="of exceeding the target, for omeco (default: 1)")
    add("--rw-weight", type=float, metavar="X", help="of memory traffic (default: as last tuned, or 10 on a GPU, or 0)")
    add("--planner", type=str.lower, default="auto", choices=["auto", "omeco", "cotengra", "greedy"])
    add("--tune", action="store_true", help="plan for several weights, time the finalists, and check the fastest")
    add("--budget", dest="budget_seconds", type=values.seconds, metavar="TIME", help="default: 60s, or 10m with --tune")
    add("--seed", type=values.count, default=0, metavar="N", help="for other restarts of the search")
    _add_switch(parser, "gpu", "warn if there is no GPU (default: use any)", "plan for the CPU")


def _add_switch(parser: argparse.ArgumentParser, name: str, on: str, off: str) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add(f"--enable-{name}", action="store_true", default=None, help=on)
    add(f"--no-{name}", dest=f"enable_{name}", action="store_false", default=None, help=off)


def _add_place(parser: argparse.ArgumentParser) -> None:
    _add_json(parser)
    place = parser.add_mutually_exclusive_group().add_argument
    place("--direct", action="store_true", help="run in this process, with no Prefect or Dask")
    place("--scheduler", metavar="ADDRESS", help="use this Dask scheduler, and start no cluster")


def _add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the report on stdout, and all else on stderr")
