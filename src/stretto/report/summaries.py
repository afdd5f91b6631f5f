"""The one place that says what a report comes to: its result, its headline and the next step.

The terminal, the pages and Prefect's states all ask here, so they cannot disagree.
"""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from stretto.base.units import counted, duration, listed
from stretto.model.fleet import ProjectResult
from stretto.model.reports import BatchReport, Report, RunReport, ValidationReport
from stretto.model.summary import Result, Summary
from stretto.model.workloads import Speedup
from stretto.report import gains, verdicts, wording

LABELS: dict[Result, str] = {
    "faster": "Faster",
    "unchanged": "Unchanged",
    "not_checked": "Not checked",
    "slower": "Slower",
    "failed": "Failed",
}
_TROUBLES: tuple[Result, ...] = ("failed", "slower", "not_checked")
_LONGEST_CAUSE = 200
_CONCLUSIVE = ("rewritten", "already_searched", "no_candidates", "tuned", "no_gain")
_QUIETER = "Run it on a quieter machine, or give it a longer workload."


def summary(report: Report | ValidationReport | ProjectResult | BatchReport) -> Summary:
    match report:
        case BatchReport():
            return _of_batch(report)
        case ProjectResult():
            return report.summary or of_project(report, None)
        case ValidationReport():
            return _of_validation(report)
        case RunReport():
            return _of_run(report, _Commands("run", report))
        case Report():
            return _of_optimization(report, _Commands("optimize", report))


def of_project(result: ProjectResult, report: RunReport | None) -> Summary:
    """Of a repository in a batch. `report` is its run's, if it got as far as one."""
    if result.error is not None:
        where = f" in {verdicts.phase_name(result.failed_phase)}" if result.failed_phase else ""
        return Summary("failed", f"Failed{where}: {cause_of(result.error)}")
    if report is None:
        if result.is_slower and result.against_last:
            return Summary("slower", verdicts.against_last(result.against_last))
        return _of_timing(result.speedup, "")
    found = _of_run(report, _Commands("batch", report))
    if found.result == "faster" and report.enough_budget_seconds is None and (result.branch or result.patch):
        step = f"Review the branch {result.branch} in {result.clone}." if result.branch else f"Review {result.patch}."
        return replace(found, next_step=step)
    return found


def cause_of(error: str) -> str:
    """An error in one line."""
    first, *others = error.strip().splitlines() or [""]
    # A line that ends in a colon only introduces the cause.
    cause = " ".join([first, *(others[:1] if first.endswith(":") else [])])
    return cause if len(cause) <= _LONGEST_CAUSE else f"{cause[:_LONGEST_CAUSE]}..."


class _Commands:
    """Those that advice names, ready to be pasted."""

    def __init__(self, name: str, report: Report) -> None:
        self._name, self._report, self._project = name, report, report.project or "."

    def other(self, name: str) -> str:
        return f"`{shlex.join(['stretto', name, self._project])}`"

    def again(self, *more: str, is_dry: bool | None = None) -> str:
        """With this run's flags, and these."""
        report = self._report
        replaced = tuple(f"{each}=" for each in more if each.startswith("--"))
        flags = [each for each in report.flags if not each.startswith(replaced)]
        flags += ["--dry-run"] * (report.dry_run if is_dry is None else is_dry)
        flags += [f"--branch={report.branch.name}-2"] if report.branch else []
        return f"`{shlex.join(['stretto', self._name, self._project, *flags, *more])}`"


def _of_optimization(report: Report, commands: _Commands) -> Summary:
    if report.error is not None:
        return Summary("failed", f"Failed: {cause_of(report.error)}", f"Mend that, and run {commands.again()}.")
    if (speedup := gains.overall_speedup(report)) is not None:
        timed = gains.timed_sources(report)
        largest = next(each for each in timed if each.speedup is speedup)
        others = [
            f"{wording.gain(each.speedup)} from {each.name}" for each in timed if each.speedup and each != largest
        ]
        further = f", and a further {' and '.join(others)}" if others else ""
        headline = f"Faster: {wording.gain(speedup)} from {largest.name} ({wording.times(speedup)}){further}."
        check = f"{commands.other('validate')} checks the result, and {commands.other('revert')} undoes it."
        return Summary("faster", headline, _after_gain(report, commands) or check)
    if report.rewrite is None and report.tune is None:
        is_changed = report.profile is not None and bool(report.profile.diff)
        done = f"the Cargo profile {'would be' if report.dry_run else 'was'} set" if is_changed else "no file changed"
        step = f"{commands.again('--rewrite')} looks for faster code, and measures it."
        return Summary("not_checked", f"Not checked: {done}, and the program was not run.", step)
    return _unfinished(report, commands) or Summary(
        "unchanged", f"Unchanged: {_why_no_gain(report)}.", _after_no_gain(report, commands)
    )


def _of_run(report: RunReport, commands: _Commands) -> Summary:
    if report.error is not None:
        where = f" in {verdicts.phase_name(report.failed_phase)}" if report.failed_phase else ""
        return Summary("failed", f"Failed{where}: {cause_of(report.error)}", f"Mend that, and run {commands.again()}.")
    if (against := report.slowdown) is not None:
        step = f"See what changed since then. {commands.other('diagnose')} shows where the time goes."
        return Summary("slower", verdicts.against_last(against), step)
    speedup = gains.overall_speedup(report)
    found = _of_timing(speedup, gains.in_words(gains.sources(report)))
    if found.result in ("unchanged", "not_checked") and (unfinished := _unfinished(report, commands)):
        return unfinished
    if speedup is None:
        return _untimed(report.validation)
    if found.result == "not_checked" and report.validation and not report.validation.changed_files:
        found = Summary("unchanged", "Unchanged: no file needed a change.")
    if report.is_unchanged and found.result != "not_checked":
        still = f" It is still {found.headline.partition(': ')[2]}" * (found.result != "unchanged")
        return Summary("unchanged", f"Unchanged: nothing is new since the last run.{still}")
    if found.result == "faster":
        step = f"Review the change. {commands.other('revert')} undoes it."
        return replace(found, next_step=_after_gain(report, commands) or step)
    if found.result == "slower":
        step = f"{commands.again('--tune')} measures which build settings suit it."
        return replace(found, next_step=step if report.tune is None else f"{commands.other('revert')} undoes it.")
    if found.result == "unchanged":
        searched = f" {_sentence(_why_no_gain(report))}" if report.rewrite or report.tune else ""
        is_idle = not gains.timed_sources(report)
        return Summary("unchanged", found.headline + searched * is_idle, _after_no_gain(report, commands))
    return found


def _of_validation(report: ValidationReport) -> Summary:
    revert = f"`{shlex.join(['stretto', 'revert', report.project or '.'])}`"
    if report.error is not None:
        step = f"The edits to {listed(report.wrong_files)} are wrong. {revert} takes them back."
        return Summary("failed", cause_of(report.error), step if report.wrong_files else None)
    if report.against_last is not None and report.against_last.is_slower:
        return Summary("slower", verdicts.against_last(report.against_last))
    if report.speedup is None:
        return _untimed(report)
    found = _of_timing(report.speedup, gains.in_words(gains.in_files(report.changed_files)))
    if found.result == "not_checked" and not report.changed_files:
        return Summary("unchanged", "Unchanged: no file needed a change.")
    return replace(found, next_step=f"{revert} undoes the change.") if found.result == "slower" else found


def _of_timing(speedup: Speedup | None, sources: str) -> Summary:
    if speedup is None:
        return _untimed(None)
    if speedup.may_hide_gain:
        return Summary("not_checked", "Not checked: the timings are too noisy to show a change.", _QUIETER)
    if speedup.verdict == "inconclusive":
        return Summary("unchanged", "Unchanged: no change in speed beyond the noise.")
    origin = f" from {sources}" if sources else ""
    figures = f"{wording.gain(speedup)}{origin} ({wording.times(speedup)})"
    return Summary(speedup.verdict, f"{LABELS[speedup.verdict]}: {figures}.")


def _untimed(report: ValidationReport | None) -> Summary:
    unfit = next((each for each in (report.workloads if report else ()) if each.detail), None)
    if unfit is None:
        return Summary("not_checked", "Not checked: no workload could be timed.")
    return _not_checked(f"`{unfit.name}`: {unfit.detail}")


def _unfinished(report: Report, commands: _Commands) -> Summary | None:
    """If a search ended without an answer."""
    for record in (report.rewrite, report.tune):
        if record is not None and record.outcome not in _CONCLUSIVE:
            found = _not_checked(record.reason)
            return replace(found, next_step=_more_time(report, commands) or found.next_step)
    return None


def _not_checked(reason: str) -> Summary:
    """A reason is a cause and then its mend. That of several workloads has one for each."""
    cause, _, mend = reason.partition("; `")[0].partition(". ")
    return Summary("not_checked", f"Not checked: {cause_of(cause).rstrip('.')}.", _sentence(mend) if mend else None)


def _why_no_gain(report: Report) -> str:
    return ", and ".join(each.reason for each in (report.rewrite, report.tune) if each)


def _more_time(report: Report, commands: _Commands) -> str | None:
    if (seconds := report.enough_budget_seconds) is None:
        return None
    return f"{commands.again('--budget', f'{seconds // 60}m')} should give it enough time."


def _after_gain(report: Report, commands: _Commands) -> str | None:
    if report.branch is not None:
        return f"Review the branch {report.branch.name}."
    if report.dry_run:
        return f"Review the patch. {commands.again(is_dry=False)} applies it."
    more = _more_time(report, commands)
    return more and f"The search was cut short. {more}"


def _after_no_gain(report: Report, commands: _Commands) -> str:
    if offered := [each.name for each in report.trade_offs if each.status == "offered"]:
        return f"{commands.again('--allow', ','.join(offered))} takes a trade-off that is faster."
    if report.rewrite is None:
        return f"{commands.again('--rewrite')} looks for faster code."
    if report.tune is None:
        return f"{commands.again('--tune')} searches the build settings too."
    return f"{commands.other('diagnose')} shows where the time goes, and what would help."


def _of_batch(report: BatchReport) -> Summary:
    projects = report.projects
    results = {result: [each for each in projects if summary(each).result == result] for result in LABELS}
    parts = [_gained(projects)]
    parts += [f"{LABELS[each]}: {listed([own.name for own in results[each]])}." for each in _TROUBLES if results[each]]
    if projects and all(each.unchanged for each in projects):
        parts.append("Nothing is new since the last run.")
    if report.error is not None and not results["failed"]:
        return Summary("failed", " ".join([report.error, *parts]), "Run it again. What was finished is not redone.")
    order: tuple[Result, ...] = ("failed", "slower", "faster", "not_checked")
    result: Result = next((each for each in order if results[each]), "unchanged")
    first = next((each for trouble in _TROUBLES for each in results[trouble]), next(iter(results["faster"]), None))
    step = f"Start with {first.name}. {summary(first).next_step or summary(first).headline}" if first else None
    return Summary(result, " ".join(parts), step)


def gainers(projects: Sequence[ProjectResult]) -> list[ProjectResult]:
    """Those that Stretto's changes make faster, whichever run made the changes."""
    return [each for each in projects if each.status == "ok" and each.speedup and each.speedup.verdict == "faster"]


def _gained(projects: Sequence[ProjectResult]) -> str:
    tally = f"{len(gainers(projects)):,} of {counted(len(projects), 'project')} gained"
    timed = [each.speedup for each in projects if each.status == "ok" and each.speedup]
    if (saved := sum(each.saved_seconds for each in timed)) <= 0:
        return f"{tally}."
    return f"{tally}, saving {duration(saved)} of {duration(sum(each.before_seconds for each in timed))} a run."


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."
