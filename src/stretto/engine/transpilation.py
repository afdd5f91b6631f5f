"""The stages of Phase 2. `--direct` and the Prefect flow call these same methods, in this order."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from stretto.engine import progress
from stretto.engine.cargo.build import BuildError, Cargo
from stretto.engine.cargo.profile_plan import plan_profile
from stretto.engine.cargo.toolchain import Toolchain
from stretto.engine.errors import StrettoError, located
from stretto.engine.files import Contents, printable
from stretto.engine.folders import scratch_folder
from stretto.engine.pipeline import checkpoints
from stretto.engine.pipeline.records import Transpiled
from stretto.engine.project import changes, contents, holding, journal, undo
from stretto.engine.project.changes import Change
from stretto.engine.project.layout import open_project
from stretto.engine.transpile import crate, running
from stretto.engine.transpile.placing import Placement, placed
from stretto.engine.transpile.transpiler import sources_of, transpiler_of
from stretto.engine.workloads.sandbox import Sandbox

_REJECTED = "rejected"


class Transpilation:
    """One run on one project. Making it checks every input, and changes nothing."""

    _placement: Placement

    def __init__(self, path: Path, transpiler: str | None) -> None:
        self.project = open_project(path, transpiles=transpiler is not None)
        self._transpiler = transpiler_of(self.project, transpiler)
        self.record = Transpiled(list(self._transpiler.words) if self._transpiler else None)

    @contextmanager
    def recorded(self) -> Iterator[None]:
        with holding.in_phase(self.project, "Transpilation", lambda _: None):
            yield

    def transpile(self) -> None:
        project, saved = self.project, checkpoints.read(self.project)
        if self._transpiler is None:
            self._placement = Placement(saved.generated, self._what_cargo_lacks())
            return
        if self._transpiler.takes_one_file:
            self.record.sources = sources_of(project, contents.digests(project))
        with scratch_folder() as scratch:
            output = running.transpile(project, self._transpiler, self.record.sources, scratch)
        self._placement = placed(project, output, saved.generated_in(project))
        self.record.warnings = self._placement.warnings

    def check(self) -> None:
        """In a copy, so that output that does not build never replaces some that does."""
        project, wanted = self.project, changes.contents_after(self._placement.changes)
        shutil.rmtree(project.artifacts / _REJECTED, ignore_errors=True)
        with progress.stage("Building the Rust"), scratch_folder() as scratch:
            sandbox = Sandbox(scratch, contents.roots_of(project))
            sandbox.edit(wanted)
            copy = replace(
                project, folder=sandbox.inside(project.folder), rust_folder=sandbox.inside(project.rust_folder)
            )
            manifest = copy.find_manifest()
            assert manifest is not None
            try:
                # Cargo refuses the profile that Batuta writes, which Phase 3 will mend. This one builds soonest.
                plan = plan_profile(manifest, "fast")
                if sandbox.holds(root := sandbox.outside(plan.manifest)):
                    sandbox.edit({**wanted, root: plan.after.encode()})
                variables = Toolchain(project.toolchain_folder).variables_for_copy()
                Cargo(manifest.parent, scratch / "target", project.config.stretto.features, variables).build(())
            except (BuildError, StrettoError) as error:
                subject = f"The output of `{self._transpiler.name}`" if self._transpiler else "The Rust"
                message = printable(error.for_user(subject) if isinstance(error, BuildError) else error)
                raise StrettoError(sandbox.as_at_home(message.encode()).decode() + self._set_aside(wanted)) from error

    def install(self) -> None:
        project, placement = self.project, self._placement
        saved = checkpoints.read(project)
        if placement.changes:
            saved = replace(saved, optimization=None, validation=None, unvalidated=None)
        noted = checkpoints.as_change(project, replace(saved, generated=placement.generated))
        needed = [*placement.backups, *placement.changes, noted]
        if placement.changes:
            (undoing, edited), replaced = undo.reversal(project), {change.path for change in placement.changes}
            needed.append(undo.forgetting(project, list({*edited, *(each.path for each in undoing)} - replaced)))
            needed += holding.starting_over(project)
        journal.carry_out(project, needed)
        self.record.files = [project.relative(change.path) for change in placement.changes]

    def _what_cargo_lacks(self) -> list[Change]:
        project = self.project
        if project.find_manifest() is not None:
            return []
        files = running.files_in(project.rust_folder)
        if not any(name.endswith(".rs") for name in files):
            mend = "Give `--transpiler`, or set `tool` or `command` under [stretto.transpile]."
            raise StrettoError(located(project.rust_folder, None, "there is no Rust here, and no transpiler", mend))
        missing = crate.missing_from(project, files, [])
        return [Change(project.rust_folder / name, None, content) for name, content in missing.items()]

    def _set_aside(self, wanted: Contents) -> str:
        """The compiler's line numbers are of these files. Gives a sentence on where they are."""
        project = self.project
        new = {path: content for path, content in wanted.items() if path.is_relative_to(project.rust_folder)}
        if self._transpiler is None or not new:
            return ""
        for path, content in new.items():
            if content is not None:
                project.write_artifact(f"{_REJECTED}/{path.relative_to(project.rust_folder)}", content)
        return f"\nThe output is in {printable(project.artifacts / _REJECTED)}."


def run_directly(run: Transpilation) -> Transpiled:
    """All the stages in this process."""
    with run.recorded():
        run.transpile()
        run.check()
        run.install()
    return run.record
