"""`stretto optimize`."""

import os
import sys
from argparse import Namespace
from contextlib import redirect_stdout

from rich.console import Console

from stretto.cli import flags, plans, rewrites, tables, terminal, tuning
from stretto.engine.optimization import Optimization, run_directly
from stretto.engine.report import wording
from stretto.engine.report.records import Report

_SHOWN_THRESHOLDS = 3


def run(arguments: Namespace) -> None:
    # Bad input is refused here, before any service has taken seconds to start.
    checked = Optimization(arguments.project, flags.options(arguments))
    with redirect_stdout(sys.stderr), terminal.showing_progress():
        if arguments.direct:
            report = run_directly(checked)
        else:
            from stretto.flows.launch import launch_optimize

            report = launch_optimize(checked, arguments.scheduler)
    _show(terminal.console(stderr=arguments.json), report, arguments)
    terminal.show_warnings(report.warnings, arguments.verbose)
    if arguments.json:
        terminal.print_json(report)


def show_findings(console: Console, report: Report, is_verbose: bool) -> None:
    if (settings := report.settings) is not None:
        simd, gpu = ("enabled" if is_on else "disabled" for is_on in (settings.enable_simd, settings.enable_gpu))
        name = report.profile.name if report.profile else "unchanged"
        console.print(f"Profile {name}, SIMD {simd}, GPU {gpu}", style="dim")
    cpu, card = report.machine.cpu, report.machine.gpu
    devices = [f"{cpu.model} ({cpu.instruction_set or 'NumPy'})" if cpu else "", card.name if card else ""]
    if any(devices):
        console.print(terminal.plain(f"Planned for {' and '.join(filter(None, devices))}", "dim"))
    tables.show_targets(console, report.targets, report.files_scanned, is_verbose)
    for threshold in report.thresholds[: None if is_verbose else _SHOWN_THRESHOLDS]:
        console.print(terminal.plain(wording.threshold(threshold), "dim"))
    plans.show_found(console, report.contractions, is_verbose)
    for plan in report.networks:
        plans.show_plan(console, plan, is_verbose)
    console.print()
    if report.rewrite is not None:
        rewrites.show_rewrite(console, report.rewrite, report.dry_run, is_verbose)
    for path in (path for path in report.gpu_paths if path.status == "verified"):  # the others are warnings
        console.print(terminal.plain(f"{path}.", "green"), soft_wrap=True)
    if report.tune is not None:
        tuning.show_tune(console, report.tune, report.dry_run)
    if (profile := report.profile) is not None:
        if not profile.diff:
            outcome = f"{profile.manifest} already has the {profile.name} profile."
        else:
            outcome = (
                f"{'Would apply' if report.dry_run else 'Applied'} the {profile.name} profile to {profile.manifest}."
            )
        console.print(terminal.plain(outcome), soft_wrap=True)


def _show(console: Console, report: Report, arguments: Namespace) -> None:
    show_findings(console, report, arguments.verbose)
    if not report.dry_run:
        console.print(
            terminal.plain(f"The report and the hand-off for Phase 4 are in {report.project}/.stretto"),
            soft_wrap=True,
        )
    is_measured = (report.rewrite and report.rewrite.verified) or (report.tune and report.tune.outcome == "tuned")
    if is_measured and not report.dry_run:
        console.print("`stretto validate` checks the result, and `stretto revert` undoes it.", style="dim")
    if not arguments.direct and not os.environ.get("PREFECT_API_URL"):
        console.print("`stretto ui` shows this run in the Prefect UI.", style="dim")
    if report.dry_run or arguments.verbose:
        terminal.show_patch(report.patch, stderr=arguments.json)
