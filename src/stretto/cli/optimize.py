"""`stretto optimize`."""

import os
from argparse import Namespace

from rich.console import Console

from stretto.cli import flags, gains, headlines, plans, tables, terminal
from stretto.cli.terminal import say
from stretto.flows import order
from stretto.model.branches import PULL_REQUEST_FILE
from stretto.model.reports import Report
from stretto.model.settings import Options
from stretto.phases.optimize.job import open_job
from stretto.phases.pipeline.branching import NewBranch
from stretto.report import summaries, verdicts, wording
from stretto.services.providing import services
from stretto.tasks.direct import Executor

_SHOWN_THRESHOLDS = 3


def run(arguments: Namespace) -> None:
    options = flags.options(Options, arguments)

    def work() -> Report:
        if arguments.direct:
            return order.optimize(arguments.project, options, Executor())
        job = open_job(arguments.project, options)  # bad input is refused before any service has taken seconds to start
        if options.branch is not None and not options.dry_run:
            NewBranch(job.project, options.branch, transpiles=False)
        with services([job.project.folder], arguments.scheduler, job.cluster_size) as runner:
            from stretto.flows.phases import optimize

            return optimize.with_options(task_runner=runner)(str(job.project.folder), options)

    terminal.present(arguments, work, _show)


def show_findings(console: Console, report: Report, is_verbose: bool) -> None:
    """What was changed, and then how each kernel was routed."""
    if report.rewrite is not None:
        gains.show_rewrite(console, report.rewrite, report.dry_run, is_verbose)
    for path in (path for path in report.gpu_paths if path.status == "verified"):  # the others are warnings
        say(console, f"{path}.", "green")
    gains.show_trade_offs(console, report.trade_offs)
    if report.tune is not None:
        gains.show_tune(console, report.tune, report.dry_run)
    if report.diagnosis is not None:
        gains.show_diagnosis(console, report.diagnosis, is_verbose)
    if (profile := report.profile) is not None:
        change = f"{'Would apply' if report.dry_run else 'Applied'} the {profile.name} profile to {profile.manifest}."
        say(console, change if profile.diff else f"{profile.manifest} already has the {profile.name} profile.")
        console.print()
    _show_routing(console, report, is_verbose)


def _show_routing(console: Console, report: Report, is_verbose: bool) -> None:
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


def show_branch(console: Console, report: Report) -> None:
    if (branch := report.branch) is not None:
        terminal.show_table(console, verdicts.commit_rows(branch), ())
        say(console, f"The result is on the branch {branch.name}. Your files and your index are as they were.", "bold")
        say(console, f"The pull request's text is {report.project}/.stretto/{PULL_REQUEST_FILE}")


def _show(console: Console, report: Report, arguments: Namespace) -> None:
    headlines.show_summary(console, summaries.summary(report))
    show_findings(console, report, arguments.verbose)
    if report.lock_wait is not None:
        say(console, wording.lock_wait(report.lock_wait), "dim")
    is_in_place = not report.dry_run and arguments.branch is None
    show_branch(console, report)
    if is_in_place:
        say(console, f"The report and the hand-off for Phase 4 are in {report.project}/.stretto")
    if not arguments.direct and not os.environ.get("PREFECT_API_URL"):
        console.print("`stretto ui` shows this run in the Prefect UI.", style="dim")
    if report.dry_run or arguments.verbose:
        terminal.show_patch(report.patch, stderr=arguments.json)
    terminal.show_warnings(report.warnings, arguments.verbose)
