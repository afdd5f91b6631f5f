"""The stages of `--rewrite` that try edits, in a copy of the project."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from stretto.base import cache, cancellation, clock, progress
from stretto.base.errors import StrettoError
from stretto.base.files import digest
from stretto.model.changes import Change, contents_after
from stretto.model.reports import Report
from stretto.model.rewrite import Rewrite
from stretto.model.tolerance import Tolerance
from stretto.offload import checking
from stretto.offload.jobs import ProgramJob, Sender
from stretto.offload.stage import Offloading
from stretto.phases.optimize.job import Job
from stretto.phases.optimize.profiling import Profiled, settings_of
from stretto.phases.optimize.proposals.stage import with_proposals
from stretto.phases.optimize.scanning import Snapshot
from stretto.routing.stage import Routing
from stretto.search.rewritten import Rewritten
from stretto.search.sources import Sources
from stretto.search.stage import end_of_search, search_edits
from stretto.trials.baseline import DivergedError
from stretto.trials.original import Original, gain_from_own_profile, with_own_profile

# Edits gain far more than a profile does, and a noisy timing of a slow program could take all of their time.
_SHARE_FOR_THE_PROFILE = 0.25


def rewrite(job: Job, snapshot: Snapshot, profiled: Profiled, routing: Routing) -> Rewritten:
    """Finds the edits that are worth keeping, and has their kernels call the backends that the router chose."""
    original, surveyed, record, plan = profiled.original, profiled.survey, profiled.record, job.plan
    found, settings, started = Rewritten(record, original), settings_of(job), clock.now()
    if original is None or surveyed is None or plan is None:
        return replace(found, build_seconds=record.seconds)
    if snapshot.last and snapshot.last.searched == fingerprint(job, surveyed.sources, [], plan.before, plan.after):
        record = record.concluded(
            "already_searched", "these sources are what the last search with these workloads left"
        )
        found = Rewritten(record, original, keeps_own_profile=plan.before != plan.after, exhausted=surveyed.sources)
    elif original.baseline.timed:
        end = end_of_search(original.baseline, surveyed.profile.build_seconds, profiled.started, settings.deadline)
        original, warnings = _with_better_profile(job, original, end)
        record = replace(record, workloads=list(original.baseline.results.values()))
        found = search_edits(original, surveyed, settings, record, end)
        found = replace(found, warnings=warnings + found.warnings)
    found = Offloading(surveyed, routing, job.settings, settings).added_to(found)
    if job.options.propose is not None:
        found = with_proposals(job, snapshot, surveyed.sources, found)
    record = replace(found.record, seconds=found.record.seconds + clock.now() - started)
    return replace(found, record=record, build_seconds=surveyed.profile.build_seconds or profiled.record.seconds)


def verify_gpu_paths(snapshot: Snapshot, rewritten: Rewritten, send: Sender, report: Report) -> Report:
    """Has a GPU worker run those that this machine could not."""
    original, paths = rewritten.original, report.gpu_paths
    if original is None or not original.baseline.behaviours or all(path.status != "unverified" for path in paths):
        return report
    build = rewritten.kept.trial.build if rewritten.kept else original.baseline.build
    tolerance = tolerance_after(snapshot, rewritten.record)
    check = partial(checking.check, paths=paths, tolerance=tolerance)
    checked = send("check-gpu", "gpu", lambda: ProgramJob(original.baseline.testbed, [build], check))
    report = replace(report, gpu_paths=checked or paths)
    if failed := [path for path in checked or () if path.status == "failed"]:
        raise StrettoError(f"{failed[0]}. Nothing was changed. Run again without the GPU.").with_report(report)
    return report


def tolerance_after(snapshot: Snapshot, record: Rewrite | None) -> Tolerance | None:
    """An earlier run's edits are still there, and Phase 4 compares with the sources before all of them."""
    earlier, own = (each.tolerance if each else None for each in (snapshot.last, record))
    return earlier.joined(own) if earlier and own else earlier or own


def fingerprint(job: Job, sources: Sources, changes: Sequence[Change], manifest: str, planned: str) -> str:
    """Of the sources as a finished search leaves them, and of all else that would decide the next.

    That is the manifest as the run leaves it, and as a later run would want it.
    """
    changed, workloads = contents_after(changes), [each.config for each in sources.testbed.workloads]
    texts = [digest(changed.get(file.path) or file.declarations.source) for file in sources.files.values()]
    return cache.key_of(settings_of(job), manifest, planned, workloads, texts)


def _with_better_profile(job: Job, original: Original, end: float) -> tuple[Original, list[str]]:
    assert job.plan is not None
    spare = _SHARE_FOR_THE_PROFILE * (end - clock.now())
    with progress.stage("Checking the Cargo profile"), cancellation.until(end), suppress(DivergedError):
        if job.plan.before != job.plan.after and (gain := gain_from_own_profile(original, spare)) is not None:
            is_proven = gain.verdict == "faster"
            speed = f"{'is' if is_proven else 'may be'} {gain.ratio:.2f} times as fast"
            finding = f"The program {speed} with its own Cargo profile as with the new one"
            if job.names_profile:
                return original, [f"{finding}, which is applied because you named it."] * is_proven
            mend = "Name it with --profile to have it all the same."
            return with_own_profile(original), [f"{finding}, which is not applied. {mend}"]
    return original, []
