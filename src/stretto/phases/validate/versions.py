"""The first stage of Phase 4: building the project as it was, and as Phase 3 left it."""

from dataclasses import dataclass, replace
from pathlib import Path

from stretto.base import progress
from stretto.base.files import Contents
from stretto.cargo.build import BuildError
from stretto.model.changes import contents_after
from stretto.model.reports import ValidationReport
from stretto.model.validation import Check
from stretto.phases.validate.build_scripts import check_build_scripts
from stretto.phases.validate.job import Job
from stretto.project import undo
from stretto.project.handoff import require_fresh
from stretto.search import kernel_renewal
from stretto.trials.other_builds import OtherBuilds
from stretto.trials.steps import StepRunner
from stretto.trials.testbed import Build, Testbed
from stretto.trials.versions import Version, build_afresh
from stretto.trials.workloads import NothingToRunError


@dataclass(frozen=True)
class Versions:
    restored: Contents
    """What makes the original of the project as it is."""
    original: Build | None
    optimized: Build | None
    changed_files: list[str]
    checks: list[Check]
    warnings: list[str]

    def added_to(self, report: ValidationReport) -> ValidationReport:
        return replace(report.warned(self.warnings).checked(self.checks), changed_files=self.changed_files)


def build_both(job: Job, testbed: Testbed, runner: StepRunner) -> Versions:
    require_fresh(job.project, job.handoff)  # again, now that the copy is made and nobody else can be at work
    with progress.stage("Building both versions"):
        restored, checks, warnings = _restored(job, testbed)
        changed_files = list(map(job.project.relative, restored))
        try:
            testbed.plan(job.workloads, {})
        except NothingToRunError as error:
            checks.append(Check("behaviour", "the program", "not_run", f"there is nothing to run: {error}"))
        except BuildError:
            pass  # the build says the same
        original = build_afresh(testbed, Version("original", restored), runner)
        sources = {path: content for path, content in restored.items() if path.name != "Cargo.toml"}
        if isinstance(original, BuildError) and sources != restored:  # such as Batuta's, which Phase 3 repairs
            original, restored = build_afresh(testbed, Version("original", sources), runner), sources
            if isinstance(original, Build):
                warnings.append("Cargo refuses the original manifest, so both versions have the new one.")
        optimized = build_afresh(testbed, Version("optimized", {}), runner)
        checks += [check_build("original", original), check_build("optimized", optimized)]
        if isinstance(original, Build) and isinstance(optimized, Build) and restored:
            checks += check_other_builds(testbed, restored, {}, "optimized", [*original.written, *optimized.written])
    before, after = (each if isinstance(each, Build) else None for each in (original, optimized))
    return Versions(restored, before, after, changed_files, checks, warnings)


def _restored(job: Job, testbed: Testbed) -> tuple[Contents, list[Check], list[str]]:
    project, (undoing, edited) = job.project, undo.reversal(job.project)
    originals = contents_after([change for change in undoing if testbed.sandbox.holds(change.path)])
    # Where no original is left, these may compute what the code said before an edit. The loops are right.
    unguarded = [each for each in job.stale_kernels if not each.is_guarded and each.path not in originals]
    removals = [
        each for each in kernel_renewal.removals(project, unguarded).values() if testbed.sandbox.holds(each.path)
    ]
    restored = {**contents_after(removals), **originals}
    warnings = [
        f"{project.relative(path)} was edited after Stretto changed it, so both versions have it as it is."
        for path in edited
        if path not in restored
    ]
    warnings += [] if restored else ["Phase 3 has changed no file, so the two versions are the same."]
    checks = [Check("behaviour", "a stale kernel", "not_run", each.warning.removesuffix(".")) for each in unguarded]
    return restored, checks, warnings


def check_build(version: str, build: Build | BuildError) -> Check:
    if isinstance(build, BuildError):
        return Check("build", version, "failed", build.message)
    return Check("build", version, "passed", "it builds in release mode")


def check_other_builds(
    testbed: Testbed, restored: Contents, changed: Contents, name: str, written: list[Path]
) -> list[Check]:
    """Of the changed version, which has this name. `written` is what the build scripts of both wrote."""
    sources, checks = {path: content for path, content in restored.items() if path.suffix == ".rs"}, []
    if broken := OtherBuilds(testbed, sources).broken_by(changed):
        checks.append(Check("build", f"{name} for `{broken[0]}`", "failed", broken[1].message))
    return [*checks, check_build_scripts(testbed, restored, changed, written)] if written else checks
