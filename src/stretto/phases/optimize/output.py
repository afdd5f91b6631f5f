"""The stages that write: Phase 3's edits, in one step with their hand-off, and then its reports."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from stretto.base.files import Contents, printable
from stretto.cargo.profile_plan import ProfilePlan, plan_tuned
from stretto.model.changes import Change, contents_after, patch_of
from stretto.model.gpu_paths import warnings_about
from stretto.model.reports import RUN_PAGE, AppliedProfile, Decision, Handoff, Report, to_json
from stretto.phases.optimize.budget import with_enough_budget
from stretto.phases.optimize.job import Job, planned_profile
from stretto.phases.optimize.rewriting import fingerprint, tolerance_after
from stretto.phases.optimize.scanning import Snapshot
from stretto.phases.optimize.usage import with_usage
from stretto.project import journal, locking, undo
from stretto.project.contents import is_read_by_cargo
from stretto.project.handoff import hashes_after
from stretto.report import pages
from stretto.scan.scanner import ScanResult
from stretto.search.rewritten import Rewritten
from stretto.trade_offs.stage import Traded
from stretto.trials.testbed import Testbed
from stretto.tune.stage import Tuning


@dataclass(frozen=True)
class Applied:
    report: Report
    """The final one."""
    handoff: Handoff | None
    """None in a dry run."""
    edits: list[Change]

    def added_to(self, _: Report) -> Report:
        return self.report


def apply_changes(
    job: Job,
    testbed: Testbed | None,
    snapshot: Snapshot,
    scanned: ScanResult,
    rewritten: Rewritten | None,
    traded: Traded,
    tuning: Tuning | None,
    report: Report,
) -> Applied:
    """The one step that changes the user's files."""
    project, of_cargo, report = job.project, tuning.changes if tuning else [], with_usage(report, rewritten)
    report = with_enough_budget(report, job.budget, rewritten.build_seconds if rewritten else 0)
    rewritten_files = sorted(
        printable(os.path.relpath(each.path, project.rust_folder.resolve()))
        for each in (rewritten.changes if rewritten else ())
    )
    edits, searched = list[Change](), snapshot.last.searched if snapshot.last else None
    # Planned afresh, in case someone edited the manifest meanwhile.
    if (plan := planned_profile(project, job.options, job.manifest)) is None:
        report = report.warned([f"{job.why_no_plan}, so no profile was applied."])
    else:
        is_applied = not any(each.keeps_own_profile for each in (rewritten, tuning) if each)
        if tuning is not None and tuning.keys is not None:
            plan, is_applied = plan_tuned(plan, tuning.keys), True
        manifest = Change(plan.manifest, plan.before.encode(), (plan.after if is_applied else plan.before).encode())
        wanted = [*rewritten.build_files(manifest), *rewritten.changes] if rewritten else [manifest]
        edits = [change for change in (*traded.onto(wanted), *of_cargo) if change.before != change.after]
        diff = patch_of([manifest], project.folder)
        report = replace(
            report.warned([*map(printable, plan.warnings), *warnings_about(report.gpu_paths)]),
            profile=AppliedProfile(plan.name, project.relative(plan.manifest), plan.keys, diff) if is_applied else None,
            patch=patch_of(edits, project.folder),
            rewrite=report.rewrite and replace(report.rewrite, files=rewritten_files),
            tune=report.tune and replace(report.tune, files=[project.relative(each.path) for each in of_cargo]),
            lock_wait=job.waits.reading(),
        )
        searched = _searched(job, rewritten, plan, manifest) if rewritten else searched
    if job.options.dry_run:
        return Applied(report, None, edits)
    if testbed is not None and (of_cargo or traded.manifests or (rewritten and rewritten.changes)):
        _require_same_sources(testbed)
    built_by = [
        *snapshot.sources.build_files,
        *(plan.build_files if plan else []),
        *(each.path for each in edits + of_cargo),
    ]
    handoff = replace(_handoff(job, scanned, report, contents_after(edits), built_by), searched=searched)
    handoff = replace(handoff, tolerance=tolerance_after(snapshot, report.rewrite))
    _write(job, edits, handoff)
    return Applied(report, handoff, edits)


def emit_artifacts(job: Job, applied: Applied) -> None:
    if not job.options.dry_run:
        report, write = applied.report, job.project.write_artifact
        write("profile.diff", report.profile.diff.encode() if report.profile else b"")
        write("changes.diff", report.patch.encode())
        write(RUN_PAGE, pages.run_page(report))
        # Last, so that a hand-off that matches its hashes vouches for everything before it.
        write("report.json", to_json(report))


def _write(job: Job, edits: list[Change], handoff: Handoff) -> None:
    """With the hand-off, since it alone tells a later run how far these edits may round."""
    project = job.project
    if not edits:
        project.write_artifact("handoff.json", to_json(handoff))
        return
    along = [
        Change.to(project.artifacts / "handoff.json", to_json(handoff)),
        Change.to(project.artifacts / "validation.json", None),
    ]
    undo.apply(project, edits, [*along, *locking.setting_back(project, "Validation")])


def _require_same_sources(testbed: Testbed) -> None:
    """An edit was checked against all the code that is built with it. A new manifest is planned for afresh."""
    for name in testbed.watch.changed():
        is_built = is_read_by_cargo(name) or name in testbed.also_read().files
        if is_built and not name.endswith(("Cargo.toml", "Cargo.lock")):
            raise journal.edited_meanwhile(testbed.project.folder / name)


def _searched(job: Job, rewritten: Rewritten, plan: ProfilePlan, manifest: Change) -> str | None:
    if rewritten.exhausted is None:
        return None
    planned = replace(manifest, after=plan.after.encode())
    left, wanted = ((rewritten.build_files(each)[0].after or b"").decode() for each in (manifest, planned))
    return fingerprint(job, rewritten.exhausted, rewritten.changes, left, wanted)


def _handoff(job: Job, scanned: ScanResult, report: Report, edited: Contents, built_by: list[Path]) -> Handoff:
    report_path = job.project.artifacts / "report.json"
    contents = {**edited, report_path: to_json(report)}
    return Handoff(
        rust_folder=report.rust_folder or ".",
        sha256=hashes_after(job.project, contents, scanned.hashes, [report_path, *built_by]),
        profile=report.profile,
        workloads=list(job.options.workloads),
        binary=job.options.binary,
        gpu_paths=report.gpu_paths,
        decisions=[
            Decision(each.file, each.line, each.column, each.function, each.pattern, each.selected, each.basis)
            for each in report.targets
        ],
    )
