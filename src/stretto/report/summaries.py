"""The one place that says what a report comes to: its result, its headline and the next step.

The terminal, the pages and Prefect's states all ask here, so they cannot disagree.
"""

from collections.abc import Sequence
from dataclasses import replace

from stretto.base.units import counted, duration, listed
from stretto.model.fleet import ProjectResult
from stretto.model.pipeline import Phase
from stretto.model.reports import BatchReport, Report, RunReport, ValidationReport
from stretto.model.summary import Result, Summary
from stretto.model.validation import AgainstLast
from stretto.model.workloads import Speedup
from stretto.report import gains, verdicts, wording
from stretto.report.advice import Advice, command

LABELS: dict[Result, str] = {
    "faster": "Faster",
    "unchanged": "Unchanged",
    "not_checked": "Not checked",
    "slower": "Slower",
    "failed": "Failed",
}
TROUBLES: tuple[Result, ...] = ("failed", "slower", "not_checked")
_LONGEST_CAUSE = 200
_CONCLUSIVE = ("rewritten", "already_searched", "no_candidates", "tuned", "no_gain")


def summary(report: Report | ValidationReport | ProjectResult | BatchReport) -> Summary:
    match report:
        case BatchReport():
            return _of_batch(report)
        case ProjectResult():
            return report.summary or of_project(report, None)
        case ValidationReport():
            return _of_validation(report)
        case RunReport():
            return _of_run(report, Advice(report))
        case Report():
            return _of_optimization(report, Advice(report))


def of_project(result: ProjectResult, report: RunReport | None) -> Summary:
    """Of a repository in a batch. `report` is its run's, if it got as far as one."""
    advice = Advice(report, is_clone=result.commit is not None) if report else None
    if result.error is not None:
        return _failed(result.error, result.failed_phase, advice.after_failure() if advice else None)
    if report is None or advice is None:
        return _slowdown(result.against_last, None) or _of_timing(result.speedup, [])
    found = _of_run(report, advice)
    if found.result == "faster" and (result.branch or result.patch):
        review = f"Review the branch {result.branch} in {result.clone}." if result.branch else f"Review {result.patch}."
        return replace(found, next_step=" ".join(filter(None, (review, advice.more_time()))))
    return found


def of_error(error: str) -> Summary:
    """Of a run that ended before it had a report."""
    return _failed(error, None, None)


def further_warnings(report: Report | ValidationReport) -> list[str]:
    """Without those that only repeat the headline."""
    told = summary(report).headline.partition(": ")[2].rstrip(".")
    return [each for each in report.warnings if not (told and told in each)]


def gainers(projects: Sequence[ProjectResult]) -> list[ProjectResult]:
    """Those that Stretto's changes make faster, whichever run made the changes."""
    return [each for each in projects if each.status == "ok" and each.speedup and each.speedup.verdict == "faster"]


def _of_optimization(report: Report, advice: Advice) -> Summary:
    if report.error is not None:
        return _failed(report.error, None, advice.after_failure())
    if (speedup := gains.overall_speedup(report)) is not None:
        # No timing covers them all, so the largest leads.
        timed = gains.timed_sources(report)
        found = _of_timing(speedup, [each for each in timed if each.speedup is speedup])
        others = [f"{wording.gain(own)} from {name}" for name, own in timed if own and own is not speedup]
        further = f" There is a further {' and '.join(others)}." if others else ""
        return replace(found, headline=found.headline + further, next_step=advice.after_gain())
    if untimed := gains.timed_sources(report):
        headline = f"Not checked: it behaves the same with {gains.in_words(untimed)}, but was not timed."
        return Summary("not_checked", "not timed", headline, advice.after_gain())
    if report.rewrite is None and report.tune is None:
        is_changed = report.profile is not None and bool(report.profile.diff)
        done = f"the Cargo profile {'would be' if report.dry_run else 'was'} set" if is_changed else "no file changed"
        headline = f"Not checked: {done}, and the program was not run."
        return Summary("not_checked", "not run", headline, advice.after_no_gain())
    profile = " The new Cargo profile's gain was not timed." * bool(report.profile and report.profile.diff)
    headline = f"Unchanged: {_why_no_gain(report)}.{profile}"
    return _unfinished(report, advice) or Summary("unchanged", "no change", headline, advice.after_no_gain())


def _of_run(report: RunReport, advice: Advice) -> Summary:
    if report.error is not None:
        return _failed(report.error, report.failed_phase, advice.after_failure())
    if slower := _slowdown(report.slowdown, advice.after_slowdown()):
        return slower
    found = _of_passed(report.validation or ValidationReport(), gains.sources(report))
    if found.result in ("unchanged", "not_checked") and (unfinished := _unfinished(report, advice)):
        return unfinished
    if found.result == "not_checked":
        is_noisy = (speedup := gains.overall_speedup(report)) is not None and speedup.may_hide_gain
        return replace(found, next_step=advice.after_noise()) if is_noisy else found
    if report.is_unchanged:
        still = f" It is still {found.brief}." * (found.result != "unchanged")
        return Summary("unchanged", "nothing new", f"Unchanged: nothing is new since the last run.{still}")
    if found.result == "unchanged":
        searched = f" {_sentence(why)}" if (why := _why_no_gain(report)) else ""
        return replace(found, headline=found.headline + searched, next_step=advice.after_no_gain())
    return replace(found, next_step=advice.after_gain() if found.result == "faster" else advice.after_loss())


def _of_validation(report: ValidationReport) -> Summary:
    revert = command("revert", report.project or ".")
    if report.error is not None:
        step = f"The edits to {listed(report.wrong_files)} are wrong. {revert} takes them back."
        return _failed(report.error, None, step if report.wrong_files else None)
    if slower := _slowdown(report.against_last, None):
        return slower
    found = _of_passed(report, gains.in_files(report.changed_files))
    return replace(found, next_step=f"{revert} undoes the change.") if found.result == "slower" else found


def _of_passed(report: ValidationReport, sources: list[gains.Source]) -> Summary:
    unfit = next((each for each in report.workloads if each.detail), None)
    if report.speedup is None and unfit is not None:
        return _not_checked(unfit.status, f"`{unfit.name}`: {unfit.detail}")
    if report.speedup is not None and not report.changed_files:  # whatever the clock says, it is as fast as itself
        return Summary("unchanged", "no change", "Unchanged: no file differs from the original.")
    return _of_timing(report.speedup, sources)


def _of_timing(speedup: Speedup | None, sources: list[gains.Source]) -> Summary:
    if speedup is None:
        return _not_checked("not_timed", "no workload could be timed")
    if speedup.may_hide_gain:
        mend = "Run it on a quieter machine, or give it a steadier workload"
        return _not_checked("too_noisy", f"no change shows, but the timings are too noisy to rule one out. {mend}")
    if speedup.verdict == "inconclusive":
        return Summary("unchanged", "no change", "Unchanged: no change in speed beyond the noise.")
    origin = f", from {gains.in_words(sources)}" if sources else ""
    figure = f"{wording.ratio(max(speedup.ratio, 1 / speedup.ratio))}x"
    lead = f"Faster: {figure}" if speedup.verdict == "faster" else f"Slower: it takes {figure} as long"
    return Summary(speedup.verdict, f"{figure} {speedup.verdict}", f"{lead} ({wording.times(speedup)}){origin}.")


def _failed(error: str, phase: Phase | None, step: str | None) -> Summary:
    where = f" in {verdicts.phase_name(phase).replace(': ', ' (')})" if phase else ""
    return Summary("failed", f"{(phase or '').lower()} failed".strip(), f"Failed{where}: {_in_a_line(error)}", step)


def _slowdown(against: AgainstLast | None, step: str | None) -> Summary | None:
    if against is None or not against.is_slower:
        return None
    brief = f"{wording.ratio(1 / against.speedup.ratio)}x slower"
    return Summary("slower", brief, verdicts.against_last(against), step)


def _unfinished(report: Report, advice: Advice) -> Summary | None:
    """If a search ended without an answer."""
    for record in (report.rewrite, report.tune):
        if record is not None and record.outcome not in _CONCLUSIVE:
            found = _not_checked(record.outcome, record.reason)
            steps = {"out_of_budget": advice.more_time(), "too_noisy": advice.after_noise()}
            return replace(found, next_step=steps.get(record.outcome) or found.next_step)
    return None


def _not_checked(outcome: str, reason: str) -> Summary:
    """A reason is a cause and then its mend. That of several workloads has both for each."""
    cause, _, mend = reason.partition("; `")[0].partition(". ")
    headline = f"Not checked: {_in_a_line(cause).rstrip('.')}."
    return Summary("not_checked", outcome.replace("_", " "), headline, _sentence(mend) if mend else None)


def _why_no_gain(report: Report) -> str:
    searches = (each for each in (report.rewrite, report.tune) if each)
    return ", and ".join(each.reason for each in searches if each.outcome not in ("rewritten", "tuned"))


def _of_batch(report: BatchReport) -> Summary:
    projects = report.projects
    by_result = {result: [each for each in projects if summary(each).result == result] for result in LABELS}
    troubles = {LABELS[each]: [own.name for own in by_result[each]] for each in TROUBLES if by_result[each]}
    parts = [_gained(projects), *(f"{label}: {listed(names)}." for label, names in troubles.items())]
    parts += ["Nothing is new since the last run."] * (bool(projects) and all(each.unchanged for each in projects))
    counts = [f"{len(names):,} {label.lower()}" for label, names in troubles.items()]
    brief = ", ".join([f"{len(gainers(projects)):,} of {len(projects):,} gained", *counts])
    if report.error is not None and not by_result["failed"]:
        return Summary("failed", brief, " ".join([report.error, *parts]), "Run it again, and it does what is left.")
    order: tuple[Result, ...] = ("failed", "slower", "faster", "not_checked")
    result: Result = next((each for each in order if by_result[each]), "unchanged")
    first = next((each for trouble in TROUBLES for each in by_result[trouble]), next(iter(by_result["faster"]), None))
    if first is None:
        return Summary(result, brief, " ".join(parts))
    own = summary(first)
    step = own.headline if own.result == "failed" else own.next_step or own.headline
    return Summary(result, brief, " ".join(parts), f"Start with {first.name}. {step}")


def _gained(projects: Sequence[ProjectResult]) -> str:
    tally = f"{len(gainers(projects)):,} of {counted(len(projects), 'project')} gained"
    timed = [each.speedup for each in projects if each.status == "ok" and each.speedup]
    if (saved := sum(each.saved_seconds for each in timed)) <= 0:
        return f"{tally}."
    whole = duration(sum(each.before_seconds for each in timed))
    return f"{tally}, saving {duration(saved)} of the {whole} that the timed workloads took."


def _in_a_line(error: str) -> str:
    first, *others = error.strip().splitlines() or [""]
    # A line that ends in a colon only introduces the cause.
    cause = " ".join([first, *(others[:1] if first.endswith(":") else [])])
    return cause if len(cause) <= _LONGEST_CAUSE else f"{cause[:_LONGEST_CAUSE]}..."


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."
