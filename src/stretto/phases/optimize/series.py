"""Splits Phase 3's changes into commits, for `--branch`. Each is a version that was built along the way."""

from collections.abc import Iterator
from contextlib import suppress

from stretto.base import progress
from stretto.base.files import Contents, content_of
from stretto.base.stored import dump_record
from stretto.model.branches import SERIES_FILE, Commit, Series
from stretto.model.changes import contents_after
from stretto.model.reports import Report
from stretto.model.workloads import Speedup
from stretto.phases.optimize.job import Job
from stretto.phases.optimize.output import Applied
from stretto.phases.optimize.profiling import Profiled
from stretto.report import commit_messages
from stretto.search.confirmation import Kept
from stretto.search.rewritten import Rewritten
from stretto.search.rule_by_rule import rule_by_rule
from stretto.search.sources import Sources
from stretto.trade_offs.stage import Traded
from stretto.trials import timing
from stretto.trials.baseline import Baseline, DivergedError
from stretto.trials.original import Original
from stretto.trials.testbed import Build

_FEWEST_ROUNDS, _TIMING_SECONDS = 5, 2.0


def split_into_commits(
    job: Job, profiled: Profiled | None, rewritten: Rewritten | None, traded: Traded, applied: Applied
) -> None:
    report, final = applied.report, contents_after(applied.edits)
    with progress.stage("Making a commit for each rule"):
        states = list(_rewriting(profiled, rewritten, report)) if profiled and rewritten else []
    if any(each.status == "kept" for each in traded.records):
        traded_in = {**traded.contents, **contents_after(list(traded.changes.values()))}
        states.append((commit_messages.for_trade_offs(report), traded_in))
    states.append((commit_messages.for_tuning(report), final))

    originals = {each.path.resolve(): each.before for each in applied.edits}
    originals = {path.resolve(): content_of(path) for _, contents in states for path in contents} | originals
    before = {job.project.relative(path): content for path, content in originals.items()}
    series, last = Series(before=before), before
    for commit, contents in states:
        files = before | {job.project.relative(path.resolve()): content for path, content in contents.items()}
        if files != last:
            series.steps.append((commit, last := files))
    job.project.write_artifact(SERIES_FILE, dump_record(series))


def _rewriting(profiled: Profiled, rewritten: Rewritten, report: Report) -> Iterator[tuple[Commit, Contents]]:
    original, locks = rewritten.original, contents_after(rewritten.lock_changes)
    if original is None or rewritten.kept is None or profiled.survey is None:
        return
    yield commit_messages.for_profile(report), original.version.contents
    if kept := rewritten.by_rules if rewritten.proposed else rewritten.kept:
        yield from _rules(original, profiled.survey.sources, kept, rewritten, report)
        yield commit_messages.for_offloads(report), {**kept.trial.version.contents, **locks}
    for proposal, contents in rewritten.proposed:
        yield commit_messages.for_proposal(proposal), {**contents, **locks}


def _rules(
    original: Original, sources: Sources, kept: Kept, rewritten: Rewritten, report: Report
) -> Iterator[tuple[Commit, Contents]]:
    last = original.baseline.build
    for step in rule_by_rule(original, sources, kept):
        is_whole = last is original.baseline.build and rewritten.kept and step.trial is rewritten.kept.trial
        gain = rewritten.record.speedup if is_whole else _gain(kept.baseline, last, step.trial.build)
        yield commit_messages.for_rules(step.rules, report, gain), step.trial.version.contents
        last = step.trial.build


def _gain(baseline: Baseline, before: Build, after: Build) -> Speedup | None:
    with suppress(DivergedError):
        if baseline.timed:
            return timing.measure(baseline, before, after, _FEWEST_ROUNDS, _TIMING_SECONDS)[0]
    return None
