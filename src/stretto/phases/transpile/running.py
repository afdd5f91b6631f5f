"""Runs a transpiler in a sandbox, and collects what it writes."""

import os
import re
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from stretto.base import processes, progress
from stretto.base.errors import StrettoError, located
from stretto.base.processes import Command
from stretto.base.units import duration
from stretto.model.config import WorkloadConfig
from stretto.model.pipeline import Rephrasing
from stretto.phases.transpile import crate
from stretto.phases.transpile.crate import Files
from stretto.phases.transpile.transpiler import Transpiler, entry_points_of, may_read_any_data
from stretto.project import contents, mirror
from stretto.project.layout import Project
from stretto.python.library import library_files
from stretto.trials.runner import Runner
from stretto.trials.sandbox import Sandbox

_SHOWN_LINES = 20


@dataclass(frozen=True)
class Written:
    files: Files
    """What the Rust's folder is to hold."""
    rephrased: list[Rephrasing] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def transpile(
    project: Project, transpiler: Transpiler, sources: list[str], configs: list[WorkloadConfig], scratch: Path
) -> Written:
    runner = _Runner(project, transpiler, scratch)
    if not transpiler.takes_one_file:
        with progress.stage("Transpiling"):
            written = runner.whole_project()
        return Written(written if crate.MANIFEST in written else crate.assembled(project, written, []))
    if not sources:
        mend = "Name the files as `sources` under [stretto.transpile]."
        raise StrettoError(located(project.folder, None, "there is nothing to transpile", mend))
    if transpiler.is_known:
        return _of_python(project, runner, sources, configs, scratch)
    files: Files = {}
    manifests = []
    for source, stem in progress.counting("Transpiling", _stems_of(sources).items()):
        written = runner.one_file(source)
        rust = {name: content for name, content in written.items() if name.endswith(".rs")}
        placed = {f"{stem}.rs" if len(rust) == 1 else f"{stem}/{name}": content for name, content in rust.items()}
        if clashes := files.keys() & placed.keys():
            raise StrettoError(f"{source} and another source would both become {min(clashes)}. Rename one of them.")
        files |= placed
        manifests += [written[crate.MANIFEST]] if crate.MANIFEST in written else []
    return Written(crate.assembled(project, files, manifests))


def _of_python(
    project: Project, runner: "_Runner", sources: list[str], configs: list[WorkloadConfig], scratch: Path
) -> Written:
    # LibCST takes a third of a second to load, which no other command should pay.
    from stretto.phases.transpile.python_project import PythonFile

    importers, trials = entry_points_of(project, sources), Runner(project, runner.sandbox, scratch)
    stems, own = _stems_of([*importers]), project.config.stretto
    # All are joined first, so that an import that cannot be transpiled is refused before any build.
    entries = {
        stems[name]: PythonFile(importer, importer.module_at(project.folder / name), stems[name], trials, runner.python)
        for name, importer in importers.items()
    }
    manifest = project.find_manifest()
    is_module = manifest is not None and manifest.parent != project.rust_folder
    is_module = is_module and not (len(entries) == 1 and manifest and project.rust_folder == manifest.parent / "src")
    may_rephrase = own.transpile.rephrase and own.validation.python != "" and not is_module
    results = {}
    for stem, entry in entries.items():
        binary, is_default = crate.binary_of(project, stem.name, is_alone=len(entries) == 1), stem.name == "main"
        # A script that no workload names is never run. It may do anything.
        named = (binary, None) if is_default or sum(each.is_program for each in entries.values()) == 1 else (binary,)
        running_it = [each for each in configs if each.binary in named and (each.binary or not each.names_a_target)]
        results[f"{stem}.rs"] = entry.rephrased(running_it) if may_rephrase else entry.as_written()
    manifests = [*(each.manifest for each in results.values()), crate.CHECKS_OVERFLOW]
    files = crate.assembled(project, {name: each.rust for name, each in results.items()}, manifests)
    if any(each.needs_library for each in results.values()):
        files |= {"src/" * (crate.MANIFEST in files) + name: each for name, each in library_files().items()}
    rephrased = [each for result in results.values() for each in result.rephrasings]
    return Written(files, rephrased, [each for result in results.values() for each in result.warnings])


def _stems_of(sources: list[str]) -> dict[str, PurePosixPath]:
    common = os.path.commonpath([PurePosixPath(source).parent for source in sources])
    return {source: PurePosixPath(source).relative_to(common).with_suffix("") for source in sources}


def files_in(folder: Path) -> Files:
    found = (path for path, kind in contents.entries([folder]) if kind == "file")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


class _Runner:
    def __init__(self, project: Project, transpiler: Transpiler, scratch: Path) -> None:
        self._project, self._transpiler, self._scratch = project, transpiler, scratch
        self.sandbox = Sandbox(scratch, project)
        self.sandbox.provide_for(transpiler.words[1:])
        self.sandbox.copy_data(
            lambda real: (
                may_read_any_data(project, transpiler)
                or real.is_relative_to(project.rust_folder)
                or project.rust_folder.is_relative_to(real)
            )
        )
        output = self.sandbox.inside(project.rust_folder)
        inner = (
            each for each in (project.rust_folder, *project.rust_folder.parents) if each.is_relative_to(project.folder)
        )
        if output.resolve() != output or any(map(mirror.is_bulky, inner)):
            mend = "Choose an `output_dir` outside `.git`, `node_modules` and virtual environments."
            raise StrettoError(located(project.rust_folder, None, "it cannot be copied to work on", mend))
        # So that nothing from an earlier run passes for this one's output.
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir(parents=True)

    def whole_project(self) -> Files:
        return self._output_of("the project", self.sandbox.inside(self._project.rust_folder))

    def one_file(self, source: str, instead: Path | None = None) -> Files:
        output = Path(tempfile.mkdtemp(dir=self._scratch))
        # With `./`, a name that starts with a hyphen is no flag.
        return self._output_of(source, output, source=str(instead or f"./{source}"), name=PurePosixPath(source).stem)

    def python(self, source: str, text: str) -> tuple[bytes, bytes]:
        """The Rust and the manifest for this text or, if it is empty, for the source itself."""
        (instead := Path(tempfile.mkdtemp(dir=self._scratch), PurePosixPath(source).name)).write_text(text, "utf-8")
        with progress.stage(f"Transpiling {source}"):
            written = self.one_file(source, instead if text else None)
        return next(each for name, each in written.items() if name.endswith(".rs")), written.get(crate.MANIFEST, b"")

    def _output_of(self, subject: str, output: Path, **values: str) -> Files:
        name, limit = self._transpiler.name, self._project.config.stretto.transpile.timeout_seconds
        folder = self.sandbox.inside(self._project.folder)
        environment = {
            **os.environ,
            **self.sandbox.variables,
            "PWD": str(folder),
            "RUST_BACKTRACE": "0",
            "NO_COLOR": "1",
        }
        words = self._transpiler.command(output=str(output), **values)
        if "/" in words[0] and not (folder / words[0]).exists():  # a virtual environment is not copied
            words[0] = str(self._project.folder / words[0])
        done = processes.run(Command(words, folder, environment, limit, how_to_get=self._transpiler.how_to_get))
        written = files_in(output)
        rust = [content.strip() for each, content in written.items() if each.endswith(".rs")]
        if done.stopped == "timed_out":
            fault = f"was stopped after {duration(limit)}. Raise `timeout_seconds` under [stretto.transpile]"
        elif done.stopped or done.status != 0:
            fault = "printed without end" if done.stopped else f"failed with status {done.status}"
        elif not rust or b"FAILED" in rust:  # py2many can leave that word in a file, and still succeed
            fault = "wrote no Rust"
        else:
            return written
        said = self.sandbox.as_at_home(done.stderr.strip() or done.stdout.strip()).decode(errors="replace")
        lines = re.sub(r"\x1b\[[0-9;]*m", "", said).splitlines()[-_SHOWN_LINES:]
        raise StrettoError("\n".join([f"On {subject}, `{name}` {fault}." + " It says:" * bool(lines), *lines]))
