"""The stages of Phase 2."""

import shutil
from dataclasses import dataclass, replace

from stretto.base import progress
from stretto.base.errors import StrettoError, located
from stretto.base.files import Contents, printable
from stretto.base.folders import scratch_folder
from stretto.cargo.build import BuildError, Cargo
from stretto.cargo.profile_plan import plan_profile
from stretto.cargo.toolchain import Toolchain
from stretto.model.changes import Change, contents_after
from stretto.model.config import WorkloadConfig
from stretto.model.pipeline import Transpiled
from stretto.phases.transpile import crate, running
from stretto.phases.transpile.placing import Placement, placed
from stretto.phases.transpile.transpiler import Transpiler, may_read_any_data, sources_of
from stretto.project import checkpoints, contents, journal, locking, undo
from stretto.project.layout import Project
from stretto.rust.prelude import PYTHON_MODULE
from stretto.trials.sandbox import Sandbox

_REJECTED = "rejected"


@dataclass(frozen=True)
class Output:
    record: Transpiled
    placement: Placement


def transpile(project: Project, transpiler: Transpiler | None, configs: list[WorkloadConfig]) -> Output:
    if transpiler is None:
        return Output(Transpiled(None), Placement(checkpoints.read(project).generated, _what_cargo_lacks(project)))
    if not transpiler.fallbacks:
        return _output_of(project, transpiler, configs)
    failures = []
    for each in (transpiler, *transpiler.fallbacks):
        try:
            return check_build(project, _output_of(project, each, configs))
        except StrettoError as error:
            failures.append(f"With `{each.name}`: {error}")
    raise StrettoError("\n".join(failures))


def _output_of(project: Project, transpiler: Transpiler, configs: list[WorkloadConfig]) -> Output:
    read = None if may_read_any_data(project, transpiler) else ()
    sources = sources_of(project, contents.digests(project, read)) if transpiler.takes_one_file else []
    with scratch_folder() as scratch:
        written = running.transpile(project, transpiler, sources, configs, scratch)
    placement = placed(project, written.files, checkpoints.generated_files(project, checkpoints.read(project)))
    warnings = [*written.warnings, *placement.warnings]
    return Output(
        Transpiled(list(transpiler.words), sources, warnings=warnings, rephrased=written.rephrased), placement
    )


def check_build(project: Project, output: Output) -> Output:
    """In a copy, so that output that does not build never replaces some that does."""
    wanted = contents_after(output.placement.changes)
    transpiler = Transpiler(tuple(output.record.command)) if output.record.command else None
    shutil.rmtree(project.artifacts / _REJECTED, ignore_errors=True)
    with progress.stage("Building the Rust"), scratch_folder() as scratch:
        sandbox = Sandbox(scratch, project)
        sandbox.edit(wanted)
        copy = replace(project, folder=sandbox.inside(project.folder), rust_folder=sandbox.inside(project.rust_folder))
        manifest = copy.find_manifest()
        assert manifest is not None
        try:
            # Cargo refuses the profile that Batuta writes, which Phase 3 will mend. This one builds soonest.
            plan = plan_profile(manifest, "fast")
            if sandbox.holds(root := sandbox.outside(plan.manifest)):
                sandbox.edit({**wanted, root: plan.after.encode()})
            variables = Toolchain(project.toolchain_folder).variables_for_copy() | sandbox.variables
            cargo = Cargo(
                manifest.parent, scratch / "target", project.config.feature_flags, variables, sandbox.with_data
            )
            may_wrap = not all(each.checks_overflow for each in cargo.build(["build"]))
        except (BuildError, StrettoError) as error:
            subject = f"The output of `{transpiler.name}`" if transpiler else "The Rust"
            message = printable(error.for_user(subject) if isinstance(error, BuildError) else error)
            whereabouts = _set_aside(project, wanted) if transpiler else ""
            raise StrettoError(sandbox.as_at_home(message.encode()).decode() + whereabouts) from error
    if may_wrap and any(f"/{PYTHON_MODULE}/" in f"/{name}" for name in output.placement.generated):
        mend = "Write `overflow-checks = true` under [profile.release]."
        raise StrettoError(located(root, None, "the integers of the Python would wrap silently", mend))
    return output


def write_output(project: Project, output: Output) -> Transpiled:
    placement, saved = output.placement, checkpoints.read(project)
    if placement.changes:
        saved = replace(saved, optimization=None, validation=None, unvalidated=None)
    noted = checkpoints.as_change(project, replace(saved, generated=placement.generated))
    needed = [*placement.backups, *placement.changes, noted]
    if placement.changes:
        (undoing, edited), replaced = undo.reversal(project), {change.path for change in placement.changes}
        needed.append(undo.forgetting(project, list({*edited, *(each.path for each in undoing)} - replaced)))
        needed += locking.starting_over(project)
    journal.carry_out(project, needed)
    return replace(output.record, files=[project.relative(change.path) for change in placement.changes])


def _what_cargo_lacks(project: Project) -> list[Change]:
    if project.find_manifest() is not None:
        return []
    files = running.files_in(project.rust_folder)
    if not any(name.endswith(".rs") for name in files):
        mend = "Give `--transpiler`, or set `tool` or `command` under [stretto.transpile]."
        raise StrettoError(located(project.rust_folder, None, "there is no Rust here, and no transpiler", mend))
    missing = crate.missing_from(project, files, [])
    return [Change(project.rust_folder / name, None, content) for name, content in missing.items()]


def _set_aside(project: Project, wanted: Contents) -> str:
    """The compiler's line numbers are of these files. Gives a sentence on where they are."""
    new = {path: content for path, content in wanted.items() if path.is_relative_to(project.rust_folder)}
    for path, content in new.items():
        if content is not None:
            project.write_artifact(f"{_REJECTED}/{path.relative_to(project.rust_folder)}", content)
    return f"\nThe output is in {printable(project.artifacts / _REJECTED)}." if new else ""
