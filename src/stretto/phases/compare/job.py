"""What one comparison is asked to do, checked before any work begins."""

from dataclasses import dataclass
from pathlib import Path

from stretto.base.errors import StrettoError, UsageError, explained, located
from stretto.base.files import Contents, printable
from stretto.model.comparison import CompareOptions, CompareReport
from stretto.model.config import WorkloadConfig
from stretto.phases.compare.commits import at_commit
from stretto.phases.compare.git import top_of
from stretto.phases.compare.patches import PatchError, patched
from stretto.project.layout import Project, open_project
from stretto.trials import workloads

_MOST_PATCH_MIB = 32


@dataclass(frozen=True)
class Job:
    project: Project
    options: CompareOptions
    manifest: Path
    workloads: list[WorkloadConfig]
    change: str
    old: Contents
    new: Contents
    """The files in which each version differs from the working tree."""


def open_job(path: Path, options: CompareOptions) -> Job:
    project = open_project(path)
    project.require_rust()
    if (manifest := project.find_manifest()) is None:
        raise StrettoError(located(project.rust_folder, None, "has no Cargo.toml, so nothing can be built", "Add one."))
    wanted = workloads.from_flags(options.workloads, options.binary, project.config.stretto.workloads)
    if options.patch is not None:
        change = f"{printable(Path(options.patch).name)} against the working tree"
        return Job(project, options, manifest, wanted, change, {}, _after_patch(project, Path(options.patch)))
    if options.base is None:
        raise UsageError("There is nothing to compare with. Give a `base` or a `patch`.")
    commit, old = at_commit(project, options.base)
    return Job(
        project,
        options,
        manifest,
        wanted,
        f"the working tree against {printable(options.base)} ({commit[:10]})",
        old,
        {},
    )


def blank_report(job: Job) -> CompareReport:
    names = sorted(map(job.project.relative, [*job.old, *job.new]))
    return CompareReport(
        project=printable(job.project.folder), change=job.change, changed_files=names, warnings=job.project.warnings
    )


def _after_patch(project: Project, path: Path) -> Contents:
    with explained(path, "cannot be read", "Check the path of the patch.", UsageError), path.open("rb") as stream:
        patch = stream.read(_MOST_PATCH_MIB * 2**20 + 1)
    if len(patch) > _MOST_PATCH_MIB * 2**20:
        raise UsageError(located(path, None, f"it is over the limit of {_MOST_PATCH_MIB} MiB", "Use --base."))
    try:
        return patched([project.folder, top_of(project.folder) or project.folder, project.rust_folder], patch)
    except PatchError as error:
        mend = "Make it with `git diff` against the working tree as it is. Nothing was changed."
        raise UsageError(located(path, None, f"it {error}", mend)) from error
