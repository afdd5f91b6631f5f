"""Turns parsed arguments into the engine's options."""

from argparse import Namespace
from dataclasses import asdict, fields
from typing import TYPE_CHECKING

from stretto.engine.project.settings import Options, RunOptions

if TYPE_CHECKING:
    from stretto.engine.fleet.batching import BatchOptions


def options(arguments: Namespace) -> Options:
    """Each flag is stored under the name of its field."""
    given = {each.name: getattr(arguments, each.name) for each in fields(Options)}
    given["machine"] = arguments.machine and str(arguments.machine.absolute())
    given["workloads"] = tuple(arguments.workloads)
    return Options(**given)


def run_options(arguments: Namespace) -> RunOptions:
    return RunOptions(**asdict(options(arguments)), transpiler=arguments.transpiler, force=arguments.force)


def batch_options(arguments: Namespace) -> "BatchOptions":
    from stretto.engine.fleet.batching import BatchOptions

    given = {each.name: getattr(arguments, each.name) for each in fields(BatchOptions)}
    given["out"] = arguments.out and str(arguments.out.absolute())
    return BatchOptions(**given)


def fleet_path(arguments: Namespace) -> str | None:
    return str(arguments.fleet.absolute()) if arguments.fleet else None
