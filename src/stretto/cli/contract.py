"""`stretto contract`."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from dataclasses import fields

from stretto.cli import plans, terminal
from stretto.engine.contraction.command import ContractCommand
from stretto.engine.contraction.records import ContractOptions
from stretto.engine.contraction.workplace import ThisMachine


def run(arguments: Namespace) -> None:
    options = ContractOptions(**{each.name: getattr(arguments, each.name) for each in fields(ContractOptions)})
    checked = ContractCommand(arguments.network, arguments.shapes, options)
    with redirect_stdout(sys.stderr), terminal.showing_progress():
        # A plan alone is done in the time that the services take to start.
        if arguments.direct or not (options.tune or arguments.scheduler):
            report = checked.run(ThisMachine())
        else:
            from stretto.flows.launch import launch_contract

            report = launch_contract(checked, arguments.scheduler)
    plans.show_plan(terminal.console(stderr=arguments.json), report, arguments.verbose)
    terminal.show_warnings(report.warnings, arguments.verbose)
    if arguments.json:
        terminal.print_json(report)
